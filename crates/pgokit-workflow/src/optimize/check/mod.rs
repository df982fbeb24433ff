//! Runs the result before it is delivered.

mod compare;
mod output;

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(super) use self::compare::Reference;
use super::bench::{Watch, failed};
use super::project::Project;
use super::runner::has_trained;
use super::stage::{Kind, Stage};
use super::{Error, Optimizer, place, work};
use crate::build_mode::BuildMode;

/// Holds the last [`Training`].
const TRAINING: &str = "last-training.json";
const LOG: &str = "check.log";
/// How much longer than twice the training's time the same command may take on the result.
const SLACK: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Training {
    time: Duration,
    was_stopped: bool,
}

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
    /// The command succeeds, but has not run the result.
    Missed,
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
        self.runner.step(format_args!("checking the {} program", kind.adjective()));
        self.check_stage(command, &Stage::load(&self.work, kind)?)
    }

    pub(super) fn check_stage(&mut self, command: &str, stage: &Stage) -> Result<Checked, Error> {
        match self.attempt(command, stage, &[], None)? {
            (Some(0), true) => Ok(Checked::PassesCheck),
            (Some(0), false) => Ok(self.missed("check")),
            (ending, _) => Err(failed("check", stage.kind, ending, &self.work.path(LOG))),
        }
    }

    /// Repeats the training command on the program, unless this work folder has seen no training.
    pub fn check_by_training(
        &mut self,
        command: &str,
        kind: Kind,
    ) -> Result<Option<Checked>, Error> {
        let Some(Training { was_stopped, .. }) = work::load(&self.work.path(TRAINING))? else {
            return Ok(None);
        };
        let (stage, limit) = (Stage::load(&self.work, kind)?, self.time_limit()?);
        self.runner.step(format_args!(
            "checking the {} program with the training command",
            kind.adjective()
        ));
        let (ending, has_run) = self.attempt(command, &stage, &[], limit)?;
        // If the training ended by itself, `timeout` or a signal has now ended a hang.
        if ending.is_some_and(|status| status == 0 || was_stopped && has_trained(status)) {
            return Ok(Some(match has_run {
                true => Checked::PassesTraining,
                false => self.missed("training command"),
            }));
        }
        // The command may have used up its input, or may wait for someone to stop it.
        let (log, kept) = (self.work.path(LOG), self.work.path("failed-check.log"));
        fs::rename(log, &kept).map_err(Error::file(&kept))?;
        self.runner.note("that did not succeed, so it is tried on a plain program");
        let (plain_ending, _) = match Stage::find(&self.work, Kind::Plain)? {
            Some(plain) => self.attempt(command, &plain, &[], limit)?,
            None => {
                self.with_plain_build(|this, plain| this.attempt(command, plain, &[], limit))?
            }
        };
        if plain_ending != ending {
            return Err(failed("training command", kind, ending, &kept));
        }
        self.runner.warn(
            "the training command cannot be repeated, even on a plain program, so the result is \
             not checked; give --check a command that can",
        );
        Ok(Some(Checked::Unrepeatable))
    }

    /// The objects and static libraries in the user's tree are the result's again afterwards.
    fn with_plain_build<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &Stage) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let last = self.last_build.clone().filter(|_| matches!(self.project, Project::Command(_)));
        let plain = self.build(Kind::Plain, &BuildMode::Plain)?;
        let outcome = work(self, &plain)?;
        if let Some((kind, build_mode)) = last {
            self.build(kind, &build_mode)?;
        }
        Ok(outcome)
    }

    fn missed(&self, what: &str) -> Checked {
        self.runner.warn(format_args!(
            "the {what} did not run the result, or built it again, so it has checked nothing; \
             give --check a command that runs {{bin}} as it is"
        ));
        Checked::Missed
    }

    /// Notes how long a training took, and whether it ended by a deliberate stop.
    pub(super) fn note_training(&self, time: Duration, was_stopped: bool) -> Result<(), Error> {
        work::save(&self.work.path(TRAINING), &Training { time, was_stopped })
    }

    /// How long the training command may take on the result, if this work folder has seen a training.
    pub(super) fn time_limit(&self) -> Result<Option<Duration>, Error> {
        Ok(work::load::<Training>(&self.work.path(TRAINING))?.map(|it| 2 * it.time + SLACK))
    }

    /// The command's status, or `None` if it ran out of time, and whether it used a file of the stage.
    pub(super) fn attempt(
        &mut self,
        text: &str,
        stage: &Stage,
        launcher: &[OsString],
        limit: Option<Duration>,
    ) -> Result<(Option<u8>, bool), Error> {
        // A command that builds may write over the files, as `cp` and `strip` do.
        stage.settle(&self.backup)?;
        let places = stage.facts.places.iter();
        let watched = Vec::from_iter(places.map(|it| (it, place::modified(it), Watch::start(it))));
        let log = self.work.path(LOG);
        let file = File::create(&log).map_err(Error::file(&log))?;
        let mut command = self.runner.workload(text, stage, launcher)?;
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone().map_err(Error::file(&log))?)
            .stderr(file);
        let ending = self.runner.run_within(&mut command, stage, limit)?;
        self.runner.stop_stragglers(stage)?;
        let has_run = watched.iter().any(|(place, modified, watch)| {
            place::modified(place) == *modified && watch.was_used() != Some(false)
        });
        Ok((ending, has_run))
    }
}
