//! What a profile holds.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::PathBuf;

use pgokit_base::bytes::ByteOrder;

/// The counts of a whole build.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// The folder in which it was built, if that is known.
    pub root: Option<PathBuf>,
    /// By the paths of their `.gcda` files, which are relative and have no `..`.
    pub units: BTreeMap<PathBuf, Unit>,
}

/// The counts of one object file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    /// That of the program.
    pub order: ByteOrder,
    /// The compiler's.
    pub version: Version,
    /// Ties the file to the `.gcno` of the same compilation.
    pub stamp: u32,
    /// Of all the functions' identities. GCC 11 has none.
    pub checksum: u32,
    /// Some releases of gcov-tool leave it out.
    pub summary: Option<Summary>,
    /// `None` stands for an inline function of which the linker took another object's copy.
    pub functions: Vec<Option<Function>>,
}

/// Four characters, such as `B22*` for GCC 12.2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

/// What GCC derives its limits for hot and cold code from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// How many processes have added to the file.
    pub runs: u32,
    /// The sum, over those, of the largest arc counter in the program or library.
    pub sum_max: u32,
}

/// The counts of one function. The file does not have its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// A hash of its name, and for a local function also of the paths of its source and object.
    pub ident: u32,
    /// A hash of its line, file and name.
    pub line_checksum: u32,
    /// A hash of its control-flow graph.
    pub cfg_checksum: u32,
    /// One for each kind that any function of the unit has.
    pub counters: Vec<Counters>,
}

/// A function's counters of one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Counters {
    pub kind: CounterKind,
    pub values: Values,
}

/// What is counted, in GCC's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterKind {
    /// Edges of the control-flow graph.
    Arcs,
    /// A histogram of small quotients.
    Interval,
    /// How often a divisor is a power of two.
    Pow2,
    /// The most common divisors and sizes.
    TopN,
    /// The most common targets of calls, by [`Function::ident`].
    IndirectCall,
    /// A sum of sizes, and their number.
    Average,
    /// The bits that are set in any address.
    Ior,
    /// The function's place in the order of first calls.
    TimeProfile,
    /// The bits of `-fcondition-coverage`.
    Conditions,
    /// The bits of `-fpath-coverage`.
    Paths,
}

/// The counters themselves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Values {
    /// Those of most kinds.
    Plain(Vec<i64>),
    /// Those of a kind that [has sites](CounterKind::has_sites).
    Sites(Vec<Site>),
}

/// The most common values at one place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// How often the place was reached. It is negated once a merge has had to drop a value.
    pub total: i64,
    /// Each value, and its count.
    pub values: Vec<(i64, i64)>,
}

impl Version {
    /// GCC's release, such as 12.
    pub fn major(self) -> u32 {
        match self.0.to_be_bytes() {
            [tens @ b'A'..=b'Z', ones @ b'0'..=b'9', ..] => {
                u32::from(tens - b'A') * 10 + u32::from(ones - b'0')
            }
            [first, ..] => u32::from(first.saturating_sub(b'0')).min(9),
        }
    }

    /// That of another minor release, whose files differ only in this.
    pub fn with_minor(self, minor: u8) -> Self {
        let mut characters = self.0.to_be_bytes();
        characters[2] = b'0'.saturating_add(minor);
        Self(u32::from_be_bytes(characters))
    }

    /// Before GCC 12, lengths were in words, and the header had no checksum.
    pub(crate) fn counts_bytes(self) -> bool {
        self.major() >= 12
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "GCC {}.{}", self.major(), self.0.to_be_bytes()[2].saturating_sub(b'0'))
    }
}

impl CounterKind {
    /// By their numbers in a file.
    pub(crate) const ALL: [Self; 10] = [
        Self::Arcs,
        Self::Interval,
        Self::Pow2,
        Self::TopN,
        Self::IndirectCall,
        Self::Average,
        Self::Ior,
        Self::TimeProfile,
        Self::Conditions,
        Self::Paths,
    ];

    /// GCC's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Arcs => "arcs",
            Self::Interval => "interval",
            Self::Pow2 => "pow2",
            Self::TopN => "topn",
            Self::IndirectCall => "indirect_call",
            Self::Average => "average",
            Self::Ior => "ior",
            Self::TimeProfile => "time_profiler",
            Self::Conditions => "conditions",
            Self::Paths => "paths",
        }
    }

    /// Whether its counters are lists of values.
    pub fn has_sites(self) -> bool {
        matches!(self, Self::TopN | Self::IndirectCall)
    }
}

impl Values {
    /// The number of counters, or of sites.
    pub fn len(&self) -> usize {
        match self {
            Self::Plain(counters) => counters.len(),
            Self::Sites(sites) => sites.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl Function {
    /// The counters of its edges.
    pub fn arcs(&self) -> &[i64] {
        match self.counters.iter().find(|it| it.kind == CounterKind::Arcs) {
            Some(Counters { values: Values::Plain(arcs), .. }) => arcs,
            _ => &[],
        }
    }

    /// Their sum.
    pub fn total(&self) -> u128 {
        self.arcs().iter().map(|&count| u128::try_from(count).unwrap_or(0)).sum()
    }

    /// The largest of them.
    pub fn max(&self) -> i64 {
        self.arcs().iter().copied().max().unwrap_or(0)
    }
}

impl Unit {
    /// The functions that have counters here.
    pub fn counted(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().flatten()
    }

    /// The sum of all arc counters.
    pub fn total(&self) -> u128 {
        self.counted().map(Function::total).sum()
    }

    /// Gives the targets of indirect calls their new idents, and tells whether any had one.
    pub fn rename_targets(&mut self, idents: &HashMap<u32, u32>) -> bool {
        let mut has_changed = false;
        for counters in self.functions.iter_mut().flatten().flat_map(|it| &mut it.counters) {
            let (CounterKind::IndirectCall, Values::Sites(sites)) =
                (counters.kind, &mut counters.values)
            else {
                continue;
            };
            for (target, _) in sites.iter_mut().flat_map(|site| &mut site.values) {
                if let Some(&new) = u32::try_from(*target).ok().and_then(|old| idents.get(&old)) {
                    has_changed |= *target != i64::from(new);
                    *target = new.into();
                }
            }
        }
        has_changed
    }
}
