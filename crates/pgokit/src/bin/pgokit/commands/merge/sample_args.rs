//! The flags that only `merge --sample` takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueEnum;
use pgokit_profdata::summary::COLD_CUTOFF;
use pgokit_sampleprof::GccVersion;

use crate::flags::sample_flags::SAMPLES;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = SAMPLES)]
pub(super) struct Args {
    /// Change how inlined calls and calling contexts are stored
    #[arg(long, value_name = "LAYOUT")]
    pub(super) convert_sample_profile_layout: Option<Layout>,

    /// With the nest layout, also add each context's counts to its function's own entry
    #[arg(long)]
    pub(super) generate_merged_base_profiles: bool,

    /// Shorten each cold context to its last frames, and add up those that become equal
    #[arg(long)]
    pub(super) sample_merge_cold_context: bool,

    /// How many frames --sample-merge-cold-context keeps
    #[arg(long, value_name = "N", default_value = "1", value_parser = frames)]
    pub(super) sample_frame_depth_for_cold_context: NonZeroUsize,

    /// Drop cold contexts or functions
    #[arg(long)]
    pub(super) sample_trim_cold_context: bool,

    /// Counts are cold if they lie outside the hottest N millionths of the total
    #[arg(long, value_name = "N", default_value_t = COLD_CUTOFF)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(COLD_CUTOFF)))]
    pub(super) profile_summary_cutoff_cold: u32,

    /// Treat totals below N as cold, in place of --profile-summary-cutoff-cold
    #[arg(long, value_name = "N")]
    pub(super) profile_summary_cold_count: Option<u64>,

    /// Drop the coldest functions until the output fits in this size; 0 means no limit
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub(super) output_size_limit: u64,

    /// Add the names in FILE, one on each line, to the profile's list of the binary's symbols
    #[arg(long, value_name = "FILE")]
    pub(super) prof_sym_list: Option<PathBuf>,

    /// Leave out the inputs' lists of symbols
    #[arg(long)]
    pub(super) drop_profile_symbol_list: bool,

    /// The version of GCC's format: 1 for GCC 5 to 11, 2 for GCC 12 to 15, 3 for GCC 16, or `*704`
    /// for llvm-profdata [default: the newest among the inputs, or 2]
    #[arg(long, value_name = "N", requires = "gcc")]
    pub(super) gcov_version: Option<GccVersion>,

    /// Write MD5 hashes in place of names
    #[arg(long)]
    pub(super) use_md5: bool,

    /// Compress the output
    #[arg(long)]
    pub(super) compress_all_sections: bool,

    /// Mark the profile as partial, so that the compiler does not take a function without samples
    /// for cold
    #[arg(long)]
    pub(super) gen_partial_profile: bool,

    /// Store the functions that have no inlined calls in a section of their own
    #[arg(long)]
    pub(super) split_layout: bool,

    /// Write the counts of vtables. Only LLVM 22 and later can read the result
    #[arg(long)]
    pub(super) extbinary_write_vtable_type_prof: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Layout {
    /// Contexts become inlined calls
    Nest,
    /// Each function gets one entry, without contexts or inlined calls
    Flat,
}

fn frames(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give 1 or more, since the last frame is the function itself")
}
