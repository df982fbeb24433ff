//! `pgokit collect -- COMMAND`: one sum, in memory, for as long as the command runs.

use std::collections::HashSet;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use pgokit_workflow::child::Supervisor;
use pgokit_workflow::collect::{DropFolder, Obstacle};
use walkdir::WalkDir;

use super::sum::{Instrumentation, Settings};
use super::{Args, profiles, set_aside};
use crate::diagnostics::{self, Failure};
use crate::files;

/// Each process and library gets a file. With `%p` alone, a program that starts would empty the
/// finished file of an earlier one with the same id, as is the rule in containers.
pub(super) const PATTERN: &str = "%p-%m.profraw";
const POLL: Duration = Duration::from_millis(20);
/// How long a program that outlives the command has to let go of its file.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn run(args: &Args, settings: &Settings) -> Result<ExitCode, Failure> {
    let scratch = scratch_folder()?;
    let mut rejected = args.output.clone().into_os_string();
    rejected.push(".rejected");
    let mut collector = Collector {
        root: scratch.path(),
        folder: DropFolder::open(scratch.path(), &args.output)?,
        sum: Instrumentation::new(settings),
        rejected: args.rejected.clone().unwrap_or(rejected.into()),
        counted: 0,
        bad: 0,
        has_warned: false,
    };
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).env("LLVM_PROFILE_FILE", scratch.path().join(&args.pattern));

    let mut supervisor = Supervisor::new().map_err(Failure::complete)?;
    let (status, mut outcome) = thread::scope(|scope| {
        let running = scope.spawn(|| supervisor.run(&mut command));
        let mut outcome = Ok(());
        while !running.is_finished() && outcome.is_ok() {
            outcome = collector.fold(false).map(drop);
            thread::sleep(POLL);
        }
        (running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), outcome)
    });
    let status = status.map_err(|error| {
        let message = format!("cannot run {}: {error}", args.command[0].display());
        Failure::new(message, "check the name, and give each word of the command by itself")
    })?;
    let mut is_emptied = false;
    if outcome.is_ok() {
        outcome = collector.drain().map(|emptied| is_emptied = emptied);
    }

    let Collector { sum, counted, bad, .. } = collector;
    let content = if counted > 0 { sum.finish()? } else { Vec::new() };
    let write = |path: &Path| files::write(path, |out| out.write_all(&content));
    if let Err(failure) =
        outcome.and_then(|()| if counted > 0 { write(&args.output) } else { Ok(()) })
    {
        let kept = scratch.keep();
        if counted == 0 || write(&kept.join("collected.profdata")).is_ok() {
            diagnostics::note(format_args!(
                "what was collected is in {}, to merge",
                kept.display()
            ));
        } else {
            diagnostics::warning(format_args!(
                "the sum of {} is lost, since it cannot be written to {} either",
                profiles(counted),
                kept.display()
            ));
        }
        return Err(failure);
    }
    if !is_emptied {
        drop(scratch.keep());
    }
    let output = args.output.display();
    match (counted, bad) {
        (0, _) => {
            diagnostics::warning(format_args!(
                "no profile was collected, so {output} was not written"
            ));
            diagnostics::note(
                "the programs must be instrumented, keep LLVM_PROFILE_FILE, and exit normally; with %c \
                 they must be built for continuous mode",
            );
        }
        (_, 0) => diagnostics::step(format_args!("merged {} into {output}", profiles(counted))),
        _ => diagnostics::warning(format_args!(
            "merged {} into {output}, and set aside {bad}",
            profiles(counted)
        )),
    }
    Ok(status.into())
}

/// Its path is absolute, since programs change their folder.
fn scratch_folder() -> Result<tempfile::TempDir, Failure> {
    let parent = env::temp_dir();
    let failure = |cause: &dyn std::fmt::Display| {
        Failure::new(format_args!("{}: {cause}", parent.display()), "set TMPDIR to another folder")
    };
    let absolute = path::absolute(&parent).map_err(|error| failure(&error))?;
    if absolute.as_os_str().as_encoded_bytes().contains(&b'%') {
        return Err(failure(&"LLVM_PROFILE_FILE cannot name a folder with '%' in its path"));
    }
    tempfile::Builder::new()
        .prefix("pgokit-collect-")
        .tempdir_in(absolute)
        .map_err(|error| failure(&error))
}

struct Collector<'a> {
    root: &'a Path,
    folder: DropFolder,
    sum: Instrumentation<'a>,
    rejected: PathBuf,
    counted: usize,
    bad: usize,
    has_warned: bool,
}

impl Collector<'_> {
    /// Adds and deletes every file that is complete, and gives the others.
    fn fold(&mut self, has_ended: bool) -> Result<Vec<(PathBuf, Obstacle)>, Failure> {
        // A test may clear out temporary files. If this fails, the next step says why.
        let _ = fs::create_dir_all(self.root);
        loop {
            let batch = self.folder.take(has_ended, &HashSet::new())?;
            if !batch.files.is_empty() {
                let rejections = self.sum.add(&batch.files)?;
                self.counted += batch.files.len() - rejections.len();
                self.bad += rejections.len();
                let aside = rejections.iter().try_for_each(|it| set_aside(it, &self.rejected));
                // What has been counted must go in any case, or a later merge would count it again.
                self.folder.discard()?;
                aside?;
            }
            let is_unknown = |(_, obstacle): &&(_, _)| matches!(obstacle, Obstacle::Unknown(_));
            if let Some((path, obstacle)) = batch.left.iter().find(is_unknown)
                && !std::mem::replace(&mut self.has_warned, true)
            {
                let path = path.display();
                diagnostics::warning(format_args!(
                    "{path}: {obstacle}; such files wait for the command to end"
                ));
            }
            if !batch.has_more {
                return Ok(batch.left);
            }
        }
    }

    /// Takes the last files, and says whether nothing of value is left.
    fn drain(&mut self) -> Result<bool, Failure> {
        let start = Instant::now();
        let mut left = self.fold(true)?;
        while left.iter().any(|(_, it)| matches!(it, Obstacle::Held)) && start.elapsed() < PATIENCE
        {
            thread::sleep(POLL);
            left = self.fold(true)?;
        }
        for (path, obstacle) in &left {
            diagnostics::warning(format_args!("{}: not merged, since {obstacle}", path.display()));
        }
        // A script may have made a name of its own from ours.
        let entries = WalkDir::new(self.root).into_iter().flatten();
        let mut is_emptied = true;
        for entry in entries.filter(|it| it.metadata().is_ok_and(|it| !it.is_dir() && it.len() > 0))
        {
            is_emptied = false;
            if left.iter().all(|(path, _)| path != entry.path()) {
                let path = entry.path().display();
                diagnostics::warning(format_args!("{path}: not merged, for its name or folder"));
            }
        }
        Ok(is_emptied)
    }
}
