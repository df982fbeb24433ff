//! `merge --sample`.

use std::path::Path;

use pgokit_base::phase::Phase;
use pgokit_base::text;
use pgokit_profdata::merge::Input;
use pgokit_sampleprof::merge::{self, MergeOptions, Outcome};
use pgokit_sampleprof::{
    ColdContexts, GccVersion, OutputFormat, Profile, Warning, WriteError, WriteOptions,
};

use super::filter::Filter;
use super::progress::Progress;
use super::sample_args::{Args, Layout};
use super::{output, remapping};
use crate::output::diagnostics::{self, Failure, Warnings};
use crate::output::files;

pub(super) fn run(args: &super::Args, inputs: &[Input]) -> Result<(), Failure> {
    let own = &args.for_samples;
    let filter = Filter::new(args)?;
    own.prof_sym_list.iter().try_for_each(|path| files::protect_input(path, &args.output))?;
    let symbols = own.prof_sym_list.as_deref().map(read_symbols).transpose()?;
    let options = MergeOptions {
        threads: args.num_threads,
        read: args.reading_samples.options(),
        remapping: remapping::read(args)?,
    };

    let mut warnings = Warnings::default();
    let mut progress = Progress::new(inputs.len());
    let outcome = Phase::time("merging", || {
        merge::merge(inputs, &options, |event| progress.follow(event, &mut warnings))
    });
    drop(progress);
    let Outcome { merged: mut profile, tally, gcc_version } = outcome?;
    args.skipped.policy().judge(tally)?;

    let warn = &mut |warning| warnings.print(&warning);
    reshape(&mut profile, own, warn)?;
    filter.apply_to_samples(&mut profile);
    if own.drop_profile_symbol_list {
        profile.symbols.clear();
    }
    profile.add_symbols(symbols.unwrap_or_default());
    let bytes = profile.encode(write_options(args, gcc_version), warn)?;
    output::write(args, tally, |out| out.write_all(&bytes))?;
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

fn write_options(args: &super::Args, of_inputs: Option<GccVersion>) -> WriteOptions {
    let own = &args.for_samples;
    // No release of GCC reads the version that `create_gcov` writes by default.
    let of_inputs = of_inputs.filter(|&version| version != GccVersion::Google);
    let format = match (args.text, args.binary) {
        _ if args.gcc => OutputFormat::Gcc(own.gcov_version.or(of_inputs).unwrap_or_default()),
        (true, _) => OutputFormat::Text,
        (_, true) => OutputFormat::Binary,
        _ => OutputFormat::Extensible,
    };
    let extensible_only = [
        (own.split_layout && format != OutputFormat::Text, "split-layout"),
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
