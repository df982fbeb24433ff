//! Merging the profiles that programs write into a folder, each once and none too soon.
//!
//! ```text
//! FOLDER/x.profraw ──► FOLDER/.pgokit-collect/batch/x.profraw ──► counted on disk, and deleted
//!        ▲                                 │                └───► set aside
//!        └──── opened again meanwhile ─────┘
//! ```
//!
//! Each step is one rename, so a file is always in one place. Once it has left its name, a program
//! that opens that name starts a new file.
//!
//! [`watch()`] adds each batch to the output, under a `journal`. [`run`] writes its output only at the
//! end, and until then keeps a `backup` of its sum in the folder, from which [`recover`] can finish.

mod backup;
mod bolt;
mod command;
mod error;
mod folder;
mod journal;
mod scratch;
mod sum;
mod watch;
mod writers;

use std::path::{Path, PathBuf};
use std::time::Duration;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::{input, output};
use pgokit_profdata::IndexedVersion;
use pgokit_profdata::merge::MergeOptions;

pub use self::command::{PATTERN, recover, run};
pub use self::error::Error;
pub use self::folder::NotTaken;
pub use self::watch::{WatchOptions, watch};

/// How soon a new file, or a request to stop, is noticed.
const POLL: Duration = Duration::from_millis(20);

/// What to write, and where.
pub struct Options {
    /// The sum.
    pub output: PathBuf,
    /// The folder for bad files.
    pub rejected: PathBuf,
    /// How to merge instrumentation profiles.
    pub merge: MergeOptions,
    /// The indexed version, or `None` for the one that suits the inputs.
    pub version: Option<IndexedVersion>,
    /// Whether to leave out functions that never ran.
    pub sparse: bool,
    /// Where the sum gets its shapes.
    pub shapes: crate::shapes::Sources,
}

impl Options {
    /// A merge that does not depend on the order in which files arrive, and that no file can end.
    pub fn merge_defaults() -> MergeOptions {
        MergeOptions { shardable: true, skip_other_kinds: true, ..MergeOptions::default() }
    }

    /// An output that cannot be written should show before any work is done.
    fn check_output(&self) -> Result<(), Error> {
        let path = &self.output;
        if output::destination(path).is_none() {
            let cause = match path.exists() || input::is_standard_stream(path) {
                true => "the output must be a regular file",
                false => "its folder is missing",
            };
            return Err(Error::OutputPath { path: path.clone(), cause });
        }
        output::stage(path, |_| Ok(())).map(drop).map_err(error::at(path))
    }
}

/// A file that added nothing.
#[derive(Debug)]
pub struct Rejection {
    /// Where it is.
    pub path: PathBuf,
    /// Why.
    pub cause: Boxed,
}

impl Rejection {
    fn new(path: impl Into<PathBuf>, cause: impl Diagnostic) -> Self {
        Self { path: path.into(), cause: cause.into() }
    }

    fn set_aside(self, options: &Options, report: Report) -> Result<(), Error> {
        let path = folder::set_aside(&self.path, &options.rejected)?;
        report(Event::SetAside(Self { path, ..self }));
        Ok(())
    }
}

/// What the user should hear of.
#[derive(Debug)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Event<'a> {
    /// From a merge of instrumentation profiles.
    Merge(pgokit_profdata::Warning),
    /// From a merge of BOLT's profiles.
    Bolt(pgokit_bolt::merge::Warning),
    /// A bad file has been moved to this path.
    SetAside(Rejection),
    /// A bad file stays in the watched folder, since its writer may add to it.
    PutBack(Rejection),
    /// A file stays in the watched folder, and so do `others` for the same reason.
    Left { path: &'a Path, others: usize, reason: &'a NotTaken },
    /// A checkpoint has added this many files to the output.
    Added(usize),
    /// Watching has ended with no file added.
    NothingAdded,
    /// Another process is updating a file in the output's folder.
    WaitingForOutput,
    /// Files such as this one are taken only when the command has ended.
    Postponed { path: &'a Path, reason: &'a NotTaken },
    /// The sum cannot be saved for now, so files are kept.
    NotSaved(&'a Error),
    /// The command has ended, and these processes have not.
    WaitingFor(&'a [u32]),
    /// The wait is over, and these processes have still not ended.
    StillRunning(&'a [u32]),
    /// The output lacks this file. With no reason, its name or its folder is one that is ignored.
    NotMerged { path: &'a Path, reason: Option<&'a NotTaken> },
    /// The output has been written, unless no file was `counted`.
    Finished { counted: usize, set_aside: usize },
    /// The output lacks counts, or may come to. [`recover`] on this folder completes it.
    Recoverable(&'a Path),
    /// The folder is that of a run which ended well, or which never started its command.
    NothingToRecover,
}

/// Takes the events, in order.
pub type Report<'a> = &'a mut (dyn FnMut(Event) + Send);
