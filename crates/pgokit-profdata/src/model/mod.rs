//! An instrumentation profile in memory.
//!
//! A profile is a [`Layout`], which a build decides, and [`Counts`], which a run
//! decides. Both are flat arrays that records refer to by range, so a function
//! costs no allocation and many runs can share one layout.

mod kind;
pub(crate) mod memprof;
mod sites;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
pub use pgokit_shapes::CfgHash;
use pgokit_shapes::{Shapes, Stored};

pub use self::kind::{Kind, KindConflict};
use self::memprof::MemProf;
pub(crate) use self::sites::{MAX_VALUES_PER_SITE, SiteCounts, Sites, sum_repeats};
pub use self::sites::{ValueCount, ValueKind};
use crate::hash::NameHash;
use crate::lifts::Lifts;

/// The largest count. The two values above it are LLVM's pseudo counts.
pub const MAX_COUNT: u64 = u64::MAX - 2;

/// A stand-in for a function's counts, which a sample profile put there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PseudoCount {
    /// Treat the function as hot.
    Hot,
    /// Treat the function as warm.
    Warm,
}

impl PseudoCount {
    pub(crate) fn of(counters: &[u64]) -> Option<Self> {
        match counters.first() {
            Some(&u64::MAX) => Some(Self::Hot),
            Some(&first) if first > MAX_COUNT => Some(Self::Warm),
            _ => None,
        }
    }
}

/// The file format that a profile was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// What an instrumented program writes, with its version.
    Raw(u32),
    /// What a compiler reads, with its version.
    Indexed(u32),
    /// LLVM's text form.
    Text,
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Raw(version) => write!(formatter, "raw version {version}"),
            Self::Indexed(version) => write!(formatter, "indexed version {version}"),
            Self::Text => formatter.write_str("text"),
        }
    }
}

/// Where one function's data lies in a [`Layout`] and its [`Counts`].
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) name: Range<usize>,
    /// Always the hash of `name`; every reader checks it.
    pub(crate) name_hash: NameHash,
    pub(crate) cfg_hash: CfgHash,
    /// Never empty.
    pub(crate) counters: Range<usize>,
    pub(crate) bitmap: Range<usize>,
    /// The function's sites follow each other from here, kind by kind.
    pub(crate) first_site: usize,
    pub(crate) site_counts: SiteCounts,
}

impl Record {
    /// The indexes of the function's sites of one kind.
    pub(crate) fn sites(&self, kind: ValueKind) -> Range<usize> {
        let before: usize = self.site_counts[..kind as usize].iter().map(|&n| n as usize).sum();
        let start = self.first_site + before;
        start..start + self.site_counts[kind as usize] as usize
    }

    pub(crate) fn site_count(&self) -> usize {
        self.site_counts.iter().map(|&count| count as usize).sum()
    }

    pub(crate) fn has_sites(&self) -> bool {
        self.site_counts != [0; 3]
    }
}

/// What all runs of one binary have in common.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) names: Vec<u8>,
    pub(crate) records: Vec<Record>,
    pub(crate) vtable_names: Vec<Vec<u8>>,
    /// Names that values and traces mention, which need have no record.
    pub(crate) other_names: Vec<Vec<u8>>,
}

impl Layout {
    pub(crate) fn name(&self, record: &Record) -> &[u8] {
        &self.names[record.name.clone()]
    }

    pub(crate) fn add_name(&mut self, name: &[u8]) -> Range<usize> {
        self.names.extend_from_slice(name);
        self.names.len() - name.len()..self.names.len()
    }
}

/// Appends to one of a profile's arrays, and returns where the items went.
#[inline]
pub(crate) fn extend<T>(array: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Range<usize> {
    let start = array.len();
    array.extend(items);
    start..array.len()
}

/// What was counted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) counters: Vec<u64>,
    pub(crate) bitmaps: Vec<u8>,
    pub(crate) sites: Sites,
}

/// The functions of one run, in the order of their first calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// The weight of the input that the trace came from.
    pub weight: u64,
    /// The functions.
    pub functions: Vec<NameHash>,
}

/// A sample of temporal traces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traces {
    /// The traces kept.
    pub kept: Vec<Trace>,
    /// How many traces they were drawn from.
    pub seen: u64,
}

/// Data that a file speaks of, but that reading it does not yield.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    /// Sites are declared but have no value data, as in continuous mode.
    Values,
    /// There are MC/DC bitmaps, but correlation does not say whose they are.
    Bitmaps,
    /// GPU uniformity data.
    Uniformity,
}

/// Where in a binary its functions are described, if its profiles hold counters only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CorrelationSource {
    /// In DWARF, from `-profile-correlate=debug-info`.
    DebugInfo,
    /// In sections that are not loaded, from `-profile-correlate=binary`.
    Binary,
}

/// What a file says besides its functions.
#[derive(Clone, Debug)]
pub struct Metadata {
    /// The format of the file.
    pub format: Format,
    /// The header's version field with its flag bits; 0 for text.
    pub version_word: u64,
    /// How the program was instrumented.
    pub kind: Kind,
    /// The build ids of the binaries that wrote the profile.
    pub binary_ids: Vec<Vec<u8>>,
    /// Temporal traces.
    pub traces: Traces,
    /// Heap allocations and data accesses.
    pub memprof: Option<Arc<MemProf>>,
    /// The graphs and source lines of its functions.
    pub shapes: Stored,
    pub(crate) lifts: Lifts,
    /// What the profile lacks, although the file speaks of it.
    pub omissions: BTreeSet<Omission>,
    /// Whether pgokit's runtime is known to have written all of it. Only raw profiles show that.
    pub is_from_our_runtime: bool,
}

impl Metadata {
    pub(crate) fn new(format: Format, version_word: u64) -> Self {
        Self {
            format,
            version_word,
            kind: Kind::from_version_word(version_word),
            binary_ids: Vec::new(),
            traces: Traces::default(),
            memprof: None,
            shapes: Stored::default(),
            lifts: Lifts::default(),
            omissions: BTreeSet::new(),
            is_from_our_runtime: false,
        }
    }
}

/// Names, by their hashes.
pub type Symbols<'a> = HashMap<NameHash, &'a [u8]>;

/// An instrumentation profile.
#[derive(Clone, Debug)]
pub struct Profile {
    pub(crate) metadata: Metadata,
    pub(crate) layout: Layout,
    pub(crate) counts: Counts,
}

impl Profile {
    pub(crate) fn new(metadata: Metadata) -> Self {
        Self { metadata, layout: Layout::default(), counts: Counts::default() }
    }

    /// What the file says besides its functions.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Decodes its shapes. It may have none, or those of only some functions.
    pub fn shapes(&self) -> Result<Shapes, pgokit_shapes::Error> {
        self.metadata.shapes.decode()
    }

    /// The functions, in the order of the file. A raw or text profile may repeat one.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> + Clone {
        self.layout.records.iter().map(|record| Function { profile: self, record })
    }

    /// The functions of the ordinary or of the context-sensitive pass. Front-end
    /// profiles have only one pass, so for them this is every function.
    pub fn functions_of_pass(
        &self,
        context_sensitive: bool,
    ) -> impl Iterator<Item = Function<'_>> + Clone {
        let ir = self.metadata.kind.ir;
        self.functions().filter(move |function| {
            !ir || function.cfg_hash().is_context_sensitive() == context_sensitive
        })
    }

    /// Every name that it holds, whether or not it has a record. A name may repeat.
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        let others = self.layout.other_names.iter().chain(&self.layout.vtable_names);
        self.functions().map(Function::name).chain(others.map(Vec::as_slice))
    }

    /// The names that call targets, vtables and traces refer to by hash.
    pub fn symbols(&self) -> Symbols<'_> {
        let layout = &self.layout;
        let functions = layout.records.iter().map(|record| (record.name_hash, layout.name(record)));
        let others = layout.vtable_names.iter().chain(&layout.other_names);
        functions.chain(others.map(|name| (NameHash::of(name), &name[..]))).collect()
    }

    /// Each hash by which a value or a trace refers to a name.
    pub(crate) fn references(&self) -> impl Iterator<Item = NameHash> {
        let sites = self.functions().flat_map(|function| {
            let kinds = function.value_kinds().filter(|kind| kind.is_symbolic());
            kinds.flat_map(move |kind| function.sites(kind))
        });
        let targets = sites.flatten().map(|entry| NameHash(entry.value)).filter(|hash| hash.0 != 0);
        targets.chain(self.metadata.traces.kept.iter().flat_map(|trace| &trace.functions).copied())
    }

    /// Adds the records of another profile after this one's, without merging any.
    pub(crate) fn append(&mut self, other: Self) {
        let shift = |range: &Range<usize>, by: usize| range.start + by..range.end + by;
        let (layout, counts) = (&mut self.layout, &mut self.counts);
        layout.records.extend(other.layout.records.iter().map(|record| Record {
            name: shift(&record.name, layout.names.len()),
            counters: shift(&record.counters, counts.counters.len()),
            bitmap: shift(&record.bitmap, counts.bitmaps.len()),
            first_site: record.first_site + counts.sites.len(),
            ..*record
        }));
        layout.names.extend(other.layout.names);
        layout.vtable_names.extend(other.layout.vtable_names);
        counts.counters.extend(other.counts.counters);
        counts.bitmaps.extend(other.counts.bitmaps);
        for site in other.counts.sites.iter() {
            counts.sites.push(site.iter().copied());
        }
    }
}

/// One function of a [`Profile`].
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) record: &'a Record,
}

impl<'a> Function<'a> {
    /// The mangled name. That of a local function starts with its source file.
    pub fn name(self) -> &'a [u8] {
        self.profile.layout.name(self.record)
    }

    /// The hash of the name.
    pub fn name_hash(self) -> NameHash {
        self.record.name_hash
    }

    /// The hash of the control flow.
    pub fn cfg_hash(self) -> CfgHash {
        self.record.cfg_hash
    }

    /// The counters. There is at least one.
    pub fn counters(self) -> &'a [u64] {
        &self.profile.counts.counters[self.record.counters.clone()]
    }

    /// The largest counter.
    pub fn max_count(self) -> u64 {
        self.counters().iter().copied().max().unwrap_or(0)
    }

    /// The sum of the counters, which saturates. A pseudo count is no count, and gives 0.
    pub fn total_count(self) -> u64 {
        match self.pseudo_count() {
            Some(_) => 0,
            None => self.counters().iter().fold(0, |sum, &count| sum.saturating_add(count)),
        }
    }

    /// The MC/DC bitmap.
    pub fn bitmap(self) -> &'a [u8] {
        &self.profile.counts.bitmaps[self.record.bitmap.clone()]
    }

    /// The marker that replaces the counters, if there is one.
    pub fn pseudo_count(self) -> Option<PseudoCount> {
        PseudoCount::of(self.counters())
    }

    /// The values seen at each site of one kind.
    pub fn sites(self, kind: ValueKind) -> impl ExactSizeIterator<Item = &'a [ValueCount]> + Clone {
        self.record.sites(kind).map(|site| self.profile.counts.sites.get(site))
    }

    /// The kinds of which the function has sites.
    pub(crate) fn value_kinds(self) -> impl Iterator<Item = ValueKind> + Clone {
        ValueKind::ALL.into_iter().filter(|&kind| self.record.site_counts[kind as usize] != 0)
    }
}
