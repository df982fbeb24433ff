//! Addresses in a binary, and where its code lies in the file.

/// An address as the linker assigned it, whatever the load address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

/// An executable segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeSegment {
    /// Where it starts in memory.
    pub address: Address,
    /// Where it starts in the file.
    pub file_offset: u64,
    /// Its size in the file.
    pub size: u64,
}
