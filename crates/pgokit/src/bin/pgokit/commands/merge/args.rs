//! The flags of `merge`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ValueEnum;
use pgokit_profdata::IndexedVersion;

use super::skipped::{self, BAD_INPUTS};
use super::{memprof, sample_args, supplement};
use crate::flags::{indexed_version, sample_flags};

/// The last of these counts.
const FORMATS: [&str; 4] = ["text", "extbinary", "binary", "gcc"];

const INPUTS: &str = "Inputs";
const OUTPUT: &str = "Output";
const CORRELATION: &str = "Profiles that hold counters only";
/// The flags that give a binary, whose debug file may then be looked for.
const BINARY_FLAGS: [&str; 4] = ["correlate", "debug_info", "binary_file", "profiled_binary"];

const EXAMPLES: &str = "\
Examples:
  pgokit merge profiles/ -o app.profdata
  pgokit merge --sparse profiles/ --for-compiler clang -o coverage.profdata
  pgokit merge --sample hosts/ -o app.prof";

/// Add up profiles into one that a compiler or llvm-cov can read
///
/// The inputs are instrumentation profiles (raw, indexed or text) from any supported compiler,
/// MemProf profiles, or GCC's .gcda files. With --sample they are sample profiles. A folder stands
/// for every file under it. On a terminal, a merge that takes more than half a second shows a
/// progress bar.
///
/// See docs/merging.md, docs/sample-profiles.md, docs/memprof.md and docs/gcc.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
// A group would hold a second copy of every input's path.
#[group(skip)]
#[command(group = clap::ArgGroup::new("profiled").multiple(true).args(BINARY_FLAGS))]
#[command(mut_group("lookup", |group| group.requires("profiled")))]
pub(crate) struct Args {
    /// Profiles, or folders of them; '-' is standard input
    #[arg(value_name = "INPUT")]
    pub(super) inputs: Vec<PathBuf>,

    /// The number of threads; 0 means one for each core
    #[arg(short = 'j', long, value_name = "N", default_value_t = 0)]
    pub(super) num_threads: usize,

    /// Parse every input in full, even one with the same layout as an earlier one. The result is
    /// the same
    #[arg(long)]
    pub(super) no_fast_path: bool,

    /// Use this if the result will be merged again with others
    ///
    /// Call targets are then added up in a way that does not depend on how the inputs are divided
    /// among merges. See docs/fleet.md.
    #[arg(long)]
    pub(super) shardable: bool,

    /// Keep a site's values beyond the 255 most frequent, for a later merge
    ///
    /// They go into further records of their function, which a merge adds and a compiler passes
    /// over. Give this to every merge but the last.
    #[arg(long, requires = "shardable")]
    pub(super) keep_all_values: bool,

    /// The inputs are instrumentation or MemProf profiles (the default)
    #[arg(long, overrides_with = "sample")]
    instr: bool,

    /// The inputs are sample profiles
    #[arg(long, overrides_with = "instr")]
    pub(super) sample: bool,

    /// An input whose counts are multiplied by WEIGHT
    #[arg(long, value_name = "WEIGHT,INPUT", help_heading = INPUTS)]
    pub(super) weighted_input: Vec<OsString>,

    /// A file with one INPUT or WEIGHT,INPUT on each line; '-' is standard input
    #[arg(short = 'f', long, value_name = "LIST", help_heading = INPUTS)]
    pub(super) input_files: Vec<PathBuf>,

    /// Subtract an earlier merge of the same running program, to leave only what was counted since
    #[arg(long, value_name = "PROFILE", conflicts_with = "sample", help_heading = INPUTS)]
    pub(super) subtract: Option<PathBuf>,

    /// Print the inputs and their weights, and do not merge them
    #[arg(long, help_heading = INPUTS)]
    pub(super) dump_input_file_list: bool,

    /// Rename functions. Each line of FILE is an old symbol and a new one, with a space between
    /// them
    #[arg(short = 'r', long, value_name = "FILE", help_heading = INPUTS)]
    pub(super) remapping_file: Option<PathBuf>,

    /// The file to write; '-' is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-", help_heading = OUTPUT)]
    pub(super) output: PathBuf,

    /// Write a text profile
    #[arg(long, overrides_with_all = FORMATS, help_heading = OUTPUT)]
    pub(super) text: bool,

    /// Write an indexed profile, or a sample profile in extensible binary (the default)
    #[arg(long, overrides_with_all = FORMATS, help_heading = OUTPUT)]
    extbinary: bool,

    /// Write an indexed profile, or a sample profile in the older binary format
    #[arg(long, overrides_with_all = FORMATS, help_heading = OUTPUT)]
    pub(super) binary: bool,

    /// Write a sample profile for GCC's -fauto-profile
    #[arg(long, overrides_with_all = FORMATS, help_heading = OUTPUT)]
    pub(super) gcc: bool,

    /// The indexed version to write, 7 to 14 [default: one that suits the inputs]
    #[arg(long, value_name = "N", value_parser = indexed_version::parse, help_heading = OUTPUT)]
    #[arg(conflicts_with_all = ["text", "write_prev_version", "for_compiler"])]
    pub(super) indexed_version: Option<IndexedVersion>,

    /// Ask this clang or rustc which indexed version it uses, and write that one [env:
    /// PGOKIT_FOR_COMPILER]
    #[arg(long, value_name = "PATH", help_heading = OUTPUT)]
    #[arg(conflicts_with_all = ["text", "write_prev_version"])]
    pub(super) for_compiler: Option<PathBuf>,

    /// Write indexed version 11, as llvm-profdata 22 does with this flag
    #[arg(long, help_heading = OUTPUT)]
    pub(super) write_prev_version: bool,

    /// Leave out functions that never ran. This suits coverage, but PGO needs those zeros
    #[arg(long, help_heading = OUTPUT)]
    pub(super) sparse: bool,

    /// Keep only the functions whose name matches REGEX
    #[arg(long, value_name = "REGEX", help_heading = OUTPUT)]
    pub(super) function: Option<String>,

    /// Leave out the functions whose name matches REGEX
    #[arg(long, value_name = "REGEX", help_heading = OUTPUT)]
    pub(super) no_function: Option<String>,

    /// Take the shapes (control-flow graphs and source lines) from this instrumented program, if it
    /// was built on another machine
    #[arg(long, value_name = "BINARY", conflicts_with_all = ["sample", "text"], help_heading = OUTPUT)]
    pub(super) shapes_from: Vec<PathBuf>,

    /// Leave out the shapes. The profile is smaller, but its control flow cannot be repaired after
    /// edits
    #[arg(long, conflicts_with = "shapes_from", help_heading = OUTPUT)]
    pub(super) no_shapes: bool,

    /// Keep the names of vtables, so that virtual calls show their classes
    #[arg(long, help_heading = OUTPUT)]
    pub(super) keep_vtable_symbols: bool,

    /// How many functions of a temporal trace to keep
    #[arg(long, value_name = "N", default_value_t = 10_000, help_heading = OUTPUT)]
    pub(super) temporal_profile_max_trace_length: usize,

    /// How many temporal traces to keep
    #[arg(long, value_name = "N", default_value_t = 100, help_heading = OUTPUT)]
    pub(super) temporal_profile_trace_reservoir_size: usize,

    #[command(flatten)]
    pub(super) skipped: skipped::Args,

    /// If a counter is impossibly large, leave out only its function, and keep the rest of the file
    #[arg(long, help_heading = BAD_INPUTS)]
    pub(super) drop_corrupt_records: bool,

    /// For profiles that hold only counters: find their functions in this binary's debug
    /// information
    #[arg(long, value_name = "BINARY", help_heading = CORRELATION)]
    #[arg(conflicts_with_all = ["binary_file", "correlate"])]
    pub(super) debug_info: Option<PathBuf>,

    /// For profiles that hold only counters: find their functions in this unstripped binary's
    /// profile sections
    #[arg(long, value_name = "BINARY", help_heading = CORRELATION)]
    #[arg(conflicts_with = "correlate")]
    pub(super) binary_file: Option<PathBuf>,

    /// Like the two flags above, but find each profile's binary by its build id, with
    /// --debug-file-directory or --debuginfod
    #[arg(long, value_name = "SOURCE", requires = "lookup", help_heading = CORRELATION)]
    pub(super) correlate: Option<Correlate>,

    #[command(flatten)]
    pub(super) debug_files: crate::flags::debug_files::Args,

    /// How many warnings about debug information to print; 0 means all
    #[arg(long, value_name = "N", default_value_t = 5, help_heading = CORRELATION)]
    pub(super) max_debug_info_correlation_warnings: usize,

    #[command(flatten)]
    pub(super) memprof: memprof::Args,

    #[command(flatten)]
    pub(super) for_samples: sample_args::Args,

    #[command(flatten)]
    pub(super) reading_samples: sample_flags::Reading,

    #[command(flatten)]
    pub(super) supplement: supplement::Args,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Correlate {
    /// From debug information
    DebugInfo,
    /// From profile sections
    Binary,
}
