//! `pgokit merge`.

mod args;
mod filter;
mod gcc;
mod inputs;
mod memprof;
mod output;
mod progress;
mod remapping;
mod sample;
mod sample_args;
mod skipped;
mod supplement;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use pgokit_base::input::is_standard_stream;
use pgokit_base::phase::Phase;
use pgokit_profdata::merge::{self, Input, MergeOptions, Merged, Outcome, OutputFormat};
use pgokit_profdata::{CorrelationSource, Correlator, IndexedVersion};

pub(crate) use self::args::Args;
use self::args::Correlate;
use self::filter::Filter;
pub(crate) use self::memprof::{profiled_binary, warn_of_unlisted_libraries};
use self::progress::Progress;
use crate::flags::indexed_version;
use crate::output::diagnostics::{Failure, Warnings};
use crate::output::files;

/// What `--write-prev-version` means to llvm-profdata 22.
const PREVIOUS_VERSION: u32 = 11;

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let inputs = inputs::collect(args)?;
    if args.dump_input_file_list {
        return files::write("-".as_ref(), |out| dump(&inputs, out));
    }
    if !args.sample && gcc::takes(&inputs) {
        return gcc::run(args);
    }
    if args.gcc && !args.sample {
        let message = "--gcc writes GCC's format for sample profiles";
        return Err(Failure::new(message, "add --sample, or leave out --gcc"));
    }
    if !args.text && is_standard_stream(&args.output) && io::stdout().is_terminal() {
        let message = "cannot write a non-text format profile to the terminal";
        return Err(Failure::new(message, "name a file with -o, or pass --text"));
    }
    for path in args.input_files.iter().chain(&args.remapping_file) {
        files::protect_input(path, &args.output)?;
    }
    let supplement =
        args.supplement.prepare(&inputs, &args.output, args.sample, &args.reading_samples)?;
    if args.sample {
        return sample::run(args, &inputs);
    }
    let format = output_format(args)?;
    let filter = Filter::new(args)?;
    let (options, shapes) = (options(args)?, inputs::shapes(args)?);

    let mut warnings = Warnings::default();
    let mut progress = Progress::new(inputs.len());
    let outcome = Phase::time("merging", || {
        merge::merge(&inputs, &options, |event| progress.follow(event, &mut warnings))
    });
    drop(progress);
    let Outcome { mut merged, tally, .. } = outcome?;
    args.skipped.policy().judge(tally)?;
    warn_of_unlisted_libraries(options.profiled_binary.as_ref());

    if let Some(path) = &args.subtract {
        files::refuse_folder(path)?;
        let earlier = Merged::read_with_all_values(path, &mut |it| warnings.print(&it))
            .map_err(|error| Failure::reading(path, error))?;
        merged.subtract(earlier).map_err(|error| Failure::reading(path, error))?;
    }
    if let Some(supplement) = supplement {
        supplement.apply(&mut merged);
    }
    args.memprof.apply(&mut merged);
    // Text needs shapes for its lifts, but only the loss of the inputs' own is worth a warning.
    let borrows_shapes = args.text && merged.profile().metadata().shapes.is_empty();
    shapes.prepare(&mut merged);
    if borrows_shapes {
        merged.clear_shapes();
    }
    filter.apply(&mut merged);
    if args.sparse {
        merged.make_sparse();
    }
    output::write(args, tally, |out| {
        merged.write(format, out, &mut |warning| warnings.print(&warning))
    })
}

fn dump(inputs: &[Input], out: &mut dyn Write) -> io::Result<()> {
    for Input { path, weight } in inputs {
        write!(out, "{weight},")?;
        out.write_all(path.as_os_str().as_encoded_bytes())?;
        writeln!(out)?;
    }
    Ok(())
}

fn output_format(args: &Args) -> Result<OutputFormat, Failure> {
    if args.text {
        return Ok(OutputFormat::Text);
    }
    if args.indexed_version.is_some() {
        return Ok(OutputFormat::Indexed(args.indexed_version));
    }
    if args.write_prev_version {
        return Ok(OutputFormat::Indexed(IndexedVersion::new(PREVIOUS_VERSION)));
    }
    let version = indexed_version::for_compiler(args.for_compiler.as_deref())?;
    version.into_iter().try_for_each(|version| args.memprof.check_compiler(version))?;
    Ok(OutputFormat::Indexed(version))
}

fn options(args: &Args) -> Result<MergeOptions, Failure> {
    Ok(MergeOptions {
        threads: args.num_threads,
        correlator: correlator(args)?,
        profiled_binary: args.memprof.binary(&args.output, &args.debug_files)?,
        remapping: remapping::read(args)?,
        keep_vtable_names: args.keep_vtable_symbols,
        max_traces: args.temporal_profile_trace_reservoir_size,
        max_trace_length: args.temporal_profile_max_trace_length,
        drop_corrupt_records: args.drop_corrupt_records,
        plain: args.no_fast_path,
        shardable: args.shardable,
        keep_all_values: args.keep_all_values,
        skip_other_kinds: false,
    })
}

fn correlator(args: &Args) -> Result<Correlator, Failure> {
    let fixed = |path: &PathBuf, source| {
        let correlation = files::read_correlation(
            &args.debug_files.open(path)?,
            source,
            args.max_debug_info_correlation_warnings,
        )?;
        Ok(Correlator::Fixed(Box::new(correlation)))
    };
    if let Some(path) = &args.debug_info {
        return fixed(path, CorrelationSource::DebugInfo);
    }
    if let Some(path) = &args.binary_file {
        return fixed(path, CorrelationSource::Binary);
    }
    let source = match args.correlate {
        None => return Ok(Correlator::None),
        Some(Correlate::DebugInfo) => CorrelationSource::DebugInfo,
        Some(Correlate::Binary) => CorrelationSource::Binary,
    };
    Ok(Correlator::ByBuildId(source, args.debug_files.search()))
}
