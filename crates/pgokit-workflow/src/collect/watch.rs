//! Watching a folder. Nothing is kept in memory between checkpoints: each adds the files that
//! have arrived to the output, so a kill can lose nothing but work.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::mem::{self, Discriminant};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use pgokit_base::output;
use pgokit_base::phase::Phase;

use super::backup::Backup;
use super::folder::{DropFolder, NotTaken};
use super::journal::Digest;
use super::sum::{self, Checkpoint};
use super::{Error, Event, Options, POLL, Rejection, Report};
use crate::process::Supervisor;

/// A writer may close a file and open it again for more. So one that is bad stays until it has not
/// changed for this long.
const GRACE: Duration = Duration::from_secs(5);

/// How to watch a folder.
pub struct WatchOptions {
    /// The time from one checkpoint to the next, or `None` to make only one.
    pub interval: Option<Duration>,
    /// Whether files get their names only when complete.
    pub renamed: bool,
}

/// Adds the raw profiles or fdata that arrive in `root` to the output, until a signal stops it.
pub fn watch(
    root: &Path,
    watching: &WatchOptions,
    options: &Options,
    report: Report,
) -> Result<(), Error> {
    options.check_output()?;
    let supervisor = Supervisor::new().map_err(Error::Signals)?;
    if options
        .rejected
        .canonicalize()
        .is_ok_and(|it| root.canonicalize().is_ok_and(|root| root == it))
    {
        return Err(Error::RejectedIsWatched(root.to_owned()));
    }
    let root = &super::scratch::inner(root);
    let folder = DropFolder::open(root, &options.output)?;
    if Backup::exists_in(root) {
        return Err(Error::NeedsRecovery(root.to_owned()));
    }
    folder.recover(&options.output)?;
    let mut watcher = Watcher {
        folder,
        renamed: watching.renamed,
        options,
        report,
        supervisor,
        mentioned: HashSet::new(),
        returned: HashSet::new(),
        has_added: false,
    };
    // An output that is no profile shows now, and not when the first file comes.
    sum::checkpoint(watcher.earlier(), &[], options, watcher.report)?;
    loop {
        let pause = watching.interval.filter(|_| watcher.supervisor.interrupts() == 0);
        watcher.returned.clear();
        // A second request to stop does not wait for a backlog.
        while watcher.checkpoint(pause.is_none())? && watcher.supervisor.interrupts() < 2 {}
        let Some(pause) = pause else { break };
        let start = Instant::now();
        while start.elapsed() < pause && watcher.supervisor.interrupts() == 0 {
            thread::sleep(POLL.min(pause));
        }
    }
    if !watcher.has_added {
        report(Event::NothingAdded);
    }
    Ok(())
}

struct Watcher<'a> {
    folder: DropFolder,
    renamed: bool,
    options: &'a Options,
    report: Report<'a>,
    supervisor: Supervisor,
    /// The lasting reasons to leave a file that have been reported.
    mentioned: HashSet<Discriminant<NotTaken>>,
    /// The files that have been put back, and must not crowd out others before the next interval.
    returned: HashSet<PathBuf>,
    has_added: bool,
}

impl<'a> Watcher<'a> {
    /// A script may have made the output with `touch` or `mktemp`.
    fn earlier(&self) -> Option<&'a Path> {
        let output = self.options.output.as_path();
        output.metadata().is_ok_and(|file| file.len() > 0).then_some(output)
    }

    /// True if another should follow at once.
    fn checkpoint(&mut self, is_last: bool) -> Result<bool, Error> {
        let batch = self.folder.take(self.renamed, &self.returned)?;
        self.mention(&batch.left, is_last && !batch.has_more);
        if batch.files.is_empty() {
            return Ok(false);
        }
        let _phase = Phase::start(format_args!("a checkpoint of {} files", batch.files.len()));
        let output = &self.options.output;
        let _turn = self.wait_for_turn()?;
        let before = Digest::of(output)?;
        let Checkpoint { content, rejections } =
            sum::checkpoint(self.earlier(), &batch.files, self.options, self.report)?;
        let added = batch.files.len() - rejections.len();
        for rejection in rejections {
            if is_settled(&rejection.path) {
                rejection.set_aside(self.options, self.report)?;
                continue;
            }
            let path = self.folder.put_back(&rejection.path)?;
            self.returned.insert(path.clone());
            if is_last {
                (self.report)(Event::PutBack(Rejection { path, ..rejection }));
            }
        }
        match content {
            Some(content) if !self.folder.commit(output, before, &content)? => return Ok(true),
            Some(_) => {
                self.has_added = true;
                (self.report)(Event::Added(added));
            }
            None => self.folder.discard()?,
        }
        Ok(batch.has_more)
    }

    /// Lets one process at a time add to the output. A file system with no locks goes without.
    fn wait_for_turn(&mut self) -> Result<Option<File>, Error> {
        let lock = output::update_lock(&self.options.output);
        let is_busy = || {
            lock.as_ref().is_some_and(|it| matches!(it.try_lock(), Err(TryLockError::WouldBlock)))
        };
        let interrupts = self.supervisor.interrupts();
        if is_busy() {
            (self.report)(Event::WaitingForOutput);
        }
        while is_busy() {
            if self.supervisor.interrupts() > interrupts {
                return Err(Error::Stopped(self.options.output.clone()));
            }
            thread::sleep(POLL);
        }
        Ok(lock)
    }

    /// Names one file for each reason: once if it will not pass, and at the end in any case.
    fn mention(&mut self, left: &[(PathBuf, NotTaken)], is_last: bool) {
        if is_last {
            self.mentioned.clear();
        }
        for (path, reason) in left {
            let kind = mem::discriminant(reason);
            let will_pass = matches!(reason, NotTaken::Open | NotTaken::Empty);
            if (is_last || !will_pass) && self.mentioned.insert(kind) {
                let others =
                    left.iter().filter(|(_, it)| mem::discriminant(it) == kind).count() - 1;
                (self.report)(Event::Left { path, others, reason });
            }
        }
    }
}

/// Another machine's clock may be ahead, too.
fn is_settled(path: &Path) -> bool {
    let age = |time: std::time::SystemTime| time.elapsed().unwrap_or_else(|ahead| ahead.duration());
    path.metadata().and_then(|file| file.modified()).map_or(true, |time| age(time) >= GRACE)
}
