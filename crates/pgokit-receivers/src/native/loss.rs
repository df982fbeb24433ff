//! Whether a site ran out of room, and how many executions that cost.
//!
//! LLVM's runtime keeps a limited number of values at a site. After that, a new value wears down the
//! rarest one, and then replaces it. A profile holds neither the limit nor the lost counts, and
//! does not say which counter belongs to a site's block, so all of this is inferred.
//!
//! pgokit's runtime gives a site with more values a table, as long as it has one left.

use pgokit_profdata::{Format, Function, Kind, Profile, ValueCount, ValueKind};

use crate::Certainty;

/// The runtime's limit, unless `LLVM_VP_MAX_NUM_VALS_PER_SITE` is set.
const DEFAULT_LIMIT: usize = 24;
/// The most that the runtime, and a merge, can keep.
const HIGHEST_LIMIT: usize = 255;
/// The fewest tables that pgokit's runtime has.
const TABLES: usize = 256;
/// A narrower site that falls short of its executions is not taken to show a lowered limit, since
/// an exception before the site is far likelier than so low a one.
const LOWEST_LIMIT: usize = 8;
/// Nor is a shortfall below one part in this many, which racing threads cause too.
const NOISE: u64 = 100;

/// What one site is missing.
#[derive(Debug, PartialEq, Eq)]
pub struct Loss {
    /// The executions whose values were not kept.
    pub count: u64,
    /// How far that count can be trusted.
    pub certainty: Certainty,
    /// Whether the site ran out of room.
    pub full: bool,
    pub(super) width: Option<u32>,
}

impl Loss {
    /// Whether it is not even known that the site was full.
    pub(super) fn is_in_doubt(&self) -> bool {
        !self.full && self.certainty == Certainty::Unknown
    }
}

/// What its number of values says about a site.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Room {
    Left,
    /// No site of the profile has more, so this is the limit if the user chose that number.
    Widest,
    /// Either several runs add up to this many, or one of them was full.
    Merged,
    /// pgokit's runtime may have had no table left for it. Its total is right even so.
    MaybeWithoutTable,
    Full,
}

/// What tells how often a site ran.
#[derive(Clone, Copy)]
enum Witness {
    /// The only counter of its function.
    Counter,
    /// The call that goes with a vtable load.
    Call,
}

/// What a whole profile shows of the runtime's limit and of its counters.
pub struct Limits {
    kind: Kind,
    is_raw: bool,
    widest: usize,
    /// The sites that have more values than LLVM's runtime keeps by default.
    wide_sites: usize,
    runtime: Runtime,
}

/// Whose runtime wrote a profile.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Runtime {
    Llvm,
    Ours,
    /// It has shapes, so pgokit built the program, and nearly always linked its runtime.
    LikelyOurs,
}

fn sum(values: &[ValueCount]) -> u64 {
    values.iter().fold(0, |sum, value| sum.saturating_add(value.count))
}

impl Limits {
    /// Looks at every site.
    pub fn of(profile: &Profile) -> Self {
        let sites = || {
            profile.functions().flat_map(|function| {
                ValueKind::ALL.into_iter().flat_map(move |kind| function.sites(kind))
            })
        };
        let metadata = profile.metadata();
        Self {
            kind: metadata.kind,
            is_raw: matches!(metadata.format, Format::Raw(_)),
            widest: sites().map(<[_]>::len).max().unwrap_or(0),
            wide_sites: sites().filter(|site| site.len() > DEFAULT_LIMIT).count(),
            runtime: match (metadata.is_from_our_runtime, metadata.shapes.is_empty()) {
                (true, _) => Runtime::Ours,
                (false, false) => Runtime::LikelyOurs,
                (false, true) => Runtime::Llvm,
            },
        }
    }

    /// How often the function was called, if a known counter says that.
    pub fn invocations(&self, function: Function) -> Option<u64> {
        let counts =
            !self.kind.single_byte && !self.kind.entry_only && function.pseudo_count().is_none();
        let is_first = !self.kind.ir || self.kind.entry_first || function.counters().len() == 1;
        function.counters().first().copied().filter(|_| counts && is_first)
    }

    fn room(&self, values: usize) -> Room {
        match values {
            HIGHEST_LIMIT.. => Room::Full,
            DEFAULT_LIMIT if self.runtime != Runtime::Llvm && self.wide_sites >= TABLES => {
                Room::MaybeWithoutTable
            }
            // Only a clear loss shows that it was LLVM's runtime after all.
            DEFAULT_LIMIT if self.runtime == Runtime::LikelyOurs => Room::Widest,
            _ if self.runtime != Runtime::Llvm => Room::Left,
            DEFAULT_LIMIT if !self.is_raw || self.widest == DEFAULT_LIMIT => Room::Full,
            DEFAULT_LIMIT.. if !self.is_raw => Room::Merged,
            LOWEST_LIMIT.. if values == self.widest => Room::Widest,
            _ => Room::Left,
        }
    }

    /// How often the `nth` site of a kind ran.
    fn executions(
        &self,
        function: Function,
        kind: ValueKind,
        nth: usize,
    ) -> Option<(u64, Witness)> {
        // One counter means no branch, so each call of the function reaches each site.
        if self.kind.ir && function.counters().len() == 1 {
            return Some((self.invocations(function)?, Witness::Counter));
        }
        // If every indirect call is virtual, the two kinds of site pair off in order, and classes
        // that share a method fill only one of a pair. The figure is inexact because the compiler
        // may load the vtable in another block than the call's.
        let mut calls = function.sites(ValueKind::CallTarget);
        if kind != ValueKind::VTable || calls.len() != function.sites(kind).len() {
            return None;
        }
        let targets = calls.nth(nth)?;
        (self.room(targets.len()) == Room::Left).then(|| (sum(targets), Witness::Call))
    }

    /// What the `nth` site of a kind is missing, given its values.
    pub fn loss(
        &self,
        function: Function,
        kind: ValueKind,
        nth: usize,
        values: &[ValueCount],
    ) -> Loss {
        let (room, kept) = (self.room(values.len()), sum(values));
        // More counts than executions, as after sampling, show that the two are not comparable.
        let shortfall = self
            .executions(function, kind, nth)
            .and_then(|(executions, witness)| Some((executions.checked_sub(kept)?, witness)));
        // A shortfall is only an estimate of what was evicted: an exception, `longjmp` or `exit`
        // before the site adds to it, and racing threads and sampling skew it either way. Only
        // counts that add up to the counter show that none of this happened.
        let trust = match shortfall {
            Some((0, Witness::Counter)) => Certainty::Exact,
            _ => Certainty::Inexact,
        };
        let (full, count, certainty) = match (room, shortfall) {
            (Room::Full, Some((lost, _))) => (true, lost, trust),
            (Room::Full, None) => (true, 0, Certainty::Unknown),
            (Room::Merged, Some((lost, _))) => (lost > 0, lost, trust),
            (Room::MaybeWithoutTable, _) => (false, 0, Certainty::Inexact),
            (Room::Merged, None) => (false, 0, Certainty::Unknown),
            (Room::Widest, Some((lost, Witness::Counter))) if lost > kept / NOISE => {
                (true, lost, trust)
            }
            // The limit was raised, perhaps to just this number.
            (Room::Widest, None) if values.len() > DEFAULT_LIMIT => (false, 0, Certainty::Inexact),
            // An exception skipped the site, or the pool of nodes that all sites share ran dry.
            (_, Some((1.., Witness::Counter))) => (false, 0, Certainty::Inexact),
            _ => (false, 0, Certainty::Exact),
        };
        let width = (full && room != Room::Merged).then_some(values.len() as u32);
        Loss { count, certainty, full, width }
    }
}
