//! The MemProf section of an indexed profile. Its offsets count from the start of the file.
//!
//! ```text
//! 0, 1  [version] | 3 offsets | schema | table of records | table of frames
//! 2     version | 5 offsets | schema | table of records | table of frames | table of stacks
//! 3     version | 3 offsets | schema | frames | tree of stacks | table of records
//! 4     version | 4 offsets | summary | then as 3 | data accesses
//! ```
//!
//! A record is its allocations, each a stack and the schema's fields, and then its calls, each a
//! stack and, from version 4, callees. A stack is written out until version 1, is a key of the
//! table in version 2, and a position in the tree after that.

mod data_access;
mod read;
mod table;
mod tree;
mod write;

use std::ops::RangeInclusive;

pub(crate) use self::read::read;
pub(crate) use self::write::encode;
use crate::indexed::IndexedVersion;
use crate::model::memprof::MemProf;
use crate::warning::Warning;

const READ_VERSIONS: RangeInclusive<u32> = 0..=4;

/// A version of the MemProf section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemProfVersion(u32);

impl MemProfVersion {
    /// The versions that can be written.
    pub const WRITABLE: RangeInclusive<u32> = 2..=4;

    const STACK_TABLE: Self = Self(2);
    const STACK_TREE: Self = Self(3);
    /// It adds the summary, callees and data accesses.
    const DATA_ACCESS: Self = Self(4);

    /// The version of that number, if it can be written.
    pub fn new(number: u32) -> Option<Self> {
        Self::WRITABLE.contains(&number).then_some(Self(number))
    }

    /// Whether the compilers that use an indexed version can read this one.
    pub fn is_read_with(self, indexed: IndexedVersion) -> bool {
        match self >= Self::DATA_ACCESS {
            true => indexed >= IndexedVersion::MEMPROF_4,
            false => indexed >= IndexedVersion::MEMPROF_3,
        }
    }
}

/// How to write MemProf data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemProfOptions {
    /// The version; by default, one that the indexed version's compilers read.
    pub version: Option<MemProfVersion>,
    /// Whether to write every field of a block, even if no indexed input did.
    pub full_schema: bool,
}

impl MemProf {
    /// What it has that only version 4 holds.
    fn newest_contents(&self) -> impl Iterator<Item = &'static str> {
        [(self.has_callees(), "the callees of calls"), (!self.data.is_empty(), "data accesses")]
            .into_iter()
            .filter_map(|(present, what)| present.then_some(what))
    }

    fn was_stored_as_newest(&self) -> bool {
        self.stored_version >= Some(MemProfVersion::DATA_ACCESS.0)
    }

    /// Whether it came only from sections older than any that can be written.
    pub(crate) fn is_outdated(&self) -> bool {
        self.stored_version.is_some_and(|version| version < *MemProfVersion::WRITABLE.start())
    }

    /// The oldest indexed version that, by default, holds all of it.
    pub(crate) fn indexed_version_needed(&self) -> IndexedVersion {
        match self.newest_contents().next() {
            Some(_) if !self.was_stored_as_newest() => IndexedVersion::MEMPROF_4,
            _ => IndexedVersion::MEMPROF_3,
        }
    }

    /// The version to write, if any, with a warning for what that loses. `named` says that the
    /// user chose `indexed`. Otherwise it is the inputs' own, and a section keeps its version.
    pub(crate) fn choose_version(
        &self,
        options: MemProfOptions,
        indexed: IndexedVersion,
        named: bool,
        warn: &mut dyn FnMut(Warning),
    ) -> Option<MemProfVersion> {
        if !indexed.has_memprof()
            || indexed < IndexedVersion::MEMPROF_3 && options.version.is_none()
        {
            warn(Warning::MemProfNotHeld { version: indexed.number() });
            return None;
        }
        let stored = self.was_stored_as_newest();
        let is_wanted = stored || self.newest_contents().next().is_some();
        let is_readable = MemProfVersion::DATA_ACCESS.is_read_with(indexed) || stored && !named;
        let version = options.version.unwrap_or(match is_wanted && is_readable {
            true => MemProfVersion::DATA_ACCESS,
            false => MemProfVersion::STACK_TREE,
        });
        for what in self.newest_contents().filter(|_| version < MemProfVersion::DATA_ACCESS) {
            warn(Warning::NeedsMemProf4 { what, version: version.0 });
        }
        Some(version)
    }
}
