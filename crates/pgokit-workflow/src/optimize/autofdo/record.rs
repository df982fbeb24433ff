//! Builds the program for perf, and runs the training under it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use pgokit_base::text::printable;

use super::consumer::Consumer;
use super::merge::id_of;
use super::namesakes::Linked;
use super::sources::Notes;
use super::{LINKS, NOTES, RECORDING};
use crate::autofdo::{Purpose, Sampled};
use crate::build_mode::BuildMode;
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::{Error, Optimizer, train, work};
use crate::toolchain;

/// Says whether the sampled build has unique names for local functions.
const HAS_UNIQUE_NAMES: &str = "sampled-names.json";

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
        self.build_with_names(false)?;
        // Probes do not depend on lines, but unique names depend on paths.
        let is_clang = matches!(Consumer::of(&self.project)?, Consumer::Clang);
        let needs_notes = !is_clang || self.separate_namesakes()?;
        // The sources may well be edited before a recording comes back.
        let mut notes = BTreeMap::new();
        for (binary, _) in if needs_notes { self.own_files()? } else { Vec::new() } {
            let taken = crate::logged(binary.path(), Notes::take(&binary, &|_| true));
            notes.extend(id_of(&binary).zip(taken.map(|(notes, _)| notes)));
        }
        work::save(&self.work.path(NOTES), &notes)?;
        // A later phase would otherwise have two programs to choose from.
        Stage::remove(&self.work, Kind::Instrumented)
    }

    fn build_with_names(&mut self, are_unique: bool) -> Result<(), Error> {
        Stage::remove(&self.work, Kind::Sampled)?;
        self.work.empty_folder(LINKS)?;
        work::save(&self.work.path(HAS_UNIQUE_NAMES), &are_unique)?;
        let build_mode = self.mode_for_perf()?;
        self.build(Kind::Sampled, &build_mode)?.save()
    }

    /// Builds again with unique names if local functions share one, and returns whether the result
    /// has those. Other programs keep their symbols.
    fn separate_namesakes(&mut self) -> Result<bool, Error> {
        let plain = self.linked()?;
        let Some(name) = plain.first_shared_name() else { return Ok(false) };
        let name = printable(name.as_bytes());
        self.runner.note(format_args!(
            "several functions are named {name}, so another build gives local ones unique names"
        ));
        match self.build_with_names(true) {
            Ok(()) if !self.linked()?.has_lost_any_of(&plain) => return Ok(true),
            Ok(()) | Err(Error::Failed(_)) => {}
            Err(other) => return Err(other),
        }
        self.runner.warn(format_args!(
            "the build needs the plain names, so the functions named {name} share their samples; \
             rename those"
        ));
        self.build_with_names(false).map(|()| false)
    }

    fn linked(&self) -> Result<Linked, Error> {
        let mut linked = Linked::default();
        self.own_files()?.iter().try_for_each(|(binary, _)| linked.add(binary.path()))?;
        Ok(linked)
    }

    /// Whether the program to train is one for perf.
    pub fn has_build_for_perf(&self) -> Result<bool, Error> {
        Ok(self.has(Kind::Sampled)? && !self.has(Kind::Instrumented)?)
    }

    fn mode_for_perf(&self) -> Result<BuildMode, Error> {
        let has_unique_names = work::load(&self.work.path(HAS_UNIQUE_NAMES))?.unwrap_or(false);
        let flags = Consumer::of(&self.project)?.flags_to_record(has_unique_names);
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
        self.work.remove_merged()?;
        work::remove_folder(&self.work.path(work::RAW))?;
        let recording = self.work.path(RECORDING);
        fs::rename(&unfinished, &recording).map_err(Error::file(&unfinished))?;
        Ok(recording)
    }
}
