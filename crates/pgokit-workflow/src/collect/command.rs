//! Collecting the profiles of one command, and of the processes that it leaves running.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, mem, thread};

use pgokit_base::output;
use pgokit_base::phase::Phase;
use walkdir::WalkDir;

use super::backup::Backup;
use super::error::{Error, at};
use super::folder::{DropFolder, NotTaken, STATE, sync_folder};
use super::sum::Instrumentation;
use super::{Event, Options, POLL, Report, scratch};
use crate::process::{Orphans, Supervisor};

/// The file name that gives each process and library a file of its own.
///
/// With `%p` alone, a program that starts would empty the finished file of an earlier one with the
/// same id, as is the rule in containers. A forked child keeps its parent's `%p`, but takes its place
/// in the pool from its own id. It needs one, since the runtime cannot add to a temporal profile.
/// The runtime has room for three digits.
pub const PATTERN: &str = "%p-%1000m.profraw";
const VARIABLE: &str = "LLVM_PROFILE_FILE";
/// A shorter wait for processes is not worth a message.
const QUIET_WAIT: Duration = Duration::from_secs(1);

/// Runs a command whose profiles are named by `pattern`, and replaces the output with their sum.
/// Processes that outlive it get `wait` to end. Returns its status, as a shell would report it.
///
/// This process becomes the parent of the command's orphans, and reaps any child that it has.
pub fn run(
    command: &mut Command,
    pattern: &str,
    wait: Duration,
    options: &Options,
    report: Report,
) -> Result<u8, Error> {
    options.check_output()?;
    let (mut supervisor, orphans) = (Supervisor::new().map_err(Error::Signals)?, Orphans::adopt());
    let (mut outer, root) = scratch::create(&options.output)?;
    let mut collector = Collector::open(&root, options, report)?;
    // From here on, not even a panic may delete the counts.
    outer.disable_cleanup(true);
    command.env(VARIABLE, root.join(pattern));
    let (status, outcome) = thread::scope(|scope| {
        let running = scope.spawn(|| orphans.run(&mut supervisor, command));
        let mut outcome = Ok(());
        while !running.is_finished() && outcome.is_ok() {
            outcome = collector.take_while_running();
            thread::sleep(POLL);
        }
        (running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), outcome)
    });
    let status = status.map_err(|cause| {
        outer.disable_cleanup(collector.backup.count > 0);
        Error::Run { program: command.get_program().into(), cause }
    })?;
    let outcome = outcome.and_then(|()| collector.finish(&mut supervisor, &orphans, wait));
    outcome.map(|()| status).inspect_err(|_| report(Event::Recoverable(&root)))
}

/// Does what [`run`] had left to do in its folder when it was killed, failed, or stopped waiting.
pub fn recover(
    root: &Path,
    wait: Duration,
    options: &Options,
    report: Report,
) -> Result<(), Error> {
    options.check_output()?;
    let root = &scratch::inner(&root.canonicalize().map_err(at(root))?);
    if !Backup::exists_in(root) {
        let mut entries = fs::read_dir(root).map_err(at(root))?.flatten();
        if !scratch::is_one(root) || entries.any(|entry| entry.file_name() != STATE) {
            return Err(Error::NothingToRecover(root.clone()));
        }
        report(Event::NothingToRecover);
        return Ok(());
    }
    let mut supervisor = Supervisor::new().map_err(Error::Signals)?;
    let collector = Collector::open(root, options, report)?;
    let outcome = collector.finish(&mut supervisor, &Orphans::adopt(), wait);
    outcome.inspect_err(|_| report(Event::Recoverable(root)))
}

/// The sum in memory always equals that of the backup. After an error neither is changed again.
struct Collector<'a> {
    root: PathBuf,
    options: &'a Options,
    report: Report<'a>,
    folder: DropFolder,
    backup: Backup,
    sum: Instrumentation<'a>,
    set_aside: usize,
    has_postponed: bool,
    has_failed_to_save: bool,
}

impl<'a> Collector<'a> {
    fn open(root: &Path, options: &'a Options, report: Report<'a>) -> Result<Self, Error> {
        let folder = DropFolder::open(root, &options.output)?;
        let (backup, saved) = Backup::open(root)?;
        let mut sum = Instrumentation::new(options);
        if let Some(rejection) = sum.add(&saved, report)?.into_iter().next() {
            return Err(Error::UnusableSaved(rejection));
        }
        Ok(Self {
            root: root.to_owned(),
            options,
            report,
            folder,
            backup,
            sum,
            set_aside: 0,
            has_postponed: false,
            has_failed_to_save: false,
        })
    }

    /// Adds every file that is complete, and gives the others.
    fn take(&mut self, assume_complete: bool) -> Result<Vec<(PathBuf, NotTaken)>, Error> {
        // If this fails, the next step says why.
        scratch::restore(&self.root);
        loop {
            let batch = self.folder.take(assume_complete, &HashSet::new())?;
            let rejections = self.sum.add(&batch.files, self.report)?;
            let bad: HashSet<_> = rejections.iter().map(|it| &it.path).collect();
            let mut good = batch.files.iter().filter(|path| !bad.contains(path));
            good.try_for_each(|path| self.backup.keep(path))?;
            for rejection in rejections {
                rejection.set_aside(self.options, self.report)?;
                self.set_aside += 1;
            }
            if !batch.has_more {
                return Ok(batch.left);
            }
            self.save_if_due();
        }
    }

    fn take_while_running(&mut self) -> Result<(), Error> {
        let left = self.take(false)?;
        if let Some((path, reason)) = left.iter().find(|(_, it)| matches!(it, NotTaken::Unknown(_)))
            && !mem::replace(&mut self.has_postponed, true)
        {
            (self.report)(Event::Postponed { path, reason });
        }
        self.save_if_due();
        Ok(())
    }

    /// A failure only means that the files stay until a later attempt.
    fn save_if_due(&mut self) {
        if self.backup.is_due()
            && let Err(error) = self.save()
            && !mem::replace(&mut self.has_failed_to_save, true)
        {
            (self.report)(Event::NotSaved(&error));
        }
    }

    fn save(&mut self) -> Result<(), Error> {
        let _phase = Phase::start(format_args!("saving the sum of {} files", self.backup.count));
        self.backup.save(|out| {
            // No file that the sum counts may be back under its old name after a power failure.
            self.folder.sync();
            self.sum.write_snapshot(out)
        })
    }

    /// Waits for the last writers, writes the output, and removes what is no longer needed.
    fn finish(
        mut self,
        supervisor: &mut Supervisor,
        orphans: &Orphans,
        wait: Duration,
    ) -> Result<(), Error> {
        let setting =
            [VARIABLE.as_bytes(), b"=", self.root.as_os_str().as_encoded_bytes()].concat();
        let (start, interrupts, mut has_said) = (Instant::now(), supervisor.interrupts(), false);
        let waiting = Phase::start("waiting for the last profiles");
        let (running, left) = loop {
            let running = orphans.running(&setting);
            let left = self.take(running.is_empty())?;
            let is_over =
                running.is_empty() && !left.iter().any(|(_, it)| matches!(it, NotTaken::Open));
            if is_over || start.elapsed() >= wait || supervisor.interrupts() > interrupts {
                break (running, left);
            }
            let is_long = start.elapsed() >= QUIET_WAIT && !running.is_empty();
            if is_long && !mem::replace(&mut has_said, true) {
                (self.report)(Event::WaitingFor(&running));
            }
            self.save_if_due();
            thread::sleep(POLL);
        };
        drop(waiting);
        let has_strays = self.report_unmerged(&left);
        if !running.is_empty() {
            (self.report)(Event::StillRunning(&running));
        }
        let may_come = |reason: &_| !matches!(reason, NotTaken::Empty | NotTaken::NotAFile);
        let is_complete = running.is_empty() && !left.iter().any(|(_, reason)| may_come(reason));
        // The command may have deleted a part of the backup, along with other temporary files.
        if !self.backup.is_whole() {
            let _ = self.save();
        }

        let Self { root, options, report, folder: _lock, backup, sum, set_aside, .. } = self;
        if backup.count > 0 {
            let _phase = Phase::start("writing the output");
            let written = output::write(&options.output, |out| sum.write(out, report));
            written.map_err(at(&options.output))?;
        }
        report(Event::Finished { counted: backup.count, set_aside });
        if !is_complete {
            report(Event::Recoverable(&root));
            return Ok(());
        }
        output::destination(&options.output).as_deref().and_then(Path::parent).map(sync_folder);
        backup.discard()?;
        // What cannot be removed holds no counts.
        match has_strays {
            true => drop(fs::remove_dir_all(root.join(STATE))),
            false => scratch::remove(&root),
        }
        Ok(())
    }

    /// Names the files that remain, and says whether any has content.
    fn report_unmerged(&mut self, left: &[(PathBuf, NotTaken)]) -> bool {
        for (path, reason) in left {
            (self.report)(Event::NotMerged { path, reason: Some(reason) });
        }
        // A script may have made a name of its own from ours.
        let entries =
            WalkDir::new(&self.root).into_iter().filter_entry(|it| it.file_name() != STATE);
        let has_content =
            |it: &walkdir::DirEntry| it.metadata().is_ok_and(|it| !it.is_dir() && it.len() > 0);
        let files = Vec::from_iter(entries.flatten().filter(has_content));
        for file in files.iter().filter(|file| left.iter().all(|(path, _)| path != file.path())) {
            (self.report)(Event::NotMerged { path: file.path(), reason: None });
        }
        !files.is_empty()
    }
}
