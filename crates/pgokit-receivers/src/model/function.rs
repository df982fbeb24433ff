//! A function's sites, and its other counts.

use super::Tally;
use crate::java;

/// Whose names a function and its types have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    /// A method reads `pkg.Class::name(descriptor)`, and a type `pkg.Class` or `pkg.Class[]`.
    Java,
    /// C, C++ or Rust, demangled.
    Native,
}

/// What recorded a site. A merge takes the first of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// HotSpot, which keeps the first types that it sees.
    HotSpot,
    /// GraalVM Native Image.
    NativeImage,
    /// LLVM's runtime, which evicts rare values.
    Llvm,
}

/// What the program does at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SiteKind {
    /// A Java virtual or interface call.
    Call,
    /// A Java `checkcast`.
    Cast,
    /// A Java `instanceof`.
    InstanceOf,
    /// A Java `aastore`.
    ArrayStore,
    /// A C++ virtual call, by the vtable of its receiver.
    Vtable,
    /// A native indirect call, by its target.
    CallTarget,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// As the class file or the debug information gives it.
    pub file: String,
    /// From 1.
    pub line: u32,
}

/// A place where types are recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// For Java, the bytecode index. For LLVM, the number of the value site.
    pub index: u32,
    /// What happens there.
    pub kind: SiteKind,
    /// In HotSpot, the method that is called or the class that is checked for.
    pub target: Option<String>,
    /// What recorded it.
    pub source: Source,
    /// The types seen.
    pub tally: Tally,
    /// Whether null was seen, if the source records that.
    pub null_seen: Option<bool>,
    /// How many types the source had room for, if that is known. A merge takes the least.
    pub width: Option<u32>,
    /// Whether that room ran out in any run.
    pub full: bool,
    /// Where it is, if that was looked up.
    pub location: Option<Location>,
}

/// A conditional branch or a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The bytecode index.
    pub index: u32,
    /// How often it jumped.
    pub taken: u64,
    /// How often it fell through.
    pub not_taken: u64,
}

/// A multi-way branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The bytecode index.
    pub index: u32,
    /// The count of each arm, in the source's order. HotSpot has the default first.
    pub counts: Vec<u64>,
}

/// One version of a function or method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Whose names these are.
    pub language: Language,
    /// The name to show.
    pub name: String,
    /// What identifies it if its name does not: for LLVM, its name in the profile.
    pub symbol: Option<String>,
    /// Whether its Rust program has others of its name, such as more instances of a generic one.
    pub has_namesakes: bool,
    /// A hash that changes with its bytecode or its control flow, if the source allows one.
    pub fingerprint: Option<u64>,
    /// How often it was called, if the source says.
    pub invocations: Option<u64>,
    /// In a [`Profile`](super::Profile), each of these three is sorted by index, with no repeats.
    pub sites: Vec<Site>,
    /// Its two-way branches and jumps.
    pub branches: Vec<Branch>,
    /// Its switches.
    pub switches: Vec<Switch>,
}

/// Sorts `items`, and folds each into the first one that has the same key.
fn fold<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K, add: impl Fn(&mut T, T)) {
    if items.is_sorted_by(|a, b| key(a) < key(b)) {
        return;
    }
    items.sort_by_key(&key);
    for item in std::mem::take(items) {
        match items.last_mut() {
            Some(last) if key(last) == key(&item) => add(last, item),
            _ => items.push(item),
        }
    }
}

/// Combines two values, of which either may be missing.
fn either<T>(a: Option<T>, b: Option<T>, both: impl Fn(T, T) -> T) -> Option<T> {
    a.into_iter().chain(b).reduce(both)
}

impl Site {
    fn add(&mut self, other: Self) {
        self.target = either(self.target.take(), other.target, String::min);
        self.source = self.source.min(other.source);
        self.tally.add(other.tally);
        self.null_seen = match (self.null_seen, other.null_seen) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (Some(false), Some(false)) => Some(false),
            _ => None,
        };
        self.width = either(self.width, other.width, u32::min);
        self.full |= other.full;
        // Lines move without a change of code, so the later run's are the better ones.
        self.location = other.location.or(self.location.take());
    }
}

impl Function {
    /// A function with nothing counted yet.
    pub fn new(language: Language, name: String) -> Self {
        Self {
            language,
            name,
            symbol: None,
            has_namesakes: false,
            fingerprint: None,
            invocations: None,
            sites: Vec::new(),
            branches: Vec::new(),
            switches: Vec::new(),
        }
    }

    /// For a method of a hidden Java class, the part of its name that is the same in every run.
    pub(crate) fn unnumbered(&self) -> Option<String> {
        (self.language == Language::Java).then(|| java::unnumbered(&self.name)).flatten()
    }

    /// Whether it lacks a fingerprint only because its listing was not whole.
    pub(super) fn is_partial(&self) -> bool {
        self.fingerprint.is_none() && self.sites.iter().any(|site| site.source == Source::HotSpot)
    }

    pub(super) fn normalise(&mut self) {
        fold(&mut self.sites, |site| (site.index, site.kind), Site::add);
        let add_branch = |sum: &mut Branch, more: Branch| {
            sum.taken = sum.taken.saturating_add(more.taken);
            sum.not_taken = sum.not_taken.saturating_add(more.not_taken);
        };
        fold(&mut self.branches, |branch| branch.index, add_branch);
        let add_switch = |sum: &mut Switch, more: Switch| {
            sum.counts.resize(sum.counts.len().max(more.counts.len()), 0);
            sum.counts.iter_mut().zip(more.counts).for_each(|(a, b)| *a = a.saturating_add(b));
        };
        fold(&mut self.switches, |switch| switch.index, add_switch);
    }

    pub(super) fn scale(&mut self, weight: u64) {
        self.sites.iter_mut().for_each(|site| site.tally.scale(weight));
        let branches = self.branches.iter_mut().flat_map(|b| [&mut b.taken, &mut b.not_taken]);
        let switches = self.switches.iter_mut().flat_map(|switch| &mut switch.counts);
        for count in branches.chain(switches).chain(&mut self.invocations) {
            *count = count.saturating_mul(weight);
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.has_namesakes |= other.has_namesakes;
        self.fingerprint = self.fingerprint.or(other.fingerprint);
        self.invocations = either(self.invocations, other.invocations, u64::saturating_add);
        self.sites.extend(other.sites);
        self.branches.extend(other.branches);
        self.switches.extend(other.switches);
        self.normalise();
    }
}
