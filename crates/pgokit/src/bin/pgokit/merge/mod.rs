//! `pgokit merge`.

mod args;
mod inputs;
mod progress;
mod skipped;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use pgokit_base::input::is_standard_stream;
use pgokit_profdata::merge::{self, Event, Input, MergeOptions, Merged, OutputFormat, Remapping};
use pgokit_profdata::{CorrelationSource, Correlator, IndexedVersion};
use pgokit_workflow::debug_files;
use regex::bytes::{Regex, RegexBuilder};

pub(crate) use self::args::Args;
use self::args::Correlate;
pub(crate) use self::inputs::{files_under, weighted};
use self::progress::Progress;
use crate::diagnostics::{self, Failure, Warnings};
use crate::{files, indexed_version};

/// What `--write-prev-version` means to llvm-profdata 22.
const PREVIOUS_VERSION: u32 = 11;

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let inputs = inputs::collect(args)?;
    if args.dump_input_file_list {
        return files::write("-".as_ref(), |out| dump(&inputs, out));
    }
    let format = output_format(args)?;
    let filter = Filter::new(args)?;
    let options = options(args)?;

    let mut warnings = Warnings::default();
    let mut progress = Progress::new(inputs.len());
    let outcome = merge::merge(&inputs, &options, |event| match event {
        Event::InputDone => progress.advance(),
        Event::Warning(warning) => progress.pause(|| warnings.print(&warning)),
    });
    drop(progress);
    let outcome = outcome.map_err(|error| Failure::new(&error, error.hint()))?;
    let closing = skipped::judge(&outcome, inputs.len(), args.failure_mode, args.max_skipped)?;

    let mut merged = outcome.merged;
    filter.apply(&mut merged);
    if args.sparse {
        merged.make_sparse();
    }
    files::write(&args.output, |out| merged.write(format, out, &mut |w| warnings.print(&w)))
        .map_err(|failure| match failure {
            // Part of a listing is of use, but part of an indexed profile is not.
            Failure::ClosedPipe if !args.text => Failure::new(
                "the pipe closed before the profile was written",
                "check the command that reads it",
            ),
            other => other,
        })?;
    closing.into_iter().for_each(diagnostics::warning);
    Ok(())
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
    if is_standard_stream(&args.output) && io::stdout().is_terminal() {
        let message = "cannot write a non-text format profile to the terminal";
        return Err(Failure::new(message, "name a file with -o, or pass --text"));
    }
    if args.indexed_version.is_some() {
        return Ok(OutputFormat::Indexed(args.indexed_version));
    }
    if args.write_prev_version {
        return Ok(OutputFormat::Indexed(IndexedVersion::new(PREVIOUS_VERSION)));
    }
    indexed_version::for_compiler(args.for_compiler.as_deref()).map(OutputFormat::Indexed)
}

fn options(args: &Args) -> Result<MergeOptions, Failure> {
    let remapping = match &args.remapping_file {
        Some(path) => Remapping::parse(&files::read(path)?).map_err(|error| {
            Failure::new(format!("{}: {error}", path.display()), "correct that line")
        })?,
        None => Remapping::default(),
    };
    Ok(MergeOptions {
        threads: args.num_threads,
        correlator: correlator(args)?,
        remapping,
        keep_vtable_names: args.keep_vtable_symbols,
        max_traces: args.temporal_profile_trace_reservoir_size,
        max_trace_length: args.temporal_profile_max_trace_length,
        drop_corrupt_records: args.drop_corrupt_records,
        plain: args.no_fast_path,
    })
}

fn correlator(args: &Args) -> Result<Correlator, Failure> {
    let fixed = |path: &PathBuf, source| {
        let correlation =
            files::read_correlation(path, source, args.max_debug_info_correlation_warnings)?;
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
    let lookup = args.lookup.clone();
    let find = move |build_id: &[u8]| {
        debug_files::find(build_id, &lookup.debug_file_directory, lookup.debuginfod)
            .map_err(|error| error.to_string())
    };
    Ok(Correlator::ByBuildId(source, Box::new(find)))
}

/// `--function` and `--no-function`.
struct Filter {
    keep: Option<Regex>,
    drop: Option<Regex>,
}

impl Filter {
    fn new(args: &Args) -> Result<Self, Failure> {
        let compile = |flag: &str, pattern: &Option<String>| {
            let pattern = pattern.as_deref().filter(|pattern| !pattern.is_empty());
            let regex = pattern.map(|pattern| {
                // No regular expression starts with `?`, but MSVC's mangled names do.
                let pattern =
                    if pattern.starts_with('?') { &regex::escape(pattern) } else { pattern };
                RegexBuilder::new(pattern).unicode(false).build()
            });
            regex.transpose().map_err(|error| {
                Failure::new(
                    format!("{flag}: {error}"),
                    "put a backslash before punctuation that is part of a name",
                )
            })
        };
        Ok(Self {
            keep: compile("--function", &args.function)?,
            drop: compile("--no-function", &args.no_function)?,
        })
    }

    fn apply(&self, merged: &mut Merged) {
        if self.keep.is_none() && self.drop.is_none() {
            return;
        }
        let before = merged.name_count();
        merged.retain_names(|function| {
            self.keep.as_ref().is_none_or(|keep| keep.is_match(function.name()))
                && !self.drop.as_ref().is_some_and(|drop| drop.is_match(function.name()))
        });
        let removed = before - merged.name_count();
        // There is nowhere to report a failure of standard error itself.
        let _ = writeln!(
            io::stderr(),
            "{removed} of {before} functions in the original profile are filtered."
        );
    }
}
