//! Reads the note in which llvm-bolt says what each counter of an instrumented program counts.
//!
//! ```text
//! size, indirect call sites    a location each
//! size, entry points           a location and an address each
//! size, functions              four lists each: leaf blocks, edges, direct calls, entry blocks
//! names
//! ```
//!
//! A location is in the program that BOLT read, and an address is in the one that it wrote.

use pgokit_base::bytes::{ByteOrder, Cursor, ShortRead};

pub(super) const SECTION: &str = ".bolt.instr.tables";

/// A function's name, as fdata spells it, and an offset in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Location<'a> {
    pub(super) function: &'a [u8],
    pub(super) offset: u32,
}

/// An edge between two blocks, or a direct call.
pub(super) struct Branch<'a> {
    pub(super) from: Location<'a>,
    /// The number of the block that it leaves.
    pub(super) block: u32,
    pub(super) to: Location<'a>,
    pub(super) counter: usize,
}

/// A block at which a function can be entered.
pub(super) struct Entry {
    pub(super) block: u32,
    pub(super) address: u64,
}

pub(super) struct Function<'a> {
    pub(super) edges: Vec<Branch<'a>>,
    pub(super) calls: Vec<Branch<'a>>,
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Tables<'a> {
    /// The indirect calls, by their numbers.
    pub(super) sites: Vec<Location<'a>>,
    /// The entry points, in order of address.
    pub(super) targets: Vec<(u64, Location<'a>)>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) counter_count: usize,
}

/// The offset in the section of what cannot be read.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Damaged(pub(super) u64);

impl From<ShortRead> for Damaged {
    fn from(read: ShortRead) -> Self {
        Self(read.offset)
    }
}

impl<'a> Tables<'a> {
    /// Only for `-conservative-instrumentation`, under which every branch has a counter.
    pub(super) fn parse(section: &'a [u8]) -> Result<Self, Damaged> {
        let mut note = Cursor::new(section, ByteOrder::Little);
        let (owner_size, size, _kind) = (note.u32()?, note.u32()?, note.u32()?);
        note.take(u64::from(owner_size).next_multiple_of(4))?;
        let mut note = note.section("tables", size.into())?;
        let mut part = |name| note.u32().and_then(|size| note.section(name, size.into()));
        let (sites, targets, functions) = (part("sites")?, part("targets")?, part("functions")?);
        let reader = |cursor| Reader { cursor, names: note.rest() };

        let sites = reader(sites).all(Reader::location)?;
        let mut targets = reader(targets).all(|reader| {
            let location = reader.location()?;
            Ok((reader.cursor.u64()?, location))
        })?;
        targets.sort_unstable();
        let functions = reader(functions).all(Reader::function)?;

        let branches = || functions.iter().flat_map(|it| it.edges.iter().chain(&it.calls));
        let counter_count = branches().count();
        if branches().any(|branch| branch.counter >= counter_count) {
            return Err(Damaged(0));
        }
        Ok(Self { sites, targets, functions, counter_count })
    }

    /// The last entry point at or below `address`.
    pub(super) fn target_below(&self, address: u64) -> Option<(u64, Location<'a>)> {
        self.targets[..self.targets.partition_point(|target| target.0 <= address)].last().copied()
    }

    pub(super) fn target_at(&self, address: u64) -> Option<Location<'a>> {
        self.target_below(address).filter(|target| target.0 == address).map(|target| target.1)
    }
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    names: &'a [u8],
}

impl<'a> Reader<'a> {
    fn all<T>(mut self, read: fn(&mut Self) -> Result<T, Damaged>) -> Result<Vec<T>, Damaged> {
        std::iter::from_fn(|| (!self.cursor.is_empty()).then(|| read(&mut self))).collect()
    }

    fn list<T>(&mut self, read: fn(&mut Self) -> Result<T, Damaged>) -> Result<Vec<T>, Damaged> {
        (0..self.cursor.u32()?).map(|_| read(self)).collect()
    }

    fn location(&mut self) -> Result<Location<'a>, Damaged> {
        let damaged = Damaged(self.cursor.offset());
        let name = self.names.get(self.cursor.u32()? as usize..).unwrap_or_default();
        let name = std::ffi::CStr::from_bytes_until_nul(name).map_err(|_| damaged)?;
        Ok(Location { function: name.to_bytes(), offset: self.cursor.u32()? })
    }

    fn function(&mut self) -> Result<Function<'a>, Damaged> {
        let leaf_blocks = Damaged(self.cursor.offset());
        if self.cursor.u32()? != 0 {
            return Err(leaf_blocks);
        }
        let edges = self.list(|reader| {
            let (from, block, to) = (reader.location()?, reader.cursor.u32()?, reader.location()?);
            let (_to_block, counter) = (reader.cursor.u32()?, reader.cursor.u32()? as usize);
            Ok(Branch { from, block, to, counter })
        })?;
        let calls = self.list(|reader| {
            let (from, block, to) = (reader.location()?, reader.cursor.u32()?, reader.location()?);
            let (counter, _to_address) = (reader.cursor.u32()? as usize, reader.cursor.u64()?);
            Ok(Branch { from, block, to, counter })
        })?;
        let entries = self.list(|reader| {
            Ok(Entry { block: reader.cursor.u64()? as u32, address: reader.cursor.u64()? })
        })?;
        Ok(Function { edges, calls, entries })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `f`, at 0x1000, has an indirect call, an edge and a call of `g`.
    fn note(call_counter: u32, callee: u32) -> Vec<u8> {
        let sites = [0, 3];
        let targets = [0, 0, 0x1000, 0];
        let edges = [1, 0, 5, 0, 0, 9, 1, 0];
        let calls = [1, 0, 12, 1, callee, 0, call_counter, 0x2000, 0];
        let functions = [&[0][..], &edges, &calls, &[1, 0, 0, 0x1000, 0]].concat();
        let sized = |words: &[u32]| [&[4 * words.len() as u32], words].concat();
        let names = vec![u32::from_le_bytes(*b"f\0g\0")];
        let body = [sized(&sites), sized(&targets), sized(&functions), names].concat();
        let header = vec![5, 4 * body.len() as u32, 2, u32::from_le_bytes(*b"BOLT"), 0];
        [header, body].concat().into_iter().flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn a_whole_note_is_read_and_a_damaged_one_refused() {
        let whole = note(1, 2);
        let tables = Tables::parse(&whole).expect("a note");
        assert_eq!(tables.sites, [Location { function: b"f", offset: 3 }]);
        assert_eq!(tables.target_at(0x1000), Some(Location { function: b"f", offset: 0 }));
        assert_eq!(tables.target_at(0x1001), None);
        assert_eq!(tables.functions[0].calls[0].to, Location { function: b"g", offset: 0 });
        assert_eq!(tables.counter_count, 2);

        assert!((0..whole.len()).all(|size| Tables::parse(&whole[..size]).is_err()));
        assert!(Tables::parse(&note(u32::MAX, 2)).is_err());
        assert!(Tables::parse(&note(1, 4)).is_err());
    }
}
