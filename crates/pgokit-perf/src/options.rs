//! What the caller wants of a recording.

use std::path::Path;

use pgokit_binary::CodeSegment;

use crate::Kernel;

/// The binary whose samples are wanted.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// Where it is now. The file name identifies it where build ids do not.
    pub path: &'a Path,
    /// Its GNU build id.
    pub build_id: Option<&'a [u8]>,
    /// Its executable segments.
    pub segments: &'a [CodeSegment],
}

/// Which part of a sample is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Its branch stack.
    #[default]
    Branches,
    /// Its instruction pointer.
    Addresses,
}

/// How to read a recording.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Which part of each sample must be there.
    pub mode: Mode,
    /// In the mode of branches, accept a recording that has none.
    pub or_addresses: bool,
    /// The binary is this kernel, which every process maps. No address is then too high.
    pub kernel: Option<Kernel>,
    /// Also read each sample's call chain.
    pub call_chains: bool,
    /// Use this process only, without its children.
    pub pid: Option<u32>,
    /// Accept a file of the binary's name whatever its build id.
    pub ignore_build_id: bool,
    /// Drop the branches from or to any higher address, such as the kernel's.
    pub highest_address: u64,
    /// Stop after this many samples of any process, in the order of the file.
    pub max_samples: Option<u64>,
    /// From the first stack of 32 entries on, drop the two newest entries of
    /// each stack. Skylake processors sometimes repeat one there.
    pub skip_newest_of_32: bool,
    /// How many threads to use, or 0 for one on each core.
    pub threads: usize,
}

impl Options {
    /// Keeps every sample and every branch.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            or_addresses: false,
            kernel: None,
            call_chains: false,
            pid: None,
            ignore_build_id: false,
            highest_address: u64::MAX,
            max_samples: None,
            skip_newest_of_32: false,
            threads: 0,
        }
    }
}
