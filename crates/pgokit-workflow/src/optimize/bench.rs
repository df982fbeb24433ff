//! Times the programs against each other.
//!
//! A round runs each program once, and the order rotates. Ratios are taken within a round, so a
//! machine whose speed drifts affects both sides alike.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::Instant;

use super::project::Project;
use super::stage::{Kind, Stage};
use super::statistics::Interval;
use super::{Error, Optimizer, place, runner};

/// The wall times of one program.
pub struct Timings {
    /// Which program.
    pub kind: Kind,
    /// One for each round.
    pub seconds: Vec<f64>,
}

impl Timings {
    /// The geometric mean.
    pub fn time(&self) -> Interval {
        Interval::of(self.seconds.iter().copied())
    }

    /// How many times faster than `baseline` this is.
    pub fn speedup_over(&self, baseline: &Self) -> Interval {
        Interval::of(baseline.seconds.iter().zip(&self.seconds).map(|(old, new)| old / new))
    }
}

impl Optimizer {
    /// Warns of a benchmark that may time some other build of the program.
    pub fn check_bench(&self, command: &str) {
        if matches!(self.project, Project::Cargo(_)) && !runner::names_program(command) {
            self.runner.warn(
                "the benchmark command has no {bin}, so it times the programs only if it runs \
                 $PGOKIT_BIN",
            );
        }
    }

    /// Times `command` on the plain program and on each optimised one, in that order.
    pub fn bench(&mut self, command: &str, rounds: usize) -> Result<Vec<Timings>, Error> {
        let pgo = Stage::load(&self.work, Kind::Pgo)?;
        if Stage::find(&self.work, Kind::Plain)?.is_none() {
            self.build_plain()?;
        }
        let mut stages =
            vec![(Kind::Plain, Stage::load(&self.work, Kind::Plain)?), (Kind::Pgo, pgo)];
        stages.extend(Stage::find(&self.work, Kind::Bolt)?.map(|stage| (Kind::Bolt, stage)));

        self.runner.step(format_args!("timing {} programs, {rounds} runs each", stages.len()));
        let mut timings: Vec<_> =
            stages.iter().map(|&(kind, _)| Timings { kind, seconds: Vec::new() }).collect();
        // The first round only warms the caches.
        for round in 0..=rounds {
            for index in (0..stages.len()).map(|turn| (turn + round) % stages.len()) {
                let (kind, stage) = &stages[index];
                let seconds = self.time(command, *kind, stage)?;
                timings[index].seconds.extend((round > 0).then_some(seconds));
            }
        }
        Ok(timings)
    }

    fn time(&mut self, text: &str, kind: Kind, stage: &Stage) -> Result<f64, Error> {
        stage.stand(&self.backup)?;
        let stood = place::modified(&stage.facts.invoked);
        let log = self.work.path("bench.log");
        let mut command = self.runner.workload(text, stage, &[])?;
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(File::create(&log).map_err(Error::file(&log))?);

        let start = Instant::now();
        let status = self.runner.run(&mut command)?;
        let seconds = start.elapsed().as_secs_f64();

        self.runner.stop_stragglers(stage)?;
        if status != 0 {
            let messages = fs::read(&log).map_err(Error::file(&log))?;
            let messages = String::from_utf8_lossy(&messages);
            let last = messages.lines().last().map(|line| format!(": {line}")).unwrap_or_default();
            let program = kind.adjective();
            return Err(Error::new(
                format!("the benchmark failed on the {program} program with status {status}{last}"),
                format!("its messages are in {}; `--phase bench` repeats it alone", log.display()),
            ));
        }
        check_in_place(stage, stood, "benchmark")?;
        Ok(seconds)
    }
}

/// A command that builds the program again runs that build, and not the one that was stood.
pub(super) fn check_in_place(
    stage: &Stage,
    stood: Option<std::time::SystemTime>,
    what: &str,
) -> Result<(), Error> {
    if place::modified(&stage.facts.invoked) == stood {
        return Ok(());
    }
    Err(Error::new(
        format!("the {what} command replaced {}", stage.facts.invoked.display()),
        "give a command that runs the program without building it",
    ))
}
