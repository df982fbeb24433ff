//! Times the programs against each other.
//!
//! A round runs each program once, and the order rotates. Ratios are taken within a round, so a
//! machine whose speed drifts affects both sides alike.

use std::fs::{self, File, FileTimes};
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::time::{Instant, UNIX_EPOCH};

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
    /// Times `command` on the plain program and on each optimised one, in that order.
    pub fn bench(&mut self, command: &str, rounds: usize) -> Result<Vec<Timings>, Error> {
        let pgo = Stage::load(&self.work, Kind::Pgo)?;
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
        let watch = Watch::start(stage);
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
        let program = stage.facts.invoked.display();
        match watch.was_used() {
            Some(false) => {
                let hint = "write {bin} in the command, where it is to run the program";
                return Err(Error::new(format!("the benchmark did not run {program}"), hint));
            }
            None if !runner::names_program(text) => self.runner.warn(format_args!(
                "the benchmark has no {{bin}}, so the times are right only if it runs {program}"
            )),
            _ => {}
        }
        Ok(seconds)
    }
}

/// Tells by its access time whether a program has been run or copied.
struct Watch<'a>(&'a Path);

impl<'a> Watch<'a> {
    fn start(stage: &'a Stage) -> Self {
        let path = &stage.facts.places[0];
        // If this fails, the program counts as used.
        let _ =
            File::open(path).and_then(|it| it.set_times(FileTimes::new().set_accessed(UNIX_EPOCH)));
        Self(path)
    }

    /// `None` if the file system keeps no access times.
    fn was_used(&self) -> Option<bool> {
        let is_touched =
            || !fs::metadata(self.0).and_then(|it| it.accessed()).is_ok_and(|it| it == UNIX_EPOCH);
        if is_touched() {
            return Some(true);
        }
        File::open(self.0).and_then(|mut file| file.read(&mut [0])).ok()?;
        is_touched().then_some(false)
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
