//! `merge --sample`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use pgokit_base::text;
use pgokit_profdata::merge::Input;
use pgokit_profdata::summary::COLD_CUTOFF;
use pgokit_sampleprof::merge::{self, MergeOptions, Outcome};
use pgokit_sampleprof::{ColdContexts, OutputFormat, Profile, Warning, WriteError, WriteOptions};

use super::filter::Filter;
use super::progress::Progress;
use crate::flags::sample_flags::SAMPLES;
use crate::output::diagnostics::{self, Failure, Warnings};
use crate::output::files;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = SAMPLES)]
pub(super) struct Args {
    /// Change how inlined calls and contexts are held
    #[arg(long, value_name = "LAYOUT")]
    convert_sample_profile_layout: Option<Layout>,

    /// When nesting, also add each context to its function's own entry
    #[arg(long)]
    generate_merged_base_profiles: bool,

    /// Cut cold contexts to their last frames, and add up those that then agree
    #[arg(long)]
    sample_merge_cold_context: bool,

    /// How many frames that leaves
    #[arg(long, value_name = "N", default_value = "1", value_parser = frames)]
    sample_frame_depth_for_cold_context: NonZeroUsize,

    /// Drop cold contexts or functions
    #[arg(long)]
    sample_trim_cold_context: bool,

    /// The share of all counts, in millionths, that is not cold
    #[arg(long, value_name = "N", default_value_t = COLD_CUTOFF)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(COLD_CUTOFF)))]
    profile_summary_cutoff_cold: u32,

    /// Instead, totals below N are cold
    #[arg(long, value_name = "N")]
    profile_summary_cold_count: Option<u64>,

    /// Drop the coldest functions until the output fits; 0 is no limit
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    output_size_limit: u64,

    /// Add these symbols, one on each line, to the list of the binary's
    #[arg(long, value_name = "FILE")]
    prof_sym_list: Option<PathBuf>,

    /// Leave out the inputs' lists of symbols
    #[arg(long)]
    drop_profile_symbol_list: bool,

    /// Write MD5 hashes in place of names
    #[arg(long)]
    use_md5: bool,

    /// Compress the output
    #[arg(long)]
    compress_all_sections: bool,

    /// Say that a function without samples need not be cold
    #[arg(long)]
    gen_partial_profile: bool,

    /// Set apart the functions that have no inlined calls
    #[arg(long)]
    split_layout: bool,

    /// Write the counts of vtables, which needs LLVM 22 to read
    #[arg(long)]
    extbinary_write_vtable_type_prof: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    /// Contexts become inlined calls
    Nest,
    /// Each function gets one entry, without contexts or inlined calls
    Flat,
}

fn frames(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give 1 or more, since the last frame is the function itself")
}

pub(super) fn run(args: &super::Args, inputs: &[Input]) -> Result<(), Failure> {
    let own = &args.for_samples;
    let filter = Filter::new(args)?;
    let write_options = write_options(args);
    own.prof_sym_list.iter().try_for_each(|path| files::protect_input(path, &args.output))?;
    let symbols = own.prof_sym_list.as_deref().map(read_symbols).transpose()?;
    let options = MergeOptions {
        threads: args.num_threads,
        read: args.reading_samples.options(),
        remapping: super::remapping(args)?,
    };

    let mut warnings = Warnings::default();
    let mut progress = Progress::new(inputs.len());
    let outcome = merge::merge(inputs, &options, |event| progress.follow(event, &mut warnings));
    drop(progress);
    let Outcome { merged: mut profile, tally } = outcome?;
    args.skipped.policy().judge(tally)?;

    let warn = &mut |warning| warnings.print(&warning);
    reshape(&mut profile, own, warn)?;
    filter.apply_to_samples(&mut profile);
    if own.drop_profile_symbol_list {
        profile.symbols.clear();
    }
    profile.add_symbols(symbols.unwrap_or_default());
    let bytes = profile.encode(write_options, warn)?;
    super::write(args, tally, |out| out.write_all(&bytes))?;
    // The process is about to end, and freeing a large profile piece by piece is slow.
    std::mem::forget(profile);
    Ok(())
}

fn reshape(
    profile: &mut Profile,
    args: &Args,
    warn: &mut dyn FnMut(Warning),
) -> Result<(), WriteError> {
    if args.sample_merge_cold_context || args.sample_trim_cold_context {
        let threshold = || profile.threshold(args.profile_summary_cutoff_cold);
        let cold = ColdContexts {
            below: args.profile_summary_cold_count.unwrap_or_else(threshold),
            keep_frames: (args.sample_merge_cold_context)
                .then_some(args.sample_frame_depth_for_cold_context),
            trim: args.sample_trim_cold_context,
        };
        profile.shrink(cold, warn);
    }
    match args.convert_sample_profile_layout {
        Some(Layout::Nest) => profile.nest(args.generate_merged_base_profiles, warn)?,
        Some(Layout::Flat) => profile.flatten(warn),
        None => {}
    }
    Ok(())
}

fn write_options(args: &super::Args) -> WriteOptions {
    let own = &args.for_samples;
    let format = match (args.text, args.binary) {
        (true, _) => OutputFormat::Text,
        (_, true) => OutputFormat::Binary,
        _ => OutputFormat::Extensible,
    };
    let extensible_only = [
        (own.split_layout && format == OutputFormat::Binary, "split-layout"),
        (own.compress_all_sections, "compress-all-sections"),
        (own.use_md5, "use-md5"),
        (own.gen_partial_profile, "gen-partial-profile"),
    ];
    for (is_given, flag) in extensible_only {
        if is_given && format != OutputFormat::Extensible {
            diagnostics::warning(format_args!("--{flag} is ignored, since it needs --extbinary"));
        }
    }
    WriteOptions {
        format,
        md5: own.use_md5,
        compress: own.compress_all_sections,
        partial: own.gen_partial_profile,
        split: own.split_layout,
        vtables: own.extbinary_write_vtable_type_prof,
        size_limit: Some(own.output_size_limit).filter(|&limit| limit > 0),
    }
}

fn read_symbols(path: &Path) -> Result<Vec<Box<[u8]>>, Failure> {
    let content = files::read(path)?;
    if content.contains(&0) {
        let message = format!("{}: not a text file", path.display());
        return Err(Failure::new(message, "give --prof-sym-list one symbol on each line"));
    }
    let lines = text::line_ranges(&content).map(|line| content[line].trim_ascii());
    Ok(lines.filter(|line| !line.is_empty()).map(Box::from).collect())
}
