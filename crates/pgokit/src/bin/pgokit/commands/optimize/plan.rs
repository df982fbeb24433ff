//! Which phases a command line asks for, and whether it has all that they need.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use pgokit_base::input;
use pgokit_stale::Percent;
use pgokit_workflow::instrumentation::Instrumentation;
use pgokit_workflow::optimize::{self, Bolt, BoltSource, Build, Course, Recipe};
use pgokit_workflow::toolchain;

use super::settings::{Lto, Sampling, Settings};
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

const BENCH_RUNS: u16 = 10;
const TUNE_BUDGET: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Phase {
    /// Build the program with counters, or for perf
    Instrument,
    /// Run the training command on that program
    Train,
    /// Merge the profiles
    Merge,
    /// Build with that profile and more counters, train again, and merge both
    SecondPass,
    /// Build the program with the merged profile
    Use,
    /// Profile that program, and rewrite it with llvm-bolt
    Bolt,
    /// Time the programs
    Bench,
}

/// A phase that does not run is `None` or false.
pub(super) struct Plan {
    pub(super) instrument: Option<Instrumentation>,
    /// Whether the instrument phase builds for perf instead.
    pub(super) for_perf: bool,
    /// Whether the profile is known to be one of samples. An earlier run may have left one too.
    pub(super) has_samples: bool,
    pub(super) train: Option<String>,
    /// No paths stand for the profiles of the training.
    pub(super) merge: Option<Vec<PathBuf>>,
    pub(super) second_pass: Option<String>,
    pub(super) apply: bool,
    /// Whether the `use` phase builds with no profile, for BOLT alone.
    pub(super) relink: bool,
    pub(super) course: Course,
    pub(super) recipe: Recipe,
    /// The benchmark, which needs a plain program from the same sources, and checks the result.
    pub(super) for_bench: Option<String>,
    pub(super) min_match: Option<Percent>,
    pub(super) bolt: Option<Bolt>,
    pub(super) bolt_arguments: Vec<String>,
    /// The budget. The search then has the BOLT and the benchmark to itself.
    pub(super) tune: Option<Duration>,
    pub(super) check: Option<Check>,
    pub(super) bench: Option<(String, usize)>,
    pub(super) output: Option<PathBuf>,
    pub(super) report: Option<PathBuf>,
    pub(super) shows_source: bool,
    pub(super) work_dir: Option<PathBuf>,
}

/// A command to run on the result.
pub(super) enum Check {
    Own(String),
    /// The training, where no benchmark checks the result.
    Training(String),
}

impl Plan {
    /// No `phases` stand for all that the settings allow.
    pub(super) fn new(
        phases: &[Phase],
        flags: Settings,
        file: Settings,
    ) -> Result<(Self, Build), Failure> {
        let (has_output_flag, has_train_flag, has_tune_flag) =
            (flags.output.is_some(), flags.train.is_some(), flags.tune);
        let has_report_flag = flags.report.is_some();
        let mut settings = flags.or(file);
        let prebuilt = prebuilt(phases, &settings);
        settings.no_pgo |= prebuilt.is_some();
        // A file's `tune` is for the whole flow, and does not stop a phase from running alone.
        settings.tune &= has_tune_flag || phases.is_empty();
        let has_profiles = !settings.profiles.is_empty() && !settings.no_pgo;
        let wants_bolt = settings.bolt
            || settings.no_pgo
            || !settings.no_bolt && !settings.bolt_profile.is_empty();
        let runs = |phase| match phase {
            Phase::Use if prebuilt.is_some() => false,
            _ if !phases.is_empty() => phases.contains(&phase),
            Phase::Instrument | Phase::Train => !has_profiles && !settings.no_pgo,
            Phase::SecondPass => settings.second_pass && !has_profiles && !settings.no_pgo,
            Phase::Merge => !settings.no_pgo,
            Phase::Use => true,
            Phase::Bolt => wants_bolt,
            Phase::Bench => settings.bench.is_some(),
        };
        let trains_for_bolt =
            (runs(Phase::Bolt) || settings.tune) && settings.bolt_profile.is_empty();
        let trains_again = trains_for_bolt || runs(Phase::SecondPass);
        if has_profiles && (runs(Phase::Train) || has_train_flag && !trains_again) {
            let message =
                "--use gives profiles in place of a training run, and one is asked for too";
            return Err(Failure::new(message, "leave out one of them"));
        }
        if runs(Phase::Use) && runs(Phase::Bolt) && !trains_for_bolt {
            return Err(Failure::new(
                "--bolt-profile fits only the program that it was taken from, and this run builds \
                 a new one",
                "run `--phase use --bolt`, profile that program, and then run `--phase bolt`",
            ));
        }
        check_conflicts(phases, &settings)?;
        let counters = settings.sampling.unwrap_or(Sampling::Off).of_counters();
        let has_samples = match has_profiles {
            true => optimize::are_samples(&settings.profiles),
            false => counters.is_none() && !settings.no_pgo,
        };
        if has_samples {
            check_fits_samples(phases, &settings)?;
        }
        let train = || {
            let hint = "give one, as in --train '{bin} input.txt'; {bin} stands for the program";
            command(settings.train.as_deref(), "no training command is given", hint)
        };
        let bench = || {
            let hint = "give one, as in --bench '{bin} input.txt'";
            let command =
                command(settings.bench.as_deref(), "no benchmark command is given", hint)?;
            match settings.bench_runs.unwrap_or(BENCH_RUNS) {
                0 | 1 => Err(Failure::new("--bench-runs is below 2", "an interval needs two runs")),
                count => Ok((command, count.into())),
            }
        };
        let bolt = || {
            let source = match trains_for_bolt.then(train).transpose()? {
                None => BoltSource::Files(settings.bolt_profile.clone()),
                Some(command) if !settings.bolt_instrument && toolchain::can_sample_branches() => {
                    BoltSource::Sampling(command)
                }
                Some(command) => BoltSource::Instrumentation(command),
            };
            Bolt::find(source, settings.bolt_arg.clone()).map_err(Failure::from)
        };
        let untried = |_: &Failure| {
            diagnostics::note("BOLT is not tried, since it needs llvm-bolt and a training command")
        };

        let makes_final = runs(Phase::Use) || runs(Phase::Bolt);
        let makes_profile = runs(Phase::Merge) || runs(Phase::SecondPass);
        let makes_something =
            makes_final || makes_profile || runs(Phase::Instrument) && !runs(Phase::Train);
        if has_output_flag && !makes_something && !runs(Phase::Bench) {
            let hint = "add the merge phase, and -o receives the merged profile";
            return Err(Failure::new("the train phase has no one result for -o", hint));
        }
        let merges = runs(Phase::Merge) || runs(Phase::Use) && has_profiles;
        // With a stored profile, the training may be too long for this machine, or lack its inputs.
        let may_repeat = !settings.no_check && (!has_profiles || trains_again);
        let training = settings.train.clone().filter(|_| may_repeat).map(Check::Training);
        let plan = Self {
            instrument: (counters.filter(|_| runs(Phase::Instrument)))
                .map(|mode| mode.with_defaults(settings.continuous))
                .transpose()?,
            for_perf: runs(Phase::Instrument) && counters.is_none(),
            has_samples,
            train: runs(Phase::Train).then(train).transpose()?,
            merge: merges.then(|| settings.profiles.clone()),
            second_pass: runs(Phase::SecondPass).then(train).transpose()?,
            apply: runs(Phase::Use) && !settings.no_pgo,
            relink: runs(Phase::Use) && settings.no_pgo,
            course: Course {
                for_bolt: (wants_bolt || runs(Phase::Bolt)) && !settings.tune,
                skips_pgo: settings.no_pgo,
                has_fresh_counts: counters.is_some()
                    && runs(Phase::Instrument)
                    && runs(Phase::Train),
            },
            recipe: recipe(&settings),
            for_bench: settings.bench.clone(),
            min_match: settings.min_match,
            bench: runs(Phase::Bench).then(bench).transpose()?,
            bolt: match runs(Phase::Bolt) {
                true => Some(bolt()?),
                false if settings.tune && !settings.no_bolt => bolt().inspect_err(untried).ok(),
                false => None,
            },
            bolt_arguments: settings.bolt_arg.clone(),
            tune: settings.tune.then(|| settings.tune_budget.unwrap_or(TUNE_BUDGET)),
            check: settings.check.clone().map(Check::Own).or(training),
            // The file's output is for the finished program, and must never get an instrumented one.
            output: settings.output.clone().filter(|_| has_output_flag || makes_final),
            report: settings.report.clone().filter(|_| has_report_flag || makes_final),
            shows_source: !settings.no_source,
            work_dir: settings.work_dir.clone(),
        };
        plan.report.iter().try_for_each(|page| check_report(page, &settings))?;
        if plan.output.is_some() && !makes_something {
            return Err(Failure::new("the bench phase makes nothing for -o", "leave -o out"));
        }
        Ok((
            plan,
            prebuilt.map_or_else(|| build(settings), |program| Ok(Build::Prebuilt { program }))?,
        ))
    }
}

fn check_conflicts(phases: &[Phase], settings: &Settings) -> Result<(), Failure> {
    let is_for_pgo = |phase: &Phase| !matches!(phase, Phase::Use | Phase::Bolt | Phase::Bench);
    let needs_pgo =
        phases.iter().any(is_for_pgo) || settings.tune || settings.second_pass || settings.vtables;
    let (message, hint) = if settings.no_pgo && needs_pgo {
        (
            "BOLT alone has only the phases use, bolt and bench, and no --tune, --second-pass or --vtables",
            "leave those out, or give a build and no --no-pgo",
        )
    } else if settings.tune && settings.bench.is_none() {
        ("--tune needs --bench", "give it a command to time, as in --bench '{bin} other.txt'")
    } else if settings.tune && !phases.is_empty() {
        ("--tune runs every phase, many times over", "leave --phase out")
    } else {
        return Ok(());
    };
    Err(Failure::new(message, hint))
}

/// Refuses a name for the page that is no file's, or that the run needs for something else.
fn check_report(page: &Path, settings: &Settings) -> Result<(), Failure> {
    let program = settings.build.as_ref().and(settings.bin.as_ref()).map(Path::new);
    let results = settings.output.as_deref().into_iter().chain(program);
    let absolute = |path: &Path| std::path::absolute(path).ok();
    let cause = if input::is_standard_stream(page) {
        "standard output is for the summary"
    } else if page.is_dir() || page.to_string_lossy().ends_with(std::path::is_separator) {
        "it is a folder"
    } else if results.map(absolute).any(|result| result == absolute(page)) {
        "the page would replace the result"
    } else {
        let prebuilt = settings.bin.as_ref().map(PathBuf::from);
        let mut inputs = settings.profiles.iter().chain(&settings.bolt_profile).chain(&prebuilt);
        return inputs.try_for_each(|input| files::protect_input(input, page));
    };
    Err(Failure::new(
        format!("{}: {cause}", page.display()),
        "name a file, as in --report build.html",
    ))
}

/// Refuses what only a profile of counters allows.
fn check_fits_samples(phases: &[Phase], settings: &Settings) -> Result<(), Failure> {
    let flags = [
        (settings.tune, "--tune"),
        (settings.second_pass || phases.contains(&Phase::SecondPass), "a second pass"),
        (settings.vtables, "--vtables"),
        (settings.continuous && settings.profiles.is_empty(), "--continuous"),
    ];
    flags.into_iter().find(|(is_given, _)| *is_given).map_or(Ok(()), |(_, flag)| {
        Err(Failure::new(
            format!("{flag} needs a profile of counters, and this one is of perf's samples"),
            "leave it out, or train with another --sampling",
        ))
    })
}

fn recipe(settings: &Settings) -> Recipe {
    Recipe {
        compiler: settings.compiler.clone(),
        lto: settings.lto.map(|lto| match lto {
            Lto::Thin => optimize::Lto::Thin,
            Lto::Full => optimize::Lto::Full,
        }),
        codegen_units: settings.codegen_units.map(u32::from),
        second_pass: settings.second_pass,
        vtables: settings.vtables,
    }
}

/// The program, if BOLT is asked for and nothing could build that. Cargo's programs have names, not paths.
fn prebuilt(phases: &[Phase], settings: &Settings) -> Option<PathBuf> {
    let program = Path::new(settings.bin.as_deref().filter(|_| settings.build.is_none())?);
    let is_only_bolt =
        settings.no_pgo || phases.contains(&Phase::Bolt) && !phases.contains(&Phase::Use);
    let is_path = program.components().count() > 1 || !is_cargo_project(&settings.cargo_args);
    (is_only_bolt && is_path).then(|| program.to_owned())
}

fn is_cargo_project(arguments: &[String]) -> bool {
    let here = std::env::current_dir().unwrap_or_default();
    here.ancestors().any(|folder| folder.join("Cargo.toml").exists())
        || arguments.iter().any(|word| word.starts_with("--manifest-path"))
}

fn command(text: Option<&str>, message: &str, hint: &str) -> Result<String, Failure> {
    let text = text.filter(|text| !text.trim().is_empty());
    text.map(String::from).ok_or_else(|| Failure::new(message, hint))
}

fn build(settings: Settings) -> Result<Build, Failure> {
    let Settings { build, bin, clean, package, features, profile, cargo_args, .. } = settings;
    // A toolchain, as in `+nightly`, has to stay first.
    let mut arguments = cargo_args;
    arguments.extend(package.map(|name| format!("--package={name}")));
    arguments.extend(features.iter().map(|list| format!("--features={list}")));
    arguments.extend(profile.map(|name| format!("--profile={name}")));
    let Some(build) = build else {
        if clean.is_some() {
            return Err(Failure::new("--clean is only for --build", "leave it out for Cargo"));
        }
        if !is_cargo_project(&arguments) {
            let here = std::env::current_dir().unwrap_or_default();
            return Err(Failure::new(
                format!("{} is not in a Cargo project", here.display()),
                "for Make, CMake and the like, pass --build 'COMMAND' --bin PATH; for BOLT on a finished program, pass --no-pgo --bin PATH",
            ));
        }
        let arguments = arguments.into_iter().map(OsString::from).collect();
        return Ok(Build::Cargo { arguments, binary: bin });
    };
    if let Some(argument) = arguments.first() {
        let message = format!("{argument} is for Cargo, and --build names another command");
        return Err(Failure::new(
            message,
            "put the build's arguments inside the quotes of --build",
        ));
    }
    let program = bin.filter(|path| !path.is_empty()).ok_or_else(|| {
        Failure::new("--build needs --bin", "give it the path of the program that the build makes")
    })?;
    Ok(Build::Command { build, clean, program: program.into() })
}
