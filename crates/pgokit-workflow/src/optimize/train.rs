//! Runs the training command, and sees that every run of the program left its profile.

use std::path::PathBuf;
use std::process::Command;

use super::runner::{self, Runner};
use super::stage::{Kind, Stage};
use super::work::{self, MERGED, RAW, TRAINING};
use super::{Error, Optimizer};
use crate::instrumentation::Instrumentation;
use crate::treatment::Treatment;

/// The statuses of `timeout`, and of a program ended by SIGHUP, SIGINT, SIGKILL or SIGTERM.
const STOPPED: [u8; 5] = [124, 129, 130, 137, 143];

/// How many processes ran the program, by whether they wrote a profile.
#[derive(Default)]
struct Runs {
    written: usize,
    lost: usize,
}

impl Optimizer {
    /// Runs `command` on the instrumented program. If a process ends without writing its profile
    /// and `may_rebuild`, this starts again with counters that are kept in the file.
    /// Returns the folder of the profiles.
    pub fn train(&mut self, command: &str, may_rebuild: bool) -> Result<PathBuf, Error> {
        let stage = Stage::load(&self.work, Kind::Instrumented)?;
        let exact = Instrumentation { sampling: None, continuous: false };
        let instrumentation = stage.facts.instrumentation.unwrap_or(exact);
        let Runs { written, lost } = self.run_instrumented(command, &stage, instrumentation)?;

        let loss = format!(
            "{lost} of {} runs of the program ended without writing a profile, as happens on a \
             signal, abort or _exit",
            written + lost
        );
        let can_be_saved = lost > 0 && !instrumentation.continuous;
        if can_be_saved && may_rebuild {
            self.runner.note(format_args!(
                "{loss}; starting again with --continuous, which keeps the counts of such runs \
                 but records no call targets or sizes"
            ));
            self.instrument(Instrumentation { continuous: true, ..instrumentation })?;
            return self.train(command, false);
        }
        let remedy = match can_be_saved {
            true => "run `--phase instrument --continuous`, and train again",
            false => "see the program's messages above, and check the free space",
        };
        match (written, lost) {
            (0, 0) => return Err(never_ran(command, "the training run wrote no profile")),
            (0, _) => return Err(Error::new(loss, remedy)),
            (_, 0) => {}
            _ => self.runner.warn(format_args!("{loss}; {remedy}")),
        }
        // No later phase may take the earlier training's profile for this one's.
        work::remove_file(&self.work.path(MERGED))?;
        let raw = self.work.path(RAW);
        work::replace_folder(&self.work.path(TRAINING), &raw).map(|()| raw)
    }

    /// Whether the last training has yet to be merged.
    pub fn has_unmerged_training(&self) -> bool {
        self.work.path(RAW).exists() && !self.work.path(MERGED).exists()
    }

    fn run_instrumented(
        &mut self,
        text: &str,
        stage: &Stage,
        instrumentation: Instrumentation,
    ) -> Result<Runs, Error> {
        self.runner.step("training");
        stage.stand(&self.backup)?;
        let folder = self.work.empty_folder(TRAINING)?;
        let mut command = self.runner.workload(text, stage, &[])?;
        let treatment = Treatment::Instrument(instrumentation);
        let _session = self.project.resume(treatment, &self.work, &self.backup, &mut command)?;
        // The runtime makes a process's folder as it starts, and writes the file as it exits.
        let mode = if instrumentation.continuous { "%c" } else { "" };
        let pattern = format!("{}/%p/{mode}%m.profraw", self.runner.aliases.plain(&folder)?);
        let ran = run(&mut self.runner, command.env("LLVM_PROFILE_FILE", pattern), stage);

        let mut runs = Runs::default();
        for process in work::entries(&folder)? {
            let files = work::entries(&process)?;
            match files.iter().any(|file| file.metadata().is_ok_and(|it| it.len() > 0)) {
                true => runs.written += 1,
                false => runs.lost += 1,
            }
        }
        match ran {
            Err(mut error) if error.is_interrupt && runs.written > 0 => {
                let folder = folder.display();
                error.hint =
                    Some(format!("to go on with the profiles so far, pass --use {folder}"));
                Err(error)
            }
            other => other.map(|()| runs),
        }
    }
}

/// Runs a training command until every process of the program has ended.
pub(super) fn run(runner: &mut Runner, command: &mut Command, stage: &Stage) -> Result<(), Error> {
    let status = runner.run(command)?;
    runner.stop_stragglers(stage)?;
    let hint = match status {
        0 => return Ok(()),
        _ if STOPPED.contains(&status) => {
            runner.note(format_args!(
                "status {status} is taken as a deliberate stop of the training"
            ));
            return Ok(());
        }
        126 | 127 => "check the names in it; {bin} stands for the program",
        129.. => "a signal ended it; run it by hand on an ordinary build to find the crash",
        _ => "correct what it reports above, or end it with `|| true` if that status is expected",
    };
    Err(Error::new(format!("the training command failed with status {status}"), hint))
}

pub(super) fn never_ran(command: &str, message: &str) -> Error {
    let hint = match runner::names_program(command) {
        true => {
            "check that the command gets as far as running the program, and that it neither \
                 sets LLVM_PROFILE_FILE nor clears the environment"
        }
        false => "write {bin} in the command, where it is to run the program",
    };
    Error::new(message, hint)
}
