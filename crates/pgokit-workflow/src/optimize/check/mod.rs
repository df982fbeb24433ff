//! Runs the result before it is delivered.

mod compare;
mod output;

use std::fs::{self, File};
use std::process::Stdio;
use std::time::Duration;

pub(super) use self::compare::Reference;
use super::bench::failed;
use super::runner::has_trained;
use super::stage::{Kind, Stage};
use super::work;
use super::{Error, Optimizer};
use crate::build_mode::BuildMode;

/// Holds the seconds that the last training took.
const TRAINING_TIME: &str = "training-time.json";
const LOG: &str = "check.log";
/// How much longer than twice the training's time the same command may take on the result.
const SLACK: Duration = Duration::from_secs(10);

/// What is known of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checked {
    /// The benchmark succeeds, and prints what it does on the plain program.
    SameOutput,
    /// The same, apart from lines that vary between plain runs.
    SameSteadyLines,
    /// The benchmark succeeds, and all of its output varies between plain runs.
    SameStatus,
    /// The user's own check succeeds.
    PassesCheck,
    /// The training command succeeds.
    PassesTraining,
    /// The training command cannot be repeated on the plain program either.
    Unrepeatable,
}

impl Optimizer {
    /// Compares the optimised programs with the plain one, under the benchmark `command`.
    pub fn check_against_plain(&mut self, command: &str) -> Result<Checked, Error> {
        let stages = self.optimised_stages()?;
        self.runner.step("comparing the result with the plain program");
        let mut reference = self.reference(command)?;
        stages.iter().try_for_each(|stage| self.compare(&mut reference, stage))?;
        self.plain_time = Some(reference.time);
        Ok(reference.coverage())
    }

    /// Runs a command of the user's that must succeed on the program.
    pub fn check_with(&mut self, command: &str, kind: Kind) -> Result<Checked, Error> {
        let stage = Stage::load(&self.work, kind)?;
        self.runner.step(format_args!("checking the {} program", kind.adjective()));
        match self.attempt(command, &stage, None)? {
            Some(0) => Ok(Checked::PassesCheck),
            ending => Err(failed("check", kind, ending, &self.work.path(LOG))),
        }
    }

    /// Repeats the training command on the program, unless this work folder has seen no training.
    pub fn check_by_training(
        &mut self,
        command: &str,
        kind: Kind,
    ) -> Result<Option<Checked>, Error> {
        let Some(time) = work::load::<Duration>(&self.work.path(TRAINING_TIME))? else {
            return Ok(None);
        };
        let (stage, limit) = (Stage::load(&self.work, kind)?, Some(2 * time + SLACK));
        self.runner.step(format_args!(
            "checking the {} program with the training command",
            kind.adjective()
        ));
        let ending = self.attempt(command, &stage, limit)?;
        if ending.is_some_and(has_trained) {
            return Ok(Some(Checked::PassesTraining));
        }
        // The command may have used up its input, or may wait for someone to stop it.
        let (log, kept) = (self.work.path(LOG), self.work.path("failed-check.log"));
        fs::rename(log, &kept).map_err(Error::file(&kept))?;
        self.runner.note("that did not succeed, so it is tried on a plain program");
        let plain = match Stage::find(&self.work, Kind::Plain)? {
            Some(plain) => plain,
            None => self.build(Kind::Plain, &BuildMode::Plain)?,
        };
        if self.attempt(command, &plain, limit)? != ending {
            return Err(failed("training command", kind, ending, &kept));
        }
        self.runner.warn(
            "the training command cannot be repeated, even on a plain program, so the result is \
             not checked; give --check a command that can",
        );
        Ok(Some(Checked::Unrepeatable))
    }

    /// Notes how long a training took, which bounds the same command on the result.
    pub fn note_training_time(&self, time: Duration) -> Result<(), Error> {
        work::save(&self.work.path(TRAINING_TIME), &time)
    }

    /// The command's status, or `None` if it ran out of time.
    fn attempt(
        &mut self,
        text: &str,
        stage: &Stage,
        limit: Option<Duration>,
    ) -> Result<Option<u8>, Error> {
        stage.stand(&self.backup)?;
        let log = self.work.path(LOG);
        let file = File::create(&log).map_err(Error::file(&log))?;
        let mut command = self.runner.workload(text, stage, &[])?;
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone().map_err(Error::file(&log))?)
            .stderr(file);
        let ending = self.runner.run_within(&mut command, stage, limit)?;
        self.runner.stop_stragglers(stage)?;
        Ok(ending)
    }
}
