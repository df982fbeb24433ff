//! Merging sample profiles.
//!
//! Threads read and check whole inputs, which are then added one at a time, in their given order.
//! So a rejected file adds nothing, and the result does not depend on the number of threads.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use pgokit_base::input::Buffer;
use pgokit_base::ordered;
use pgokit_profdata::merge::{Event, Input, Remapping};

use crate::add::{Adder, Problems, Tree};
use crate::error::ReadError;
use crate::model::{Frame, FunctionMap, Profile, Traits};
use crate::names::{Interner, Name, NameId};
use crate::read::{self, Parsed, ReadOptions};
use crate::warning::Warning;

/// How to merge.
#[derive(Default)]
pub struct MergeOptions {
    /// The number of threads; 0 for one on each core.
    pub threads: usize,
    /// How to read each input.
    pub read: ReadOptions,
    /// New names for functions.
    pub remapping: Remapping,
}

/// A finished merge. Whether too many inputs were skipped is for the caller to say.
#[derive(Debug)]
pub struct Outcome {
    /// The sum of the valid inputs.
    pub merged: Profile,
    /// How many inputs were skipped as invalid.
    pub invalid: usize,
    /// How many inputs were skipped as empty.
    pub empty: usize,
}

/// Two inputs whose counts mean different things.
#[derive(Debug, thiserror::Error)]
#[error("cannot merge {kind} profile with non-{kind} profile: {} is one, and {} is not",
    with.display(), without.display())]
pub struct KindConflict {
    kind: &'static str,
    with: PathBuf,
    without: PathBuf,
}

impl KindConflict {
    /// What the user can do about the error.
    pub fn hint(&self) -> &'static str {
        match self.kind {
            "CS" => {
                "merge each kind by itself, or first nest contexts with --convert-sample-profile-layout"
            }
            _ => "merge each kind by itself; only a build with pseudo-probes can use the first",
        }
    }
}

/// Merges profiles of any format. An input that is skipped adds nothing.
pub fn merge(
    inputs: &[Input],
    options: &MergeOptions,
    mut report: impl FnMut(Event<Warning>) + Send,
) -> Result<Outcome, KindConflict> {
    let mut total = Total::default();
    let mut first: Option<&Path> = None;
    let (mut invalid, mut empty) = (0, 0);
    ordered::for_each(
        inputs.len(),
        options.threads,
        |buffer: &mut Buffer, index| read::load(&inputs[index].path, buffer, options.read),
        |index, parsed| {
            let Input { path, weight } = &inputs[index];
            let mut warn = |warning| report(Event::Warning(warning));
            match parsed {
                Ok(parsed) => {
                    match first {
                        // A file without functions has no kind to disagree with.
                        Some(_) if parsed.is_empty() => {}
                        Some(first) => check_kinds((first, total.traits), (path, parsed.traits))?,
                        None => {
                            total.traits.contexts = parsed.traits.contexts;
                            total.traits.probes = parsed.traits.probes;
                            first = (!parsed.is_empty()).then_some(path.as_path());
                        }
                    }
                    total.add(parsed, path, *weight, &options.remapping, &mut warn);
                }
                Err(error) => {
                    *(if matches!(error, ReadError::Empty) { &mut empty } else { &mut invalid }) +=
                        1;
                    warn(Warning::Skipped { path: path.clone(), error });
                }
            }
            report(Event::InputDone);
            Ok(())
        },
    )?;
    Ok(Outcome { merged: total.finish(), invalid, empty })
}

fn check_kinds(a: (&Path, Traits), b: (&Path, Traits)) -> Result<(), KindConflict> {
    let kinds = [("probe-based", a.1.probes, b.1.probes), ("CS", a.1.contexts, b.1.contexts)];
    let Some((kind, a_is, _)) = kinds.into_iter().find(|(_, a, b)| a != b) else { return Ok(()) };
    let (with, without) = if a_is { (a.0, b.0) } else { (b.0, a.0) };
    Err(KindConflict { kind, with: with.into(), without: without.into() })
}

/// The sum so far. Names have ids in the order that they were met, until the end.
#[derive(Default)]
pub(crate) struct Total {
    traits: Traits,
    names: Interner,
    functions: FunctionMap,
    symbols: HashSet<Box<[u8]>>,
    /// The last input's list of symbols. Profiles of one binary tend to have the same.
    last_symbols: Vec<u8>,
}

impl Total {
    /// Makes a profile of one file.
    pub(crate) fn single(mut parsed: Parsed) -> Result<Profile, ReadError> {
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

    fn add(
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

    fn finish(self) -> Profile {
        let Self { traits, names: Interner { mut names, .. }, functions, symbols, .. } = self;
        let new_ids = names.sort();
        let mut profile = Profile { traits, names, ..Profile::default() };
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
    /// Adds to the list of the binary's symbols.
    pub fn add_symbols(&mut self, symbols: impl IntoIterator<Item = Box<[u8]>>) {
        self.symbols.extend(symbols);
        self.symbols.sort_unstable();
        self.symbols.dedup();
    }
}
