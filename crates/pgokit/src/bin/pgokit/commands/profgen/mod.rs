//! `pgokit profgen`.

mod args;

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::{input, output};
use pgokit_binary::Binary;
use pgokit_profgen::{
    Base, ContextOptions, Input, Job, Options, Output, Preinliner, Thresholds, gcc_version,
    generate,
};
use pgokit_sampleprof::{OutputFormat, WriteError, WriteOptions};

pub(crate) use self::args::Args;
use self::args::{Format, PreinlinerArgs};
use crate::output::diagnostics::{self, Failure, Warnings};
use crate::output::files;

impl Args {
    fn inputs(&self) -> Vec<Input> {
        let listed = |lists: &[PathBuf]| {
            Vec::from_iter(lists.iter().flat_map(|it| files::split_at_commas(it)))
        };
        let recordings = [listed(&self.perfdata), listed(&self.perfscript)].concat();
        // A shell pattern after a flag puts all but its first file among the plain arguments.
        let is_unsymbolized = recordings.is_empty() && !self.unsymbolized_profile.is_empty();
        let plain = if is_unsymbolized { Input::Unsymbolized } else { Input::Recording };
        let unsymbolized = listed(&self.unsymbolized_profile).into_iter().map(Input::Unsymbolized);
        let named = recordings.into_iter().map(Input::Recording).chain(unsymbolized);
        named.chain(self.recordings.iter().cloned().map(plain)).collect()
    }

    fn output(&self, binaries: &[Binary]) -> Output {
        let format = match self.format {
            _ if self.skip_symbolization => return Output::Unsymbolized,
            Format::Extbinary => OutputFormat::Extensible,
            Format::Binary => OutputFormat::Binary,
            Format::Text => OutputFormat::Text,
            Format::Gcc => {
                let of_binaries = || binaries.iter().filter_map(gcc_version).max();
                OutputFormat::Gcc(self.gcov_version.or_else(of_binaries).unwrap_or_default())
            }
        };
        let md5 = self.use_md5 && format == OutputFormat::Extensible;
        Output::Profile(WriteOptions { format, md5, ..WriteOptions::default() })
    }

    fn options(&self, binaries: &[Binary]) -> Options {
        let (contexts, limit) = (&self.contexts, |limit: i32| usize::try_from(limit).ok());
        Options {
            output: self.output(binaries),
            base: match (self.use_offset, self.use_first_loadable_segment_as_base) {
                (false, _) => Base::Zero,
                (true, false) => Base::Code,
                (true, true) => Base::FirstLoaded,
            },
            pid: self.pid,
            expects_kernel: self.kernel,
            ignore_build_id: self.ignore_build_id,
            ignore_call_chains: self.ignore_stack_samples,
            ignore_probes: self.use_dwarf_correlation,
            functions_from_symbols: self.load_function_from_symbol,
            package: self.dwp.clone(),
            fill_all_functions: self.fill_zero_for_all_funcs,
            update_totals: self.update_total_samples,
            trim_cold: self.trim_cold_profile,
            list_symbols: self.populate_profile_symbol_list && self.format == Format::Extbinary,
            thresholds: Thresholds {
                hot_cutoff: self.profile_summary_cutoff_hot,
                cold_cutoff: self.profile_summary_cutoff_cold,
                hot_count: self.profile_summary_hot_count,
                cold_count: self.profile_summary_cold_count,
            },
            density_cutoff: self.profile_density_cutoff_hot,
            least_density: self.profile_density_threshold,
            contexts: ContextOptions {
                max_depth: limit(contexts.csprof_max_context_depth),
                max_calls: limit(contexts.csprof_max_unsymbolized_context_depth),
                max_cycle: limit(contexts.compress_recursion),
                infer_frames: contexts.infer_missing_frames,
                max_tail_calls: contexts.max_search_depth,
                preinliner: self.preinliner.limits(),
                merge_cold: contexts.csprof_merge_cold_context,
                cold_depth: contexts.csprof_max_cold_context_depth,
                nest: contexts.gen_cs_nested_profile,
            },
            suffixes: Default::default(),
            threads: self.num_threads,
        }
    }

    fn binaries(&self) -> Result<Vec<Binary>, Failure> {
        let (binaries, debug_files) = (self.binary.len(), self.debug_binary.len());
        if debug_files != 0 && debug_files != binaries {
            return Err(Failure::new(
                format!("{debug_files} debug files were named for {binaries} binaries"),
                "give each --binary its --debug-binary, or use --debug-file-directory",
            ));
        }
        let open = |(index, path): (usize, &PathBuf)| {
            let binary = self.debug_files.open(path)?;
            let Some(debug_path) = self.debug_binary.get(index) else { return Ok(binary) };
            let debug_file = self.debug_files.open(debug_path)?;
            let [own, other] = [&binary, &debug_file]
                .map(|it| it.build_id().map_err(|error| error.in_file(it.path())));
            if own? != other? && !self.ignore_build_id {
                let (debug_path, path) = (debug_path.display(), path.display());
                return Err(Failure::new(
                    format!("{debug_path}: its build id is not that of {path}"),
                    "give the debug file of the same build, or --ignore-build-id if its code is the same",
                ));
            }
            Ok(binary.with_debug_file(debug_file))
        };
        self.binary.iter().enumerate().map(open).collect()
    }
}

impl PreinlinerArgs {
    fn limits(&self) -> Option<Preinliner> {
        let usual = Preinliner::default();
        self.csspgo_preinliner.then_some(Preinliner {
            replay: self.csspgo_replay_preinline,
            by_code_size: self.use_context_cost_for_preinliner,
            hot_size: self.sample_profile_hot_inline_threshold.unwrap_or(usual.hot_size),
            cold_size: self.sample_profile_cold_inline_threshold.unwrap_or(usual.cold_size),
            inlined_before_factor: (self.csspgo_preinliner_multiplier_for_previous_inlining)
                .unwrap_or(usual.inlined_before_factor),
            growth: self.sample_profile_inline_growth_limit.unwrap_or(usual.growth),
            least_limit: self.sample_profile_inline_limit_min.unwrap_or(usual.least_limit),
            most_limit: self.sample_profile_inline_limit_max.unwrap_or(usual.most_limit),
        })
    }
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let inputs = args.inputs();
    check_outputs(args, &inputs)?;
    let needs_sections = [
        (args.use_md5, "--use-md5"),
        (args.populate_profile_symbol_list, "--populate-profile-symbol-list"),
    ];
    for (_, flag) in needs_sections.iter().filter(|it| it.0 && args.format != Format::Extbinary) {
        diagnostics::warning(format_args!("{flag} has no effect without --format=extbinary"));
    }

    if args.gcov_version.is_some() && args.format != Format::Gcc {
        diagnostics::warning("--gcov-version has no effect without --format=gcc");
    }

    let binaries = args.binaries()?;
    let (options, mut warnings) = (args.options(&binaries), Warnings::default());
    let job =
        Job { binaries: &binaries, inputs: &inputs, outputs: &args.output, options: &options };
    let summary = generate(&job, &mut |warning| warnings.print(&*warning)).map_err(failure)?;
    summary.binaries.iter().for_each(diagnostics::note);
    let percent = f64::from(options.density_cutoff) / 1e4;
    for density in summary.densities.iter().filter(|_| args.show_density) {
        let text = format!(
            "Functions with density >= {density:.1} account for {percent:.2}% total sample counts."
        );
        match args.output.iter().any(|path| input::is_standard_stream(path)) {
            true => diagnostics::note(text),
            false => files::write("-".as_ref(), |out| writeln!(out, "{text}"))?,
        }
    }
    Ok(())
}

/// The hints for which other commands have other flags.
fn failure(error: Boxed) -> Failure {
    let hint = match error.find() {
        Some(WriteError::NeedsExtensible(_) | WriteError::NameInText(_)) => {
            "write it with --format=extbinary"
        }
        _ => return error.into(),
    };
    Failure::new(error, hint)
}

fn check_outputs(args: &Args, inputs: &[Input]) -> Result<(), Failure> {
    let binaries = args.binary.iter().chain(&args.debug_binary).chain(&args.dwp);
    let read: Vec<&Path> =
        binaries.map(PathBuf::as_path).chain(inputs.iter().map(Input::path)).collect();
    for (index, path) in args.output.iter().enumerate() {
        read.iter().try_for_each(|input| files::protect_input(input, path))?;
        let file = output::destination(path);
        let is_same =
            |other: &PathBuf| other == path || file.is_some() && file == output::destination(other);
        if args.output[..index].iter().any(is_same) {
            let message = format!("{}: named for two binaries", path.display());
            return Err(Failure::new(message, "give each its own file, or name one file once"));
        }
    }
    Ok(())
}
