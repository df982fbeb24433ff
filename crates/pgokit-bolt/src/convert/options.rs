//! What to convert, and how.

use pgokit_perf::Mode;

/// How to convert. The default is that of LLVM's perf2bolt.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Which part of each sample to use.
    pub mode: Mode,
    /// Refuse perf.data.
    pub text_only: bool,
    /// Use this process only.
    pub pid: Option<u32>,
    /// Use only so many samples of each perf.data file.
    pub max_samples: Option<u64>,
    /// Refuse a binary that is not the Linux kernel. One that is needs no option.
    pub expects_kernel: bool,
    /// Keep the branches to and from the kernel.
    pub keep_interrupts: bool,
    /// Accept a binary whose build id is not the recorded one.
    pub ignore_build_id: bool,
    /// Take a stripped binary as it is, and look for no debug file.
    pub allow_stripped: bool,
    /// Write the outputs even if nothing of the binary was recorded.
    pub allow_empty: bool,
    /// Guess the run after a branch that has none recorded.
    pub impute_fall_throughs: bool,
    /// BOLT's strict mode. By default it is on for fdata, and off for YAML, as in llvm-bolt.
    pub strict: Option<bool>,
    /// The number of threads; 0 for one on each core.
    pub threads: usize,
}

/// What an output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Counts by function and offset.
    Fdata,
    /// Counts by function hash and block.
    Yaml,
    /// Pre-aggregated text, to convert later.
    Preaggregated,
}
