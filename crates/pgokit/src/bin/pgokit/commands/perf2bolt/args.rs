//! The flags of `perf2bolt`.

use std::path::PathBuf;

use clap::{ArgAction, ValueEnum};

const SAMPLES: &str = "Samples";
const OUTPUT: &str = "Output";

const EXAMPLES: &str = "\
Example:
  pgokit perf2bolt ./app -p perf.data -o app.fdata";

/// Turn perf recordings or pre-aggregated text into a profile for BOLT
///
/// It needs neither perf nor LLVM. Give the result to `llvm-bolt -data`.
///
/// See docs/bolt.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub(crate) struct Args {
    /// The binary that was recorded. Any files after it are more inputs
    #[arg(value_name = "BINARY", required = true)]
    pub(super) files: Vec<PathBuf>,

    /// perf.data files or pre-aggregated text, separated by commas; '-' is standard input
    #[arg(short, long, value_name = "INPUT", required = true)]
    pub(super) perfdata: Vec<PathBuf>,

    /// The inputs are pre-aggregated text, which is also recognised without this flag
    #[arg(long)]
    pub(super) pa: bool,

    /// Accept a binary that has no symbol table, and find its functions from its unwind tables
    #[arg(long)]
    pub(super) allow_stripped: bool,

    /// Accept a binary whose build id is not the recorded one
    #[arg(long)]
    pub(super) ignore_build_id: bool,

    /// Trust relocations to show where indirect jumps can go [default: true for fdata, false for YAML]
    #[arg(long, value_name = "BOOL")]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pub(super) strict: Option<bool>,

    /// The number of threads; 0 means one for each core
    #[arg(short = 'j', long, value_name = "N", default_value_t = 0)]
    pub(super) thread_count: usize,

    /// Use one thread
    #[arg(long, conflicts_with = "thread_count")]
    pub(super) no_threads: bool,

    /// Use sampled addresses, not branch stacks
    #[arg(long, visible_aliases = ["ba", "nl"], help_heading = SAMPLES)]
    pub(super) basic_events: bool,

    /// Fail unless the binary is the Linux kernel. A kernel is recognised without this flag
    #[arg(long, help_heading = SAMPLES)]
    pub(super) kernel: bool,

    /// Use only this process's samples. This is an error with pre-aggregated text
    #[arg(long, help_heading = SAMPLES)]
    pub(super) pid: Option<u32>,

    /// Use only the first N samples of each perf.data file
    #[arg(long, value_name = "N", help_heading = SAMPLES)]
    pub(super) max_samples: Option<u64>,

    /// Leave out branches to and from the kernel
    #[arg(long, value_name = "BOOL", default_value_t = true, help_heading = SAMPLES)]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pub(super) ignore_interrupt_lbr: bool,

    /// Where the code that ran after a branch was not recorded, assume the mean length that was
    /// recorded after the same branch
    #[arg(long, conflicts_with = "basic_events", help_heading = SAMPLES)]
    pub(super) impute_trace_fall_through: bool,

    /// The file to write; '-' is standard output
    #[arg(short, long, value_name = "FILE", required_unless_present = "write_yaml", help_heading = OUTPUT)]
    pub(super) output: Option<PathBuf>,

    /// The format of the output
    #[arg(long, value_name = "FORMAT", default_value = "fdata", help_heading = OUTPUT)]
    pub(super) profile_format: ProfileFormat,

    /// Also write the profile as YAML
    #[arg(short, long, value_name = "FILE", help_heading = OUTPUT)]
    pub(super) write_yaml: Option<PathBuf>,

    /// Write the profile even if nothing of the binary was recorded
    #[arg(long, help_heading = OUTPUT)]
    pub(super) allow_empty: bool,

    #[command(flatten)]
    pub(super) debug_files: crate::flags::debug_files::Args,

    /// Scripts pass this to perf2bolt, and it asks for what pgokit always does.
    #[arg(long, hide = true)]
    aggregate_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum ProfileFormat {
    /// Counts by function and offset
    Fdata,
    /// Counts by function hash and block
    Yaml,
    /// Pre-aggregated text, to convert later
    Preagg,
}
