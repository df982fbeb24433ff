//! Writing GCC's format.

use std::collections::BTreeSet;

use pgokit_base::text::quote;

use crate::add::{Adder, Problems};
use crate::error::WriteError;
use crate::gcc::{CALL_TARGETS, GccVersion, MAGIC, NO_FILE, SourceFile, tag};
use crate::model::{Frame, Function, FunctionMap, Location, Profile, Samples, Summary};
use crate::names::{Interner, Name, NameId};

/// GCC holds a count in 60 bits, and adds up each function's.
const MAX_TOTAL: u128 = 1 << 60;

const WORKING_SETS: usize = 128;

/// Refuses what the format cannot hold.
pub(super) fn check(profile: &Profile, used: &[NameId]) -> Result<(), WriteError> {
    let (mut is_too_wide, mut is_too_large) = (false, false);
    for function in &profile.functions {
        let mut total = 0;
        function.samples.walk(&mut |samples| {
            let lines = samples.lines.iter().map(|line| line.at);
            let mut places = lines.chain(samples.inlined.iter().map(|call| call.at));
            is_too_wide |= places.any(|at| at.discriminator > u16::MAX.into());
            total += samples.lines.iter().map(|line| u128::from(line.count)).sum::<u128>();
            is_too_large |= samples.calls.iter().any(|call| u128::from(call.count) >= MAX_TOTAL);
        });
        is_too_large |= total.max(function.samples.head.into()) >= MAX_TOTAL;
    }
    let names = || used.iter().map(|&id| profile.names.get(id));
    let faults = [
        (profile.traits.probes, "pseudo-probes"),
        (profile.traits.contexts, "calling contexts"),
        (profile.traits.flow_sensitive, "flow-sensitive discriminators"),
        (names().any(|name| matches!(name, Name::Hash(_))), "MD5 names"),
        (is_too_wide, "discriminators above 65535"),
        (is_too_large, "a function with 2^60 samples or more"),
    ];
    if let Some((_, what)) = faults.into_iter().find(|(applies, _)| *applies) {
        return Err(WriteError::NotForGcc(what.into()));
    }
    match names().map(Name::bytes).find(|name| name.is_empty() || name.contains(&0)) {
        Some(name) => Err(WriteError::NotForGcc(format!("the name {}", quote(&name)))),
        None => Ok(()),
    }
}

/// A clone's name, such as `parse.isra.0`, as the function that it was made from and the rest.
fn split_clone(name: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(b'.', name).filter(|&dot| dot > 0).map(|dot| name.split_at(dot))
}

/// The profile with each clone added to the function that it was made from, if it has any.
pub(super) fn without_clones(profile: &Profile, used: &[NameId]) -> Option<Profile> {
    let text = |id| profile.names.get(id).bytes();
    used.iter().find(|&&id| split_clone(&text(id)).is_some())?;
    let mut interner = Interner::default();
    let intern = |id| {
        let name = text(id);
        interner.intern(Name::Text(split_clone(&name).map_or(&name, |(function, _)| function)))
    };
    let unsorted: Vec<NameId> = profile.names.ids().map(intern).collect();
    let mut names = interner.names;
    let sorted = names.sort();
    let new_ids: Vec<NameId> = unsorted.iter().map(|id| sorted[id.index()]).collect();

    let mut map = FunctionMap::default();
    for function in &profile.functions {
        let sum = map.entry([Frame::last(new_ids[function.name().index()])].into()).or_default();
        let head = sum.head;
        // A sum that overflows is past the limit, and is refused.
        Adder::new(1, &new_ids).add(sum, &function.samples);
        sum.normalise(&mut Problems::default());
        // Entering a piece that was split off is no call of the function.
        let is_piece = |part: &[u8]| matches!(part, b"part" | b"cold");
        if split_clone(&text(function.name()))
            .is_some_and(|(_, rest)| rest.split(|&byte| byte == b'.').any(is_piece))
        {
            sum.head = head;
        }
    }
    let (traits, symbols) = (profile.traits, profile.symbols.clone());
    let origins = profile.origins.iter().map(|(id, it)| (new_ids[id.index()], it.clone()));
    let mut whole =
        Profile { traits, names, symbols, origins: origins.collect(), ..Profile::default() };
    whole.set_functions(map);
    Some(whole)
}

pub(super) fn encode(profile: &Profile, functions: &[Function], version: GccVersion) -> Vec<u8> {
    let table = profile.used_names(functions, false);
    let mut indices = vec![0; profile.names.ids().len()];
    // GCC takes index 0 for no name.
    (1..).zip(&table).for_each(|(index, id)| indices[id.index()] = index);
    let mut out = Encoder { profile, version, indices, bytes: MAGIC.to_vec() };
    out.words([version.word(), 0]);
    if version.has_origins() {
        out.summary(&Summary::of(functions, false));
    }
    out.section(tag::NAMES, |out| out.names(&table));
    out.section(tag::FUNCTIONS, |out| {
        out.words([functions.len() as u32]);
        functions.iter().for_each(|function| out.function(function));
    });
    out.section(tag::MODULES, |out| out.words([0]));
    out.section(tag::WORKING_SETS, |out| out.working_sets(functions));
    out.bytes
}

struct Encoder<'a> {
    profile: &'a Profile,
    version: GccVersion,
    /// Each id's place in the table of names.
    indices: Vec<u32>,
    bytes: Vec<u8>,
}

impl Encoder<'_> {
    fn words<const N: usize>(&mut self, words: [u32; N]) {
        self.bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
    }

    fn counters<const N: usize>(&mut self, counters: [u64; N]) {
        self.bytes.extend(counters.into_iter().flat_map(u64::to_le_bytes));
    }

    fn string(&mut self, text: &[u8]) {
        let unit = if self.version.pads_strings() { 4 } else { 1 };
        let units = (text.len() + 1).div_ceil(unit);
        self.words([units as u32]);
        self.bytes.extend(text);
        self.bytes.resize(self.bytes.len() + units * unit - text.len(), 0);
    }

    fn section(&mut self, tag: u32, content: impl FnOnce(&mut Self)) {
        self.words([tag, 0]);
        let start = self.bytes.len();
        content(self);
        let words = (self.bytes.len() - start).div_ceil(4) as u32;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
    }

    fn summary(&mut self, summary: &Summary) {
        let &Summary { total_count, max_count, max_function_count, lines, functions, .. } = summary;
        self.words([tag::SUMMARY]);
        self.counters([total_count, max_count, max_function_count, lines, functions]);
        self.counters([summary.percentiles.len() as u64]);
        for entry in &summary.percentiles {
            self.words([entry.cutoff]);
            self.counters([entry.min_count, entry.blocks]);
        }
    }

    fn names(&mut self, table: &[NameId]) {
        let (profile, has_files) = (self.profile, self.version.has_origins());
        let file_of = |id: &NameId| match &profile.origins.get(id)?.file {
            SourceFile::Named(file) => Some(&**file),
            SourceFile::Unknown | SourceFile::Several => None,
        };
        let files = Vec::from_iter(table.iter().filter_map(file_of).collect::<BTreeSet<_>>());
        if has_files {
            self.words([files.len() as u32]);
            files.iter().for_each(|file| self.string(file));
        }
        self.words([table.len() as u32 + 1]);
        let entries = table.iter().map(|id| (profile.names.get(*id), file_of(id)));
        for (name, file) in [(Name::Text(b""), None)].into_iter().chain(entries) {
            self.string(&name.bytes());
            if has_files {
                let index = file.and_then(|file| files.binary_search(&file).ok());
                self.words([index.map_or(NO_FILE, |index| index as u32)]);
            }
        }
    }

    fn function(&mut self, function: &Function) {
        self.counters([function.samples.head]);
        if self.version.has_origins() {
            let origin = self.profile.origins.get(&function.name());
            self.counters([origin.map_or(0, |origin| origin.first_run)]);
        }
        self.copy(function.name(), &function.samples);
    }

    fn copy(&mut self, name: NameId, samples: &Samples) {
        let place = |at: Location| u32::from(at.offset) << 16 | at.discriminator;
        let (lines, inlined) = (samples.lines.len() as u32, samples.inlined.len() as u32);
        self.words([self.indices[name.index()], lines, inlined]);
        // Up to release 12, GCC ignores discriminators, and a line has the last of its counts.
        // That must be the largest. To later releases the order means nothing.
        let mut lines = samples.lines.clone();
        lines.sort_by_key(|line| (line.at.offset, line.count));
        for line in lines {
            let calls = samples.calls_at(line.at);
            self.words([place(line.at), calls.len() as u32]);
            self.counters([line.count]);
            for call in calls {
                self.words([CALL_TARGETS]);
                self.counters([self.indices[call.name.index()].into(), call.count]);
            }
        }
        for call in &samples.inlined {
            self.words([place(call.at)]);
            self.copy(call.name, &call.samples);
        }
    }

    /// For each 128th of the samples: how many of the hottest lines reach it, and the least of
    /// their counts. Old releases of GCC take what is hot from this.
    fn working_sets(&mut self, functions: &[Function]) {
        let mut counts = Vec::new();
        for function in functions {
            function.samples.walk(&mut |it| counts.extend(it.lines.iter().map(|line| line.count)));
        }
        counts.sort_unstable_by(|a, b| b.cmp(a));
        let total: u128 = counts.iter().copied().map(u128::from).sum();
        let (mut taken, mut sum) = (0, 0);
        for set in 1..=WORKING_SETS as u128 {
            while sum * (WORKING_SETS as u128) < total * set {
                sum += u128::from(counts[taken]);
                taken += 1;
            }
            self.words([taken as u32]);
            self.counters([counts[..taken].last().copied().unwrap_or(0)]);
        }
    }
}
