//! Builds the program for perf, and runs the training under it.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use super::consumer::Consumer;
use super::{LINKS, RECORDING};
use crate::autofdo::{Purpose, Sampled};
use crate::build_mode::BuildMode;
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::{Error, Optimizer, train, work};
use crate::toolchain;

/// The flags of `perf record`, and what they sample.
fn sampling() -> Result<([&'static str; 4], &'static str), Error> {
    let branches = toolchain::branch_sampling().map(|flags| (flags, "branch stacks"));
    let timer = || {
        toolchain::Bolt::address_sampling()
            .map(|flags| (flags, "a timer, for lack of branch stacks"))
    };
    branches.or_else(timer).ok_or_else(|| {
        Error::new(
            "`perf record` does not work here",
            "install perf, and set the sysctl kernel.perf_event_paranoid to 2 or less; or record \
             elsewhere, and pass the recording to --use",
        )
    })
}

impl Optimizer {
    /// Refuses a machine on which perf cannot record, before any time is spent.
    pub fn check_perf(&self) -> Result<(), Error> {
        sampling().map(drop)
    }

    /// Builds the program as usual, but with what is needed to place its samples in the source.
    pub fn build_for_perf(&mut self) -> Result<(), Error> {
        Stage::remove(&self.work, Kind::Sampled)?;
        self.work.empty_folder(LINKS)?;
        let build_mode = self.mode_for_perf()?;
        let stage = self.build(Kind::Sampled, &build_mode)?;
        // A later phase would otherwise have two programs to choose from.
        Stage::remove(&self.work, Kind::Instrumented)?;
        stage.save()
    }

    /// Whether the program to train is one for perf.
    pub fn has_build_for_perf(&self) -> Result<bool, Error> {
        Ok(self.has(Kind::Sampled)? && !self.has(Kind::Instrumented)?)
    }

    fn mode_for_perf(&self) -> Result<BuildMode, Error> {
        let flags = Consumer::of(&self.project)?.flags_to_record();
        let purpose = Purpose::Record { links: self.work.path(LINKS) };
        Ok(BuildMode::Sample(Sampled { flags, purpose }))
    }

    /// Runs `command` on that program under perf, and returns the recording.
    pub fn train_under_perf(&mut self, command: &str) -> Result<PathBuf, Error> {
        let (stage, (flags, what)) = (Stage::load(&self.work, Kind::Sampled)?, sampling()?);
        let unfinished = self.work.empty_folder(work::TRAINING)?.join(RECORDING);
        let words = ["perf", "record", "--no-buildid-cache"].into_iter().chain(flags).chain(["-o"]);
        let launcher = words.map(OsString::from).chain([unfinished.clone().into(), "--".into()]);

        self.runner.step(format_args!("training under perf, with {what}"));
        stage.stand(&self.backup)?;
        let mut perf = self.runner.workload(command, &stage, &Vec::from_iter(launcher))?;
        let build_mode = self.mode_for_perf()?;
        let _session = self.project.resume(build_mode, &self.work, &self.backup, &mut perf)?;
        train::run(self, &mut perf, &stage).map_err(|error| match error {
            Error::Interrupted(_) if unfinished.exists() => {
                let hint = "to go on with the samples so far, pass --use";
                Error::Interrupted(Some(format!("{hint} {}", unfinished.display())))
            }
            other => other,
        })?;

        // No later phase may take an earlier training's profile for this one's.
        self.forget_samples(true)?;
        self.forget_counters()?;
        work::remove_folder(&self.work.path(work::RAW))?;
        let recording = self.work.path(RECORDING);
        fs::rename(&unfinished, &recording).map_err(Error::file(&unfinished))?;
        Ok(recording)
    }
}
