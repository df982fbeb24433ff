//! Times the programs against each other.
//!
//! A round runs each program once, and the order rotates. Ratios are taken within a round, so a
//! machine whose speed drifts affects both sides alike.

use std::fs::{self, File, FileTimes};
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant, UNIX_EPOCH};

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
        Interval::of_ratios(&baseline.seconds, &self.seconds)
    }

    /// The first of `earlier` that is faster than this beyond noise.
    pub fn slower_than<'a>(&self, earlier: &'a [Self]) -> Option<&'a Self> {
        earlier.iter().find(|it| self.speedup_over(it).high < 1.0)
    }
}

/// The user's command.
pub(super) struct Benchmark {
    command: String,
    /// The time after which a program counts as hung.
    limit: Option<Duration>,
}

impl Benchmark {
    pub(super) fn new(command: &str) -> Self {
        Self { command: command.into(), limit: None }
    }

    /// Sets the limit, from the time that the plain program takes.
    pub(super) fn expect(&mut self, plain: Duration) {
        self.limit = Some(10 * plain + Duration::from_secs(15));
    }
}

impl Optimizer {
    /// Times `command` on the plain program and on each optimised one, in that order.
    ///
    /// One in 40 intervals shows a loss that is not there. So if any shows one, all the programs are
    /// timed again, and those times are the result.
    pub fn bench(&mut self, command: &str, rounds: usize) -> Result<Vec<Timings>, Error> {
        let timings = self.time_stages(command, rounds)?;
        if (1..timings.len()).all(|it| timings[it].slower_than(&timings[..it]).is_none()) {
            return Ok(timings);
        }
        self.runner.note("a program seems slower than an earlier one, so they are timed again");
        self.time_stages(command, rounds)
    }

    pub(super) fn time_stages(
        &mut self,
        command: &str,
        rounds: usize,
    ) -> Result<Vec<Timings>, Error> {
        let mut stages = self.optimised_stages()?;
        stages.insert(0, Stage::load(&self.work, Kind::Plain)?);
        let mut benchmark = Benchmark::new(command);
        self.plain_time.into_iter().for_each(|time| benchmark.expect(time));

        self.runner.step(format_args!("timing {} programs, {rounds} runs each", stages.len()));
        let mut timings: Vec<_> =
            stages.iter().map(|stage| Timings { kind: stage.kind, seconds: Vec::new() }).collect();
        // The comparison of their outputs has warmed the caches.
        for round in 0..rounds {
            for index in (0..stages.len()).map(|turn| (turn + round) % stages.len()) {
                timings[index].seconds.push(self.time(&benchmark, &stages[index])?);
            }
        }
        Ok(timings)
    }

    /// Those in the work folder, in the order in which they were made.
    pub(super) fn optimised_stages(&self) -> Result<Vec<Stage>, Error> {
        if self.course.skips_pgo {
            return Ok(vec![Stage::load(&self.work, Kind::BoltAlone)?]);
        }
        let later = [Kind::Bolt, Kind::Tuned].map(|kind| Stage::find(&self.work, kind).transpose());
        [Stage::load(&self.work, Kind::Pgo)]
            .into_iter()
            .chain(later.into_iter().flatten())
            .collect()
    }

    /// The seconds of one run.
    pub(super) fn time(&mut self, benchmark: &Benchmark, stage: &Stage) -> Result<f64, Error> {
        let log = self.work.path("bench.log");
        Ok(self.run_benchmark(benchmark, stage, Stdio::null(), &log)?.as_secs_f64())
    }

    /// Runs it once, which must succeed and must use the program. `log` gets its standard error.
    pub(super) fn run_benchmark(
        &mut self,
        benchmark: &Benchmark,
        stage: &Stage,
        output: Stdio,
        log: &Path,
    ) -> Result<Duration, Error> {
        let text = &benchmark.command;
        stage.stand(&self.backup)?;
        let stood = place::modified(&stage.facts.invoked);
        let watch = Watch::start(&stage.facts.places[0]);
        let mut command = self.runner.workload(text, stage, &[])?;
        command.stdin(Stdio::null()).stdout(output);
        command.stderr(File::create(log).map_err(Error::file(log))?);

        let start = Instant::now();
        let status = self.runner.run_within(&mut command, stage, benchmark.limit)?;
        let time = start.elapsed();

        self.runner.stop_stragglers(stage)?;
        if status != Some(0) {
            return Err(failed("benchmark", stage.kind, status, log));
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
        Ok(time)
    }
}

/// The error for a command that ended with this status on a program, or not at all.
pub(super) fn failed(what: &str, kind: Kind, status: Option<u8>, log: &Path) -> Error {
    let (program, last) = (kind.adjective(), runner::last_line(log));
    let message = match status {
        Some(status) => {
            format!("the {what} failed on the {program} program with status {status}{last}")
        }
        None => format!("the {what} did not end on the {program} program"),
    };
    let hint = match kind {
        Kind::Plain => "`--phase bench` repeats it alone",
        _ => "if a plain build passes, the usual cause is undefined behaviour in the source",
    };
    Error::new(message, format!("its messages are in {}; {hint}", log.display()))
}

/// Tells by its access time whether a program has been run or copied.
pub(super) struct Watch<'a>(&'a Path);

impl<'a> Watch<'a> {
    pub(super) fn start(path: &'a Path) -> Self {
        // If this fails, the program counts as used.
        let _ =
            File::open(path).and_then(|it| it.set_times(FileTimes::new().set_accessed(UNIX_EPOCH)));
        Self(path)
    }

    /// `None` if the file system keeps no access times.
    pub(super) fn was_used(&self) -> Option<bool> {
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
