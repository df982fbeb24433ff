//! A sample profile: for each function, a tree of counts that follows its inlined calls.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;
use pgokit_base::text::printable;

use pgokit_profdata::summary::Percentile;

use crate::format::{Format, Section};
use crate::gcc::Origin;
use crate::names::{NameId, Names};

/// How deep calls may be inlined into one function. It bounds every recursion in this crate.
pub const MAX_DEPTH: usize = 500;

/// A place in a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// Lines below the function's first, or the number of a pseudo-probe.
    pub offset: u16,
    /// Tells apart the blocks of one line.
    pub discriminator: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.discriminator {
            0 => write!(f, "{}", self.offset),
            discriminator => write!(f, "{}.{discriminator}", self.offset),
        }
    }
}

/// The samples at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// The place.
    pub at: Location,
    /// Its samples.
    pub count: u64,
}

/// A function that a place called, or a vtable that it loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The place.
    pub at: Location,
    /// The function or vtable.
    pub name: NameId,
    /// Its samples.
    pub count: u64,
}

/// A call that was inlined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inlined {
    /// Where the call was.
    pub at: Location,
    /// What it called.
    pub name: NameId,
    /// The samples in this copy.
    pub samples: Samples,
}

/// LLVM's bits for what its inliner did, or should do, with a context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub u32);

impl Attributes {
    /// The profiled build inlined the function into its nearest caller.
    pub const WAS_INLINED: Self = Self(1);
    pub(crate) const SHOULD_BE_INLINED: Self = Self(2);
    /// The samples are also in the function's own entry.
    pub const DUPLICATED_INTO_BASE: Self = Self(4);

    /// Whether a bit is set.
    pub fn has(self, bit: Self) -> bool {
        self.0 & bit.0 != 0
    }
}

/// The samples of one copy of a function. Each list is sorted by place and then by name, without
/// repeats, and each place with calls has a line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Samples {
    /// All of them, with those of inlined calls, as the profile states it.
    pub total: u64,
    /// The calls of the function.
    pub head: u64,
    /// The checksum of its control-flow graph, in a profile of pseudo-probes; or else 0.
    pub checksum: u64,
    /// What the inliner knows of it.
    pub attributes: Attributes,
    /// The places that have samples.
    pub lines: Vec<Line>,
    /// The calls that were not inlined.
    pub calls: Vec<Target>,
    /// Those that were.
    pub inlined: Vec<Inlined>,
    /// The vtables of virtual calls.
    pub vtables: Vec<Target>,
}

impl Samples {
    /// The calls at a place, the most frequent first.
    pub fn calls_at(&self, at: Location) -> Vec<Target> {
        let mut calls = targets_at(&self.calls, at).to_vec();
        calls.sort_by_key(|call| Reverse(call.count));
        calls
    }

    /// The vtables at a place, by name.
    pub fn vtables_at(&self, at: Location) -> &[Target] {
        targets_at(&self.vtables, at)
    }

    /// LLVM's estimate of how often this copy was entered: the count of its first place.
    pub fn entry_estimate(&self) -> u64 {
        let first_call = self.inlined.first().map(|call| call.at);
        let count = match self.lines.first() {
            Some(line) if first_call.is_none_or(|at| line.at < at) => line.count,
            _ => (self.inlined.iter().take_while(|call| Some(call.at) == first_call))
                .fold(0, |sum, call| call.samples.entry_estimate().saturating_add(sum)),
        };
        count.max((self.total > 0).into())
    }

    /// Calls `visit` for this copy and for each that is inlined in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.inlined.iter().for_each(|call| call.samples.walk(visit));
    }
}

fn targets_at(targets: &[Target], at: Location) -> &[Target] {
    let rest = &targets[targets.partition_point(|target| target.at < at)..];
    &rest[..rest.partition_point(|target| target.at == at)]
}

/// One step of a calling context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    /// A function.
    pub name: NameId,
    /// Where it calls the next one; zero in the last frame.
    pub at: Location,
}

impl Frame {
    pub(crate) fn last(name: NameId) -> Self {
        Self { name, at: Location::default() }
    }
}

/// A function that was not inlined or, in a profile of contexts, one way of reaching a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Never empty: the callers, outermost first, and then the function itself.
    pub context: Box<[Frame]>,
    /// Its samples.
    pub samples: Samples,
}

impl Function {
    /// The function's name.
    pub fn name(&self) -> NameId {
        self.context[self.context.len() - 1].name
    }
}

/// Functions by their context, while they are being added up.
pub(crate) type FunctionMap = IndexMap<Box<[Frame]>, Samples, foldhash::fast::RandomState>;

/// What a profile's counts mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// Functions are told apart by their callers (CSSPGO).
    pub contexts: bool,
    /// Places are pseudo-probes, not lines.
    pub probes: bool,
    /// llvm-profgen has decided what to inline.
    pub preinlined: bool,
    /// Discriminators are flow-sensitive.
    pub flow_sensitive: bool,
    /// A function without samples may still be hot.
    pub partial: bool,
}

/// A whole profile.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// What its counts mean.
    pub traits: Traits,
    /// The names that it refers to.
    pub names: Names,
    /// The largest total first, and then by context, as LLVM writes them.
    pub functions: Vec<Function>,
    /// The symbols of the profiled binary, sorted. Those without samples are known to be cold.
    pub symbols: Vec<Box<[u8]>>,
    /// The source files and times that GCC's format has for some names.
    pub origins: BTreeMap<NameId, Origin>,
    /// The format of the file, if it was read from one.
    pub format: Option<Format>,
    /// The sections of that file, if it is an extensible one.
    pub sections: Vec<Section>,
    /// The summary in that file, if it has one.
    pub stored_summary: Option<Summary>,
}

impl Profile {
    /// A context as LLVM prints it, without brackets: `main:3 @ foo:1.2 @ bar`.
    pub fn context_text(&self, context: &[Frame]) -> Vec<u8> {
        context_text(&self.names, context)
    }

    /// Replaces the functions, and sorts them.
    pub(crate) fn set_functions(
        &mut self,
        functions: impl IntoIterator<Item = (Box<[Frame]>, Samples)>,
    ) {
        self.functions =
            functions.into_iter().map(|(context, samples)| Function { context, samples }).collect();
        self.functions.sort_unstable_by(|a, b| {
            b.samples.total.cmp(&a.samples.total).then_with(|| a.context.cmp(&b.context))
        });
        self.stored_summary = None;
    }
}

fn context_text(names: &Names, context: &[Frame]) -> Vec<u8> {
    let mut text = Vec::new();
    for (nth, frame) in (1..).zip(context) {
        text.extend_from_slice(&names.get(frame.name).bytes());
        if nth < context.len() {
            text.extend(format!(":{} @ ", frame.at).bytes());
        }
    }
    text
}

/// A context, for a message.
pub(crate) fn describe(names: &Names, context: &[Frame]) -> String {
    printable(&context_text(names, context))
}

/// Totals over a profile's lines. Sums saturate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The sum of their counts.
    pub total_count: u64,
    /// The largest count.
    pub max_count: u64,
    /// The most calls that a function has.
    pub max_function_count: u64,
    /// The number of lines.
    pub lines: u64,
    /// The number of functions.
    pub functions: u64,
    /// By ascending cutoff.
    pub percentiles: Vec<Percentile>,
}
