//! The flags of `profgen`, which are llvm-profgen's.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ArgGroup, ValueEnum, value_parser};
use pgokit_profdata::summary::{COLD_CUTOFF, CUTOFF_SCALE, HOT_CUTOFF};
use pgokit_sampleprof::GccVersion;

const SAMPLES: &str = "Samples";
const OUTPUT: &str = "Output";
const HEAT: &str = "Hot and cold";
const CONTEXTS: &str = "Calling contexts";
const PREINLINER: &str = "Pre-inliner";

/// A switch that `=false` turns off.
trait Switch {
    fn switch(self) -> Self;
}

impl Switch for Arg {
    fn switch(self) -> Self {
        let optional = self.action(ArgAction::Set).num_args(0..=1).require_equals(true);
        let boolean =
            optional.default_missing_value("true").value_parser(BoolishValueParser::new());
        boolean.value_name("BOOL").hide_possible_values(true)
    }
}

const EXAMPLES: &str = "\
Example:
  pgokit profgen --binary app --perfdata perf.data -o app.prof";

/// Turn perf recordings into a sample profile for a compiler (AutoFDO, CSSPGO)
///
/// The result is for clang, rustc or GCC. The binary needs debug information or pseudo-probes. The
/// flags are those of llvm-profgen.
///
/// See docs/profgen.md and docs/autofdo.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
#[command(group(ArgGroup::new("inputs").required(true).multiple(true)))]
pub(crate) struct Args {
    /// A program or library that was recorded; repeat it for several
    #[arg(long, value_name = "FILE", required = true)]
    pub(super) binary: Vec<PathBuf>,

    /// perf.data files or pre-aggregated text, separated by commas; '-' is standard input
    #[arg(long, visible_alias = "pd", value_name = "INPUT", group = "inputs")]
    pub(super) perfdata: Vec<PathBuf>,

    /// The output of `perf script --show-mmap-events -F ip,brstack`
    #[arg(long, visible_alias = "ps", value_name = "INPUT", group = "inputs")]
    pub(super) perfscript: Vec<PathBuf>,

    /// The output of --skip-symbolization
    #[arg(long, visible_alias = "up", value_name = "INPUT", group = "inputs")]
    pub(super) unsymbolized_profile: Vec<PathBuf>,

    /// Recordings, as for --perfdata
    #[arg(value_name = "INPUT", group = "inputs")]
    pub(super) recordings: Vec<PathBuf>,

    /// The separate debug file of each binary, in the order of --binary
    #[arg(long, value_name = "FILE")]
    pub(super) debug_binary: Vec<PathBuf>,

    /// The package of split debug information [default: BINARY.dwp]
    #[arg(long, value_name = "FILE")]
    pub(super) dwp: Option<PathBuf>,

    /// Count by line, even if the binary has pseudo-probes
    #[arg(long)]
    pub(super) use_dwarf_correlation: bool,

    /// With pseudo-probes, take functions that have no debug information from the symbol table
    #[arg(long, switch(), default_value_t = true)]
    pub(super) load_function_from_symbol: bool,

    /// The number of threads; 0 means one for each core
    #[arg(short = 'j', long, value_name = "N", default_value_t = 0)]
    pub(super) num_threads: usize,

    /// Fail unless the binary is the Linux kernel. A kernel is recognised without this flag
    #[arg(long, help_heading = SAMPLES)]
    pub(super) kernel: bool,

    /// Use only this process's samples
    #[arg(long, help_heading = SAMPLES)]
    pub(super) pid: Option<u32>,

    /// Accept a binary whose build id is not the recorded one
    #[arg(long, help_heading = SAMPLES)]
    pub(super) ignore_build_id: bool,

    /// Make no calling contexts, even from samples with call chains
    #[arg(long, help_heading = SAMPLES)]
    pub(super) ignore_stack_samples: bool,

    /// The file to write; '-' is standard output. Give one for all binaries, or one for each
    #[arg(short, long, value_name = "FILE", required = true, help_heading = OUTPUT)]
    pub(super) output: Vec<PathBuf>,

    /// The format of the output
    #[arg(long, default_value = "extbinary", help_heading = OUTPUT)]
    pub(super) format: Format,

    /// The version of GCC's format: 1 for GCC 5 to 11, 2 for GCC 12 to 15, 3 for GCC 16
    /// [default: that of the GCC that built the binary]
    #[arg(long, value_name = "N", help_heading = OUTPUT)]
    pub(super) gcov_version: Option<GccVersion>,

    /// Write MD5 hashes in place of names
    #[arg(long, help_heading = OUTPUT)]
    pub(super) use_md5: bool,

    /// List every function, so that the compiler knows those without samples to be cold
    #[arg(long, help_heading = OUTPUT)]
    pub(super) populate_profile_symbol_list: bool,

    /// In a profile of lines without contexts, give zeros to every function without samples
    #[arg(long, help_heading = OUTPUT)]
    pub(super) fill_zero_for_all_funcs: bool,

    /// Make each total the sum of the counts under it
    #[arg(long, help_heading = OUTPUT)]
    pub(super) update_total_samples: bool,

    /// Write counts by address, and no profile
    #[arg(long, help_heading = OUTPUT)]
    pub(super) skip_symbolization: bool,

    /// Addresses in an unsymbolized profile count from the first executable segment. If false, they
    /// are absolute
    #[arg(long, switch(), default_value_t = true, help_heading = OUTPUT)]
    pub(super) use_offset: bool,

    /// Addresses in an unsymbolized profile count from the first loadable segment
    #[arg(long, help_heading = OUTPUT)]
    pub(super) use_first_loadable_segment_as_base: bool,

    /// Leave out cold functions and contexts
    #[arg(long, help_heading = HEAT)]
    pub(super) trim_cold_profile: bool,

    /// Counts are hot if they make up the hottest N millionths of the total
    #[arg(long, value_name = "N", default_value_t = HOT_CUTOFF, help_heading = HEAT)]
    #[arg(value_parser = value_parser!(u32).range(..=i64::from(COLD_CUTOFF)))]
    pub(super) profile_summary_cutoff_hot: u32,

    /// Counts are cold if they lie outside the hottest N millionths of the total
    #[arg(long, value_name = "N", default_value_t = COLD_CUTOFF, help_heading = HEAT)]
    #[arg(value_parser = value_parser!(u32).range(..=i64::from(COLD_CUTOFF)))]
    pub(super) profile_summary_cutoff_cold: u32,

    /// The smallest hot count, in place of --profile-summary-cutoff-hot
    #[arg(long, value_name = "N", help_heading = HEAT)]
    pub(super) profile_summary_hot_count: Option<u64>,

    /// The largest cold count, in place of --profile-summary-cutoff-cold
    #[arg(long, value_name = "N", help_heading = HEAT)]
    pub(super) profile_summary_cold_count: Option<u64>,

    /// Print the density: the average count that the hottest functions reach
    #[arg(long, conflicts_with = "skip_symbolization", help_heading = HEAT)]
    pub(super) show_density: bool,

    /// Warn that more samples are needed if the density is below COUNT
    #[arg(long, value_name = "COUNT", default_value_t = 50.0, help_heading = HEAT)]
    pub(super) profile_density_threshold: f64,

    /// Measure the density over the functions that hold the hottest N millionths of the total
    #[arg(long, value_name = "N", default_value_t = HOT_CUTOFF, help_heading = HEAT)]
    #[arg(value_parser = value_parser!(u32).range(..=i64::from(CUTOFF_SCALE)))]
    pub(super) profile_density_cutoff_hot: u32,

    #[command(flatten)]
    pub(super) contexts: ContextArgs,

    #[command(flatten)]
    pub(super) preinliner: PreinlinerArgs,

    #[command(flatten)]
    pub(super) debug_files: crate::flags::debug_files::Args,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct ContextArgs {
    /// Keep N callers of each context; -1 means all
    #[arg(long, value_name = "N", default_value_t = -1, help_heading = CONTEXTS)]
    #[arg(value_parser = value_parser!(i32).range(-1..))]
    pub(super) csprof_max_context_depth: i32,

    /// With pseudo-probes, keep N callers that were not inlined; -1 means all
    #[arg(long, value_name = "N", default_value_t = -1, help_heading = CONTEXTS)]
    #[arg(value_parser = value_parser!(i32).range(-1..))]
    pub(super) csprof_max_unsymbolized_context_depth: i32,

    /// Collapse recursion that goes through up to N calls; -1 means any number
    #[arg(long, value_name = "N", default_value_t = -1, help_heading = CONTEXTS)]
    #[arg(value_parser = value_parser!(i32).range(-1..))]
    pub(super) compress_recursion: i32,

    /// With pseudo-probes, put back the frames that tail calls have removed
    #[arg(long, switch(), default_value_t = true, help_heading = CONTEXTS)]
    pub(super) infer_missing_frames: bool,

    /// The longest chain of tail calls that --infer-missing-frames looks for
    #[arg(long, value_name = "N", help_heading = CONTEXTS)]
    pub(super) max_search_depth: Option<usize>,

    /// Shorten cold contexts, and add up those that become equal [default: true without the
    /// pre-inliner]
    #[arg(long, switch(), help_heading = CONTEXTS)]
    pub(super) csprof_merge_cold_context: Option<bool>,

    /// How many frames --csprof-merge-cold-context keeps
    #[arg(long, value_name = "N", default_value = "1", help_heading = CONTEXTS)]
    pub(super) csprof_max_cold_context_depth: NonZeroUsize,

    /// Write each context as an inlined call of its caller
    #[arg(long, switch(), default_value_t = true, help_heading = CONTEXTS)]
    pub(super) gen_cs_nested_profile: bool,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct PreinlinerArgs {
    /// Keep the contexts that are worth inlining, and fold the rest into their functions
    #[arg(long, switch(), default_value_t = true, help_heading = PREINLINER)]
    pub(super) csspgo_preinliner: bool,

    /// Keep only the contexts that the recorded build inlined
    #[arg(long, help_heading = PREINLINER)]
    pub(super) csspgo_replay_preinline: bool,

    /// Measure functions in bytes of code, and not in lines or probes
    #[arg(long, switch(), default_value_t = true, help_heading = PREINLINER)]
    pub(super) use_context_cost_for_preinliner: bool,

    /// Inline the hottest calls if the callee is at most 100 times N in size [default: 1500]
    #[arg(long, value_name = "N", help_heading = PREINLINER)]
    pub(super) sample_profile_hot_inline_threshold: Option<u32>,

    /// Inline cold calls if the size of the callee is below N [default: 0]
    #[arg(long, value_name = "N", help_heading = PREINLINER)]
    pub(super) sample_profile_cold_inline_threshold: Option<u32>,

    /// How much larger a callee may be if the recorded build inlined it [default: 100]
    #[arg(long, value_name = "N", help_heading = PREINLINER)]
    pub(super) csspgo_preinliner_multiplier_for_previous_inlining: Option<u32>,

    /// How many times its own size a function may grow to [default: 12]
    #[arg(long, value_name = "N", help_heading = PREINLINER)]
    pub(super) sample_profile_inline_growth_limit: Option<u32>,

    /// The size that any function may grow to [default: 100]
    #[arg(long, value_name = "N", help_heading = PREINLINER)]
    pub(super) sample_profile_inline_limit_min: Option<u32>,

    /// The size that no function may grow beyond [default: 50000]
    #[arg(long, value_name = "N", help_heading = PREINLINER)]
    pub(super) sample_profile_inline_limit_max: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    /// LLVM's extensible binary format
    Extbinary,
    /// LLVM's older binary format, which holds neither contexts nor pseudo-probes
    Binary,
    /// Indented text
    Text,
    /// For GCC's -fauto-profile
    Gcc,
}
