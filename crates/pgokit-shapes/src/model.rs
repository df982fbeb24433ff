//! Shapes in memory.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;

use crate::opcode::Opcode;

/// A symbol or a path. Equal ones usually share their bytes.
pub type Name = Arc<[u8]>;
/// An index into [`Shape::blocks`].
pub type BlockId = u32;
/// An index into [`Shape::locations`].
pub type LocationId = u32;
/// The hash of a file's content.
pub type Md5 = [u8; 16];

/// The hash of a function's control flow, which ties counters to one version of its code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CfgHash(pub u64);

impl CfgHash {
    /// Whether the hash marks a context-sensitive record. Only in IR profiles
    /// does the bit mean that, but LLVM's stored summaries obey it everywhere.
    pub fn is_context_sensitive(self) -> bool {
        self.0 & (1 << 60) != 0
    }
}

/// A function as LLVM saw it when it placed the counters, which is after a first round of inlining.
///
/// One that was recorded or decoded is [valid](Self::is_valid).
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    /// The name of its record in a profile. That of a local function starts with its file.
    pub name: Name,
    /// The hash of that record.
    pub cfg_hash: CfgHash,
    /// Whether `rebase` looked for its function in a later build, and could not carry its counts over.
    pub is_left_over: bool,
    /// Its name in the source, or nothing. An instance of a Rust generic has its arguments here,
    /// as in `drop_in_place<alloc::string::String>`, which its legacy symbol only hashes.
    pub source_name: Name,
    /// A hash of the types and sizes of its parameters and its result.
    pub signature: u32,
    /// Where its definition starts.
    pub location: Option<LocationId>,
    /// The blocks in LLVM's order. There is at least one, and the first is the entry.
    pub blocks: Vec<Block>,
    /// What each counter of the record counts.
    pub counters: Vec<Counter>,
    /// The record's value sites of each kind: call targets, sizes of memory operations, vtables.
    pub value_sites: [Vec<Site>; 3],
    /// The source lines that the rest refers to. It is empty if the compiler tracked none.
    pub locations: Vec<Location>,
    /// What each inlined call called. Shapes of version 1 do not say.
    pub inlined: Vec<Inlined>,
    /// The MD5 of each of its source files, where that is known.
    pub checksums: Vec<(Name, Md5)>,
    /// Whether its record is known to hold true counts: no build sampled them, and `rebase` did not
    /// infer them. It and the next come last, so that they do not decide which of two shapes stays.
    pub is_exact: bool,
    /// Whether some of its counts came from a build with adaptive sampling.
    pub is_adaptive: bool,
}

impl Shape {
    /// Whether every index is in range, and no block is empty.
    pub fn is_valid(&self) -> bool {
        let block = |id: BlockId| self.blocks.get(id as usize);
        let is_line =
            |id: Option<LocationId>| id.is_none_or(|id| (id as usize) < self.locations.len());
        let is_site = |site: &Site| {
            block(site.block).is_some_and(|it| (site.instruction as usize) < it.opcodes.len())
                && is_line(site.location)
        };
        let is_block = |it: &Block| {
            let is_call = |call: &Call| {
                (call.instruction as usize) < it.opcodes.len() && is_line(call.location)
            };
            !it.opcodes.is_empty()
                && it.details.len() == it.opcodes.len()
                && it.lines.len() == if self.has_lines() { it.opcodes.len() } else { 0 }
                && it.lines.iter().copied().all(is_line)
                && it.successors.iter().all(|successor| block(successor.block).is_some())
                && it.calls.iter().all(is_call)
                && it.locations.iter().copied().map(Some).chain([it.end]).all(is_line)
        };
        let is_counter = |counter: &Counter| match *counter {
            Counter::Block(id) => block(id).is_some(),
            Counter::Edge { from, successor } => {
                block(from).is_some_and(|it| (successor as usize) < it.successors.len())
            }
            Counter::Select(site) => is_site(&site),
        };
        !self.blocks.is_empty()
            && is_line(self.location)
            && self.blocks.iter().all(is_block)
            && self.counters.iter().all(is_counter)
            && self.inlined.iter().all(|it| is_line(Some(it.call)))
            && self.value_sites.iter().flatten().all(is_site)
            && (0..).zip(&self.locations).all(|(id, it)| it.inlined_at.is_none_or(|call| call < id))
    }

    /// Whether its blocks have the [line of each instruction](Block::lines).
    pub fn has_lines(&self) -> bool {
        self.blocks.first().is_some_and(|entry| !entry.lines.is_empty())
    }

    /// The sites of its selects and of its values.
    pub(crate) fn sites_mut(&mut self) -> impl Iterator<Item = &mut Site> {
        let selects = self.counters.iter_mut().filter_map(|counter| match counter {
            Counter::Select(site) => Some(site),
            _ => None,
        });
        selects.chain(self.value_sites.iter_mut().flatten())
    }
}

/// A basic block, without its instrumentation.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    /// The targets in LLVM's order, with repeats: a branch's true side first, a switch's default
    /// first, an invoke's normal return first. A block that only splits an edge is left out.
    pub successors: Vec<Successor>,
    /// Each instruction's operation. The last is the terminator. Phis, debug records and intrinsics
    /// that make no code are left out.
    pub opcodes: Vec<Opcode>,
    /// For each of those, a hash of the operation with its types, its constants, the content of its
    /// strings, and the operations that made its operands. No symbol, path or line is in it.
    pub details: Vec<u16>,
    /// The named variables and the functions that are operands, apart from callees.
    pub references: Vec<Name>,
    /// The calls in order, those of intrinsics among them.
    pub calls: Vec<Call>,
    /// The lines of its instructions, each once, in order of first use.
    pub locations: Vec<LocationId>,
    /// The line of its terminator.
    pub end: Option<LocationId>,
    /// The line of each instruction. It is empty in version 1, and in a function that has no lines.
    pub lines: Vec<Option<LocationId>>,
}

impl Block {
    /// Sets [`Self::locations`] and [`Self::end`], which follow from [`Self::lines`].
    pub(crate) fn sum_up_lines(&mut self) {
        let mut seen = HashSet::default();
        let runs = self.lines.chunk_by(PartialEq::eq).filter_map(|run| run[0]);
        self.locations = runs.filter(|&it| seen.insert(it)).collect();
        self.end = self.lines.last().copied().flatten();
    }
}

/// An edge out of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Successor {
    /// Where it leads.
    pub block: BlockId,
    /// The value for which a switch takes it. Of a wider value, these are the low bits.
    pub case: Option<i64>,
}

/// A call or an invoke.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    /// The name that a profile has for the callee. An indirect call and inline assembly have none.
    pub callee: Option<Name>,
    /// Its index in the block's [`Block::opcodes`].
    pub instruction: u32,
    /// Its line.
    pub location: Option<LocationId>,
}

/// What a counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    /// The times that a block is entered.
    Block(BlockId),
    /// The times that an edge is taken.
    Edge {
        /// The block that it leaves.
        from: BlockId,
        /// Its index in that block's [`Block::successors`].
        successor: u32,
    },
    /// The times that the condition of a `select` is true.
    Select(Site),
}

/// An instruction that has a counter or values of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// Its block.
    pub block: BlockId,
    /// Its index in that block's [`Block::opcodes`].
    pub instruction: u32,
    /// Its line.
    pub location: Option<LocationId>,
}

/// A source line, in the function itself or in one copy of a function that was inlined into it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// The file. One of the project's own is relative to the project's root.
    pub file: Name,
    /// The line, from 1. It is 0 only for a call that has none, and that others were inlined at.
    pub line: u32,
    /// The call that this copy replaced, which is earlier in the list. Each copy has its own.
    pub inlined_at: Option<LocationId>,
}

/// The function of which an inlined call made a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Inlined {
    /// The call, which is the [`Location::inlined_at`] of the copy's lines.
    pub call: LocationId,
    /// Its name in the source.
    pub name: Name,
    /// The file of its definition.
    pub file: Name,
    /// The line on which that starts, or 0.
    pub line: u32,
}

/// The shapes of some functions, in order of name and hash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shapes(BTreeMap<(Name, CfgHash, usize), Arc<Shape>>);

impl Shapes {
    /// Adds a shape. Of two for one record, the same one stays whichever comes first. It is
    /// [exact](Shape::is_exact) only if both are, and [adaptive](Shape::is_adaptive) if either is.
    pub fn insert(&mut self, shape: impl Into<Arc<Shape>>) {
        let shape = shape.into();
        match self.0.entry((shape.name.clone(), shape.cfg_hash, shape.counters.len())) {
            Entry::Vacant(place) => drop(place.insert(shape)),
            Entry::Occupied(mut place) => {
                let old = place.get();
                let is_exact = old.is_exact && shape.is_exact;
                let is_adaptive = old.is_adaptive || shape.is_adaptive;
                let rank = |it: &Shape| (it.is_left_over, it.locations.is_empty(), !it.has_lines());
                if (rank(&shape), &shape) < (rank(old), old) {
                    place.insert(shape);
                }
                if (place.get().is_exact, place.get().is_adaptive) != (is_exact, is_adaptive) {
                    let shape = Arc::make_mut(place.get_mut());
                    (shape.is_exact, shape.is_adaptive) = (is_exact, is_adaptive);
                }
            }
        }
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            other.0.into_values().for_each(|shape| self.insert(shape));
        }
    }

    /// The shape of the record with this name, hash and number of counters.
    pub fn get(&self, name: &[u8], cfg_hash: CfgHash, counters: usize) -> Option<&Shape> {
        self.0.get(&(name.into(), cfg_hash, counters)).map(Arc::as_ref)
    }

    /// Every shape.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Shape> + Clone {
        self.0.values().map(Arc::as_ref)
    }

    /// Drops the shapes that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(&Shape) -> bool) {
        self.0.retain(|_, shape| keep(shape));
    }

    /// Says of every shape whether it is [exact](Shape::is_exact) and [adaptive](Shape::is_adaptive).
    pub fn set_counting(&mut self, is_exact: bool, is_adaptive: bool) {
        for shape in self.0.values_mut().map(Arc::make_mut) {
            (shape.is_exact, shape.is_adaptive) = (is_exact, is_adaptive);
        }
    }

    /// Asks `checksum_of` for each file of a shape that has no checksum yet.
    pub fn add_checksums(&mut self, mut checksum_of: impl FnMut(&Name) -> Option<Md5>) {
        for shape in self.0.values_mut().map(Arc::make_mut) {
            let mut files = BTreeSet::from_iter(shape.locations.iter().map(|it| &it.file));
            for (file, _) in &shape.checksums {
                files.remove(file);
            }
            let found = files.into_iter().filter_map(|it| Some((it.clone(), checksum_of(it)?)));
            shape.checksums.extend(found);
            shape.checksums.sort_unstable();
        }
    }

    /// The number of shapes.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Shape> for Shapes {
    fn from_iter<T: IntoIterator<Item = Shape>>(shapes: T) -> Self {
        let mut all = Self::default();
        shapes.into_iter().for_each(|shape| all.insert(shape));
        all
    }
}
