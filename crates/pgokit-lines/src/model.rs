//! A profile on source lines, whatever its kind.
//!
//! A line has two numbers. Its *count* says how often it ran. Its *weight* says how much of the run
//! it took, and is the one to rank and to colour by, since weights add up and counts do not.

use std::sync::Arc;

/// A symbol as its profile spells it. Equal ones usually share their bytes.
pub type Symbol = Arc<[u8]>;

/// What to put on lines.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Only so many functions, the hottest by the profile's own counts. The rest cost next to nothing.
    pub limit: usize,
    /// Only the functions whose symbols this accepts.
    pub filter: Option<&'a (dyn Fn(&[u8]) -> bool + Sync)>,
    /// Also the functions that never ran, where the profile lists them.
    pub with_cold: bool,
    /// Whether to fill [`Annotation::stacks`].
    pub with_stacks: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { limit: usize::MAX, filter: None, with_cold: false, with_stacks: false }
    }
}

/// A profile on source lines.
#[derive(Clone, Debug, Default)]
pub struct Annotation {
    /// What the counts are. A single function may be [less accurate](Function::accuracy).
    pub accuracy: Accuracy,
    /// What the weights are.
    pub unit: Unit,
    /// The files that a [`Place`] refers to.
    pub files: Vec<File>,
    /// The heaviest first.
    pub functions: Vec<Function>,
    /// The sum of their weights.
    pub weight: u64,
    /// How many functions that ran were asked for, and have no lines: no shape, no debug
    /// information, or other code than the binary's.
    pub unplaced: usize,
    /// Empty unless [`Options::with_stacks`] is set.
    pub stacks: Stacks,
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
    /// How often it was called, if the profile can tell.
    pub entries: Option<u64>,
    /// That of its lines, and of its code that has no line.
    pub weight: u64,
    /// Each line once, in order of place. One that has code and never ran has a count of 0, if the
    /// profile can tell. One that is not listed has no code, or no samples.
    pub lines: Vec<Line>,
}

/// A line of a function. Inlined copies of it are added up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Where it is.
    pub at: Place,
    /// How often it ran. Of several blocks on one line, as in a loop, the most frequent counts.
    pub count: u64,
    /// That of its own code.
    pub weight: u64,
    /// That of the code which was inlined at it, at any depth. Other lines have this as their own.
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
}

/// One way out of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arm {
    /// When it is taken.
    pub when: When,
    /// The first other line that it leads to.
    pub to: Option<Place>,
    /// How often it was taken.
    pub count: u64,
}

/// What selects an arm. A compiler may invert a condition, so [`Arm::to`] says more to a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// The condition holds, or the machine's branch is taken.
    True,
    /// It does not.
    False,
    /// A switch has this value, the first of those that lead the same way.
    Case(i64),
    /// A switch has none of its cases.
    Default,
    /// A computed jump goes this way.
    Jump,
}

/// A call that was not inlined.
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
    /// A frame comes after its parent.
    pub frames: Vec<Frame>,
}

/// A function at one of its lines, under one stack. A flame graph joins siblings of one symbol.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// An index in [`Stacks::frames`].
    pub parent: Option<usize>,
    /// The function. Inlined code has its linkage name or its name in the source, and a frame
    /// outside the binary has its file's name in brackets.
    pub symbol: Symbol,
    /// The line that runs, or that calls the frames below.
    pub at: Option<Place>,
    /// Whether it was inlined into its parent.
    pub is_inlined: bool,
    /// The weight of the stack that ends here, without the frames below.
    pub weight: u64,
}
