//! The running sum of a merge. A file may list one function twice, so reading it is a sum too.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use pgokit_base::input::Buffer;
use pgokit_profdata::merge::Remapping;

use crate::add::{Adder, Problems, Tree};
use crate::error::ReadError;
use crate::gcc::Origin;
use crate::model::{Frame, FunctionMap, Profile, Traits};
use crate::names::{Interner, Name, NameId};
use crate::read::{Parsed, ReadOptions, load, parse};
use crate::warning::Warning;

/// The sum so far. Names have ids in the order that they were met, until the end.
#[derive(Default)]
pub(crate) struct Total {
    pub(crate) traits: Traits,
    names: Interner,
    functions: FunctionMap,
    origins: HashMap<NameId, Origin>,
    symbols: HashSet<Box<[u8]>>,
    /// The last input's list of symbols. Profiles of one binary tend to have the same.
    last_symbols: Vec<u8>,
}

impl Total {
    /// Makes a profile of one file.
    fn single(mut parsed: Parsed) -> Result<Profile, ReadError> {
        let mut total = Self { traits: parsed.traits, ..Self::default() };
        let (format, sections) = (Some(parsed.format), parsed.sections.clone());
        let (stored_summary, mut fault) = (parsed.summary.take(), None);
        total.add(parsed, Path::new(""), 1, &Remapping::default(), &mut |warning| match warning {
            Warning::Mismatch { place } => fault = Some(format!("{place} has two checksums")),
            Warning::Overflow { place } => fault = Some(format!("{place} has a counter overflow")),
            // The sections themselves show what is unknown.
            _ => {}
        });
        match fault {
            Some(fault) => Err(ReadError::Repeats(fault)),
            None => Ok(Profile { format, sections, stored_summary, ..total.finish() }),
        }
    }

    pub(crate) fn add(
        &mut self,
        parsed: Parsed,
        path: &Path,
        weight: u64,
        remapping: &Remapping,
        warn: &mut dyn FnMut(Warning),
    ) {
        self.traits.preinlined |= parsed.traits.preinlined;
        self.traits.flow_sensitive |= parsed.traits.flow_sensitive;
        self.traits.partial |= parsed.traits.partial;
        for section in parsed.sections.iter().filter(|it| it.size > 0 && !it.is_known()) {
            warn(Warning::UnknownSection { path: path.into(), kind: section.kind });
        }

        let intern = |id| {
            let name = parsed.names.get(id);
            let new = (!remapping.is_empty()).then(|| remapping.new_name(name.hash())).flatten();
            self.names.intern(new.map_or(name, Name::Text))
        };
        let new_ids: Vec<NameId> = parsed.names.ids().map(intern).collect();
        let prefix = format!("{}: ", path.display());
        let mut context = Vec::new();
        for (frames, tree) in parsed.forest.functions() {
            frames.clone_into(&mut context);
            renumber(&mut context, &new_ids);
            let known = self.functions.get_index_of(&context[..]);
            let index = known.unwrap_or_else(|| {
                self.functions.insert_full(context[..].into(), tree.emptied()).0
            });
            let mut adder = Adder::new(weight, &new_ids);
            adder.add(&mut self.functions[index], tree);
            adder.problems.report(&prefix, &self.names.names, &context, warn);
        }

        for (id, origin) in parsed.origins {
            self.origins.entry(new_ids[id.index()]).or_default().absorb(origin);
        }
        if parsed.symbols != self.last_symbols {
            for symbol in parsed.symbols.split_inclusive(|&byte| byte == 0) {
                let symbol = &symbol[..symbol.len() - 1];
                if !self.symbols.contains(symbol) {
                    self.symbols.insert(symbol.into());
                }
            }
            self.last_symbols = parsed.symbols;
        }
    }

    pub(crate) fn finish(self) -> Profile {
        let Self { traits, names: Interner { mut names, .. }, functions, origins, symbols, .. } =
            self;
        let new_ids = names.sort();
        let origins = origins.into_iter().map(|(id, it)| (new_ids[id.index()], it)).collect();
        let mut profile = Profile { traits, names, origins, ..Profile::default() };
        profile.set_functions(functions.into_iter().map(|(mut context, mut samples)| {
            renumber(&mut context, &new_ids);
            samples.renumber(&new_ids);
            // Ids stay distinct, so this only sorts.
            samples.normalise(&mut Problems::default());
            (context, samples)
        }));
        profile.add_symbols(symbols);
        profile
    }
}

fn renumber(context: &mut [Frame], new_ids: &[NameId]) {
    context.iter_mut().for_each(|frame| frame.name = new_ids[frame.name.index()]);
}

impl Profile {
    /// Reads a profile of any format from a file, or from standard input for `-`.
    pub fn read(path: &Path, options: ReadOptions) -> Result<Self, ReadError> {
        load(path, &mut Buffer::default(), options).and_then(Total::single)
    }

    /// The same for what [`pgokit_base::input`] has read.
    pub fn parse(bytes: &[u8], options: ReadOptions) -> Result<Self, ReadError> {
        parse(bytes, options).and_then(Total::single)
    }

    /// Adds to the list of the binary's symbols.
    pub fn add_symbols(&mut self, symbols: impl IntoIterator<Item = Box<[u8]>>) {
        self.symbols.extend(symbols);
        self.symbols.sort_unstable();
        self.symbols.dedup();
    }
}
