//! A profile on source lines, whatever its kind.
//!
//! A line has two numbers. Its *count* says how often it ran. Its *weight* says how much of the run
//! it took, and is the one to rank and to colour by, since weights add up and counts do not.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::SystemTime;

use crate::Error;
use crate::draft::name_of;

/// A symbol as its profile spells it. Equal ones usually share their bytes.
pub type Symbol = Arc<[u8]>;

/// A test of a function's symbol.
pub type Filter<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

/// What to put on lines.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Only so many functions, the hottest by the profile's own counts. The rest cost next to nothing.
    pub limit: usize,
    /// Only the functions whose symbols this accepts.
    pub filter: Option<Filter<'a>>,
    /// Also the functions that never ran, where the profile lists them.
    pub with_cold: bool,
    /// Whether to fill [`Annotation::stacks`].
    pub with_stacks: bool,
    /// Whether to fill [`Annotation::definitions`].
    pub with_definitions: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            limit: usize::MAX,
            filter: None,
            with_cold: false,
            with_stacks: false,
            with_definitions: false,
        }
    }
}

/// A profile on source lines.
#[derive(Clone, Debug, Default)]
pub struct Annotation {
    /// What the counts are. A single function may be [less accurate](Function::accuracy).
    pub accuracy: Accuracy,
    /// What the weights are.
    pub unit: Unit,
    /// The files that a [`Place`] may refer to.
    pub files: Vec<File>,
    /// The heaviest first.
    pub functions: Vec<Function>,
    /// The sum of their weights.
    pub weight: u64,
    /// The lines that may have run more often than the sum of their counts in all functions says.
    pub least: BTreeSet<Place>,
    /// How many functions that ran were asked for, and have no lines: no shape, no debug
    /// information, or other code than the binary's.
    pub unplaced: usize,
    /// Why no function has lines. Only a recording, whose stacks are of use without any, gets here.
    pub failure: Option<Error>,
    /// How many samples of a recording's processes lie in other code, such as libraries.
    pub outside: u64,
    /// Empty unless [`Options::with_stacks`] is set.
    pub stacks: Stacks,
    /// In order of place. Empty unless [`Options::with_definitions`] is set.
    pub definitions: Vec<Definition>,
    /// For a profile that has only the hashes of names, the binary's symbol for each.
    pub unhashed: BTreeMap<Symbol, Symbol>,
}

impl Annotation {
    /// The readable name of any symbol in it.
    pub fn name(&self, symbol: &[u8]) -> String {
        name_of(self.unhashed.get(symbol).map_or(symbol, |known| known))
    }
}

/// How far counts can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Accuracy {
    /// A count is how often the line ran.
    #[default]
    Exact,
    /// It is an estimate of that, from counters that were sampled, scaled, repaired or raced for.
    Estimated,
    /// It is a number of samples, which compares only with others of the profile.
    Samples,
}

/// Why a function's counters give only estimates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Its shape is not marked as exact.
    Sampled,
    /// Counts follow from each other only if control leaves every block that it enters.
    Interrupted,
    /// Threads have lost updates, or a run was cut short.
    Unbalanced,
}

impl Doubt {
    /// The cause, as a clause.
    pub fn cause(self) -> &'static str {
        match self {
            Self::Sampled => "the counts may have been sampled or repaired",
            Self::Interrupted => "some of its calls did not return",
            Self::Unbalanced => "its counters do not add up",
        }
    }
}

/// What a weight is a number of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Instructions that were executed: LLVM's for counters, and the machine's for branch records.
    #[default]
    Instructions,
    /// Samples.
    Samples,
}

impl Unit {
    /// In the plural.
    pub fn name(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Samples => "samples",
        }
    }
}

/// A source file as the build named it. [`Sources`](crate::Sources) finds its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct File {
    /// Absolute, or from the project's root, `$CARGO_HOME` or `$RUSTUP_HOME`.
    pub path: Arc<[u8]>,
    /// What it held when it was compiled, if the build recorded that.
    pub md5: Option<[u8; 16]>,
    /// Failing that, when the binary was last changed.
    pub built: Option<SystemTime>,
}

/// A line of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// An index in [`Annotation::files`].
    pub file: usize,
    /// From 1.
    pub line: u32,
}

/// A function, with all that was inlined into it.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its name in the profile: that of its record, BOLT's name, or the binary's for a recording.
    pub symbol: Symbol,
    /// The hash of its record in an instrumentation profile, which may have several of one name.
    pub cfg_hash: Option<u64>,
    /// Its demangled name.
    pub name: String,
    /// Where its definition starts, or else its first line.
    pub start: Place,
    /// What its counts are.
    pub accuracy: Accuracy,
    /// Why they are estimates, if they are.
    pub doubt: Option<Doubt>,
    /// How often it was called, if the profile can tell.
    pub entries: Option<u64>,
    /// That of its lines, and of its code that has no line.
    pub weight: u64,
    /// Each line once, in order of place. One that has code and never ran has a count of 0, if the
    /// profile can tell. One that is not listed has no code, or no samples.
    pub lines: Vec<Line>,
}

/// A function of the source, with all its instances and its inlined copies added up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    /// The symbol of one instance, or the name of one copy.
    pub symbol: Symbol,
    /// Where it starts.
    pub start: Place,
    /// How often it was entered, or else its samples.
    pub entries: u64,
    /// How often each line ran, in order. One is left out if that cannot be told.
    pub lines: Vec<(Place, u64)>,
    /// Those that may have run more often, in an inlined copy that has no code for them.
    pub least: Vec<Place>,
}

/// A line of a function. Inlined copies of it are added up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Where it is.
    pub at: Place,
    /// How often it ran. Of several blocks on one line, as in a loop, the most frequent counts.
    pub count: u64,
    /// Whether it may have run more often, in an inlined copy that has no code for it.
    pub is_least: bool,
    /// That of its own code.
    pub weight: u64,
    /// That of the other lines whose code was inlined at it, at any depth.
    pub inlined_weight: u64,
    /// `None` for a line of the function's own text. For inlined code, this is the line of that
    /// text through which most of it came.
    pub inlined_at: Option<Place>,
    /// In the order of the code.
    pub branches: Vec<Branch>,
    /// In the order of the code.
    pub calls: Vec<Call>,
}

/// A choice among ways to go on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Branch {
    /// At least two. An arm's share is its count over their sum.
    pub arms: Vec<Arm>,
    /// Whether the compiler has made it a choice between two values, whose arms lead nowhere.
    pub is_select: bool,
}

/// One way out of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arm {
    /// When it is taken.
    pub when: When,
    /// The first line that it leads to, which may be its own. `None` if it leaves inlined code.
    pub to: Option<Place>,
    /// How often it was taken.
    pub count: u64,
}

/// What selects an arm. Compilers invert conditions, so `True` may be false in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum When {
    /// The condition holds, or the machine's branch is taken.
    True,
    /// It does not.
    False,
    /// A switch has this value, the only one that leads this way.
    Case(i64),
    /// A switch has none of its cases.
    Default,
    /// A computed jump goes this way, or a switch that has one of several values.
    Jump,
}

/// A call that was not inlined, or an indirect one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// How often it was made, or the samples that were taken under it.
    pub count: u64,
    /// Whether it goes through a pointer. Without the code, that shows only in its having several targets.
    pub is_indirect: bool,
    /// The most frequent first. Those of an indirect call may add up to less than `count`.
    pub targets: Vec<Target>,
    /// Its index among the record's sites of call targets, in an instrumentation profile.
    pub target_site: Option<usize>,
    /// The index of the site that has the vtables of its receivers.
    pub vtable_site: Option<usize>,
    /// Those vtables, if a sample profile has them. The most frequent is first.
    pub receivers: Vec<Target>,
}

/// A function that a call reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// Spelt as [`Function::symbol`] is. The annotation need not have that function.
    pub symbol: Symbol,
    /// How often.
    pub count: u64,
}

/// A tree of call stacks, with the outermost frames as its roots.
#[derive(Clone, Debug, Default)]
pub struct Stacks {
    /// Whether the profile has real callers: call chains or contexts. If not, each root is a
    /// function, and below it is only what was inlined into it.
    pub has_callers: bool,
    /// What its weights are. Call chains count samples, even if the lines count instructions.
    pub unit: Unit,
    /// A frame comes after its parent.
    pub frames: Vec<Frame>,
}

/// A function at one of its lines, under one stack. A flame graph joins siblings of one symbol.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// An index in [`Stacks::frames`].
    pub parent: Option<usize>,
    /// The function. Inlined code has its linkage name or its name in the source, and a frame
    /// outside the binary is `[other code]`.
    pub symbol: Symbol,
    /// The line that runs, or that calls the frames below.
    pub at: Option<Place>,
    /// Whether it was inlined into its parent.
    pub is_inlined: bool,
    /// The weight of the stack that ends here, without the frames below.
    pub weight: u64,
}
