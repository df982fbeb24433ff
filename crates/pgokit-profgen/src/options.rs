//! What the caller wants. The defaults are llvm-profgen's.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use pgokit_binary::Address;
use pgokit_profdata::summary::{COLD_CUTOFF, HOT_CUTOFF};
use pgokit_sampleprof::{GccVersion, OutputFormat, WriteOptions};

/// How to make a profile.
#[derive(Clone, Debug)]
pub struct Options {
    /// What to write.
    pub output: Output,
    /// What the addresses of an unsymbolized profile are relative to, whether it is read or written.
    pub base: Base,
    /// Use this process only.
    pub pid: Option<u32>,
    /// Refuse a binary that is not the Linux kernel. One that is needs no option.
    pub expects_kernel: bool,
    /// Accept a file of the binary's name whatever its build id.
    pub ignore_build_id: bool,
    /// Make no contexts, even from samples that have call chains.
    pub ignore_call_chains: bool,
    /// Use lines, even in a binary that has pseudo-probes.
    pub ignore_probes: bool,
    /// With pseudo-probes, take the functions that DWARF does not describe from the symbol table.
    pub functions_from_symbols: bool,
    /// The `.dwp` file, if it is not beside the binary.
    pub package: Option<PathBuf>,
    /// With lines and without contexts, give zeros to every function, and not just to the rest of those with samples.
    pub fill_all_functions: bool,
    /// Make each total the sum of the counts under it.
    pub update_totals: bool,
    /// Leave out the functions or contexts that are cold.
    pub trim_cold: bool,
    /// List the binary's functions, so that the compiler knows those without samples to be cold.
    pub list_symbols: bool,
    /// What is hot and what is cold.
    pub thresholds: Thresholds,
    /// The share of the counts, in millionths, whose functions should reach `least_density`.
    pub density_cutoff: u32,
    /// Warn if those functions have a lower average count than this.
    pub least_density: f64,
    /// What becomes of calling contexts.
    pub contexts: ContextOptions,
    /// For GCC: what to add to the name of the function that starts at an address, by binary.
    pub suffixes: BTreeMap<PathBuf, BTreeMap<Address, Vec<u8>>>,
    /// How many threads read a recording, or 0 for one on each core.
    pub threads: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            output: Output::Profile(WriteOptions::default()),
            base: Base::Code,
            pid: None,
            expects_kernel: false,
            ignore_build_id: false,
            ignore_call_chains: false,
            ignore_probes: false,
            functions_from_symbols: true,
            package: None,
            fill_all_functions: false,
            update_totals: false,
            trim_cold: false,
            list_symbols: false,
            thresholds: Thresholds::default(),
            density_cutoff: HOT_CUTOFF,
            least_density: 50.0,
            contexts: ContextOptions::default(),
            suffixes: BTreeMap::new(),
            threads: 0,
        }
    }
}

impl Options {
    /// The version of GCC's format, if that is what is written.
    pub(crate) fn gcc_version(&self) -> Option<GccVersion> {
        match self.output {
            Output::Profile(WriteOptions { format: OutputFormat::Gcc(it), .. }) => Some(it),
            _ => None,
        }
    }
}

/// The kind of file to write.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// A profile for a compiler.
    Profile(WriteOptions),
    /// Counts of ranges and branches by address, as text.
    Unsymbolized,
}

/// What an unsymbolized profile's addresses are relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// Nothing: they are link-time addresses.
    Zero,
    /// The page in which the first executable segment starts.
    Code,
    /// The page in which the first loadable segment starts, unless that is page 0: then that of the next.
    FirstLoaded,
}

/// Where hot counts end and cold ones start.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// The share of all counts that is hot, in millionths.
    pub hot_cutoff: u32,
    /// The share that is not cold.
    pub cold_cutoff: u32,
    /// The smallest hot count, in place of the one that the share gives.
    pub hot_count: Option<u64>,
    /// The largest cold count, likewise.
    pub cold_count: Option<u64>,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { hot_cutoff: HOT_CUTOFF, cold_cutoff: COLD_CUTOFF, hot_count: None, cold_count: None }
    }
}

/// What becomes of calling contexts. `None` sets no limit.
#[derive(Clone, Copy, Debug)]
pub struct ContextOptions {
    /// How many callers a context keeps.
    pub max_depth: Option<usize>,
    /// With pseudo-probes, how many of them may be calls that were not inlined.
    pub max_calls: Option<usize>,
    /// The longest cycle of calls whose repeats are collapsed.
    pub max_cycle: Option<usize>,
    /// With pseudo-probes, put back the frames that tail calls have removed.
    pub infer_frames: bool,
    /// The longest chain of tail calls that is looked for.
    pub max_tail_calls: Option<usize>,
    /// How to decide which contexts are worth inlining, if that is to be done.
    pub preinliner: Option<Preinliner>,
    /// Add up cold contexts. By default that is done if there is no pre-inliner.
    pub merge_cold: Option<bool>,
    /// How many frames they keep.
    pub cold_depth: NonZeroUsize,
    /// Write each context as an inlined call of its caller.
    pub nest: bool,
}

impl Default for ContextOptions {
    fn default() -> Self {
        Self {
            max_depth: None,
            max_calls: None,
            max_cycle: None,
            infer_frames: true,
            max_tail_calls: None,
            preinliner: Some(Preinliner::default()),
            merge_cold: None,
            cold_depth: NonZeroUsize::MIN,
            nest: true,
        }
    }
}

/// The pre-inliner's limits. Sizes are in bytes of code.
#[derive(Clone, Copy, Debug)]
pub struct Preinliner {
    /// Inline just what the profiled build inlined.
    pub replay: bool,
    /// Measure a function by its code. Otherwise its size is its number of lines or probes.
    pub by_code_size: bool,
    /// A hundredth of the size up to which the hottest calls are inlined.
    pub hot_size: u32,
    /// The size below which cold calls are.
    pub cold_size: u32,
    /// How much larger a callee may be if the profiled build inlined it.
    pub inlined_before_factor: u32,
    /// How many times its own size a function may grow to.
    pub growth: u32,
    /// The size that any function may grow to.
    pub least_limit: u32,
    /// The size that none may grow beyond.
    pub most_limit: u32,
}

impl Default for Preinliner {
    fn default() -> Self {
        Self {
            replay: false,
            by_code_size: true,
            hot_size: 1500,
            cold_size: 0,
            inlined_before_factor: 100,
            growth: 12,
            least_limit: 100,
            most_limit: 50_000,
        }
    }
}
