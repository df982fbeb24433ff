//! `pgokit collect --watch`. Nothing is kept in memory between checkpoints: each adds the files that
//! have arrived to the output, so a kill can lose nothing but work.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::mem::{self, Discriminant};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use pgokit_base::output;
use pgokit_workflow::child::Supervisor;
use pgokit_workflow::collect::{Digest, DropFolder, Obstacle};

use super::sum::{self, Checkpoint, Settings};
use super::{Args, profiles, set_aside};
use crate::diagnostics::{self, Failure};

/// A writer may close a file and open it again for more. So one that is bad stays until it has not
/// changed for this long.
const GRACE: Duration = Duration::from_secs(5);
/// How soon a request to stop is noticed.
const NAP: Duration = Duration::from_millis(20);

pub(super) fn run(root: &Path, args: &Args, settings: &Settings) -> Result<(), Failure> {
    let supervisor = Supervisor::new().map_err(Failure::complete)?;
    let rejected = args.rejected.clone().unwrap_or_else(|| root.join("rejected"));
    if rejected.canonicalize().is_ok_and(|it| root.canonicalize().is_ok_and(|root| root == it)) {
        let message = format!("{}: bad files would be set aside where they are", root.display());
        return Err(Failure::new(message, "give --rejected another folder"));
    }
    let folder = DropFolder::open(root, &args.output)?;
    folder.recover(&args.output)?;
    let mut watcher = Watcher {
        folder,
        args,
        settings,
        rejected,
        supervisor,
        mentioned: HashSet::new(),
        returned: HashSet::new(),
        has_added: false,
    };
    // An output that is no profile shows now, and not when the first file comes.
    sum::checkpoint(watcher.earlier(), &[], settings)?;
    loop {
        let is_last = args.once || watcher.supervisor.interrupts() > 0;
        watcher.returned.clear();
        // A second request to stop does not wait for a backlog.
        while watcher.checkpoint(is_last)? && watcher.supervisor.interrupts() < 2 {}
        if is_last {
            if !watcher.has_added {
                diagnostics::note(format_args!(
                    "no profile was added to {}",
                    args.output.display()
                ));
            }
            return Ok(());
        }
        let start = Instant::now();
        while start.elapsed() < args.interval && watcher.supervisor.interrupts() == 0 {
            thread::sleep(NAP.min(args.interval));
        }
    }
}

struct Watcher<'a> {
    folder: DropFolder,
    args: &'a Args,
    settings: &'a Settings,
    rejected: PathBuf,
    supervisor: Supervisor,
    /// The lasting obstacles that have been warned of.
    mentioned: HashSet<Discriminant<Obstacle>>,
    /// The files that have been put back, and must not crowd out others before the next interval.
    returned: HashSet<PathBuf>,
    has_added: bool,
}

impl<'a> Watcher<'a> {
    /// A script may have made the output with `touch` or `mktemp`.
    fn earlier(&self) -> Option<&'a Path> {
        let output = self.args.output.as_path();
        output.metadata().is_ok_and(|file| file.len() > 0).then_some(output)
    }

    /// True if another should follow at once.
    fn checkpoint(&mut self, is_last: bool) -> Result<bool, Failure> {
        let batch = self.folder.take(self.args.renamed, &self.returned)?;
        self.mention(&batch.left, is_last && !batch.has_more);
        if batch.files.is_empty() {
            return Ok(false);
        }
        let output = &self.args.output;
        let _turn = self.wait_for_turn()?;
        let before = Digest::of(output)?;
        let Checkpoint { content, rejections } =
            sum::checkpoint(self.earlier(), &batch.files, self.settings)?;
        for rejection in &rejections {
            if is_settled(&rejection.path) {
                set_aside(rejection, &self.rejected)?;
                continue;
            }
            let path = self.folder.put_back(&rejection.path)?;
            if is_last {
                let (path, cause) = (path.display(), &rejection.cause);
                diagnostics::warning(format_args!(
                    "{path}: left, in case more is to come: {cause}"
                ));
            }
            self.returned.insert(path);
        }
        match content {
            Some(content) if !self.folder.commit(output, before, &content)? => return Ok(true),
            Some(_) => {
                self.has_added = true;
                let added = profiles(batch.files.len() - rejections.len());
                diagnostics::step(format_args!("added {added} to {}", output.display()));
            }
            None => self.folder.discard()?,
        }
        Ok(batch.has_more)
    }

    /// Lets one process at a time add to the output. A file system with no locks goes without.
    fn wait_for_turn(&mut self) -> Result<Option<File>, Failure> {
        let lock = output::update_lock(&self.args.output);
        let is_busy = || {
            lock.as_ref().is_some_and(|it| matches!(it.try_lock(), Err(TryLockError::WouldBlock)))
        };
        let (interrupts, output) = (self.supervisor.interrupts(), self.args.output.display());
        if is_busy() {
            diagnostics::note(format_args!(
                "waiting for another process to unlock the folder of {output}"
            ));
        }
        while is_busy() {
            if self.supervisor.interrupts() > interrupts {
                let message = format!("stopped before the last files were added to {output}");
                return Err(Failure::new(message, "they are kept for the next run"));
            }
            thread::sleep(NAP);
        }
        Ok(lock)
    }

    /// Names one file for each obstacle: once if it will not pass, and at the end in any case.
    fn mention(&mut self, left: &[(PathBuf, Obstacle)], is_last: bool) {
        if is_last {
            self.mentioned.clear();
        }
        for (path, obstacle) in left {
            let kind = mem::discriminant(obstacle);
            let will_pass = matches!(obstacle, Obstacle::Held | Obstacle::Empty);
            if (is_last || !will_pass) && self.mentioned.insert(kind) {
                let others =
                    left.iter().filter(|(_, it)| mem::discriminant(it) == kind).count() - 1;
                let more = if others > 0 { format!(" with {others} more") } else { String::new() };
                diagnostics::warning(format_args!(
                    "{}: left{more}, since {obstacle}",
                    path.display()
                ));
                if matches!(obstacle, Obstacle::Unknown(_)) {
                    diagnostics::note(
                        "have writers rename finished files from *.tmp, and pass --renamed",
                    );
                }
            }
        }
    }
}

/// Another machine's clock may be ahead, too.
fn is_settled(path: &Path) -> bool {
    let age = |time: std::time::SystemTime| time.elapsed().unwrap_or_else(|ahead| ahead.duration());
    path.metadata().and_then(|file| file.modified()).map_or(true, |time| age(time) >= GRACE)
}
