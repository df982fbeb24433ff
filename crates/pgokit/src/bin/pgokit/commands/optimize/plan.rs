//! Which phases a command line asks for, and whether it has all that they need.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ValueEnum;
use pgokit_stale::Percent;
use pgokit_workflow::instrumentation::Instrumentation;
use pgokit_workflow::optimize::{Bolt, BoltSource, Build};
use pgokit_workflow::toolchain;

use super::settings::Settings;
use crate::flags::instrumentation::Mode;
use crate::output::diagnostics::Failure;

const BENCH_RUNS: u16 = 10;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Phase {
    /// Build the program with counters
    Instrument,
    /// Run the training command on that program
    Train,
    /// Merge the profiles
    Merge,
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
    pub(super) train: Option<String>,
    /// No paths stand for the profiles of the training.
    pub(super) merge: Option<Vec<PathBuf>>,
    pub(super) apply: bool,
    /// Whether to link for BOLT, which may come in a later run.
    pub(super) for_bolt: bool,
    /// Whether to build a plain program from the same sources, likewise.
    pub(super) for_bench: bool,
    pub(super) min_match: Option<Percent>,
    pub(super) bolt: Option<Bolt>,
    pub(super) bench: Option<(String, usize)>,
    pub(super) output: Option<PathBuf>,
    pub(super) work_dir: Option<PathBuf>,
}

impl Plan {
    /// No `phases` stand for all that the settings allow.
    pub(super) fn new(
        phases: &[Phase],
        flags: Settings,
        file: Settings,
    ) -> Result<(Self, Build), Failure> {
        let (has_output_flag, has_train_flag) = (flags.output.is_some(), flags.train.is_some());
        let settings = flags.or(file);
        let has_profiles = !settings.profiles.is_empty();
        let wants_bolt = settings.bolt || !settings.no_bolt && !settings.bolt_profile.is_empty();
        let runs = |phase| match phase {
            _ if !phases.is_empty() => phases.contains(&phase),
            Phase::Instrument | Phase::Train => !has_profiles,
            Phase::Merge | Phase::Use => true,
            Phase::Bolt => wants_bolt,
            Phase::Bench => settings.bench.is_some(),
        };
        let trains_for_bolt = runs(Phase::Bolt) && settings.bolt_profile.is_empty();
        if has_profiles && (runs(Phase::Train) || has_train_flag && !trains_for_bolt) {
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

        let makes_final = runs(Phase::Use) || runs(Phase::Bolt);
        let makes_something =
            makes_final || runs(Phase::Merge) || runs(Phase::Instrument) && !runs(Phase::Train);
        if has_output_flag && !makes_something && !runs(Phase::Bench) {
            let hint = "add the merge phase, and -o receives the merged profile";
            return Err(Failure::new("the train phase has no one result for -o", hint));
        }
        let merges = runs(Phase::Merge) || runs(Phase::Use) && has_profiles;
        let plan = Self {
            instrument: runs(Phase::Instrument)
                .then(|| settings.sampling.unwrap_or(Mode::Off).with_defaults(settings.continuous))
                .transpose()?,
            train: runs(Phase::Train).then(train).transpose()?,
            merge: merges.then(|| settings.profiles.clone()),
            apply: runs(Phase::Use),
            for_bolt: wants_bolt || runs(Phase::Bolt),
            for_bench: settings.bench.is_some(),
            min_match: settings.min_match,
            bench: runs(Phase::Bench).then(bench).transpose()?,
            bolt: runs(Phase::Bolt).then(bolt).transpose()?,
            // The file's output is for the finished program, and must never get an instrumented one.
            output: settings.output.clone().filter(|_| has_output_flag || makes_final),
            work_dir: settings.work_dir.clone(),
        };
        if plan.output.is_some() && !makes_something {
            return Err(Failure::new("the bench phase makes nothing for -o", "leave -o out"));
        }
        Ok((plan, build(settings)?))
    }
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
        let here = std::env::current_dir().unwrap_or_default();
        if !here.ancestors().any(|folder| folder.join("Cargo.toml").exists())
            && !arguments.iter().any(|word| word.starts_with("--manifest-path"))
        {
            return Err(Failure::new(
                format!("{} is not in a Cargo project", here.display()),
                "for Make, CMake and the like, pass --build 'COMMAND' --bin PATH",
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
