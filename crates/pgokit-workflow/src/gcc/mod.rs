//! Instrumented and optimised builds with GCC.
//!
//! The driver gets the flags of a build by hand, and `-wrapper`, which makes it start the compiler
//! proper through pgokit. That [`pass`] sees one source at a time, with the name of its profile:
//!
//! - when it [`instrument`]s, it moves the counters into one section, for the runtime to map;
//! - when it [`apply`]s a profile, it gives GCC that object's counts, and notes what GCC read.

pub(crate) mod apply;
mod claims;
mod describe;
pub(crate) mod instrument;
pub(crate) mod names;
mod pass;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_base::diagnostic::{Diagnostic, Message};

pub(crate) use self::describe::describe;
pub(crate) use self::pass::{PASS, run_as_pass};
use crate::process::{self, exit_code};

/// Why a command of the build was refused, or could not run.
pub(crate) type Error = Message;

/// The folder beside [`Driver::pass`] in which instrumented objects claim the names of their
/// profiles. It must be removed before an instrumented build.
pub(crate) const CLAIMS: &str = "gcc-claims";

/// The user's compiler, and what it is to start its own programs through.
pub(crate) struct Driver<'a> {
    pub(crate) program: &'a Path,
    /// A link to pgokit that is named [`PASS`].
    pub(crate) pass: PathBuf,
}

impl Driver<'_> {
    fn run(&self, task: &pass::Task, arguments: &[OsString]) -> Result<u8, Error> {
        let mut command = Command::new(self.program);
        task.hand_to(&mut command, &self.pass)?;
        run(command.args(arguments))
    }
}

fn run(command: &mut Command) -> Result<u8, Error> {
    process::status(command).map(exit_code).map_err(|cause| cannot_run(command, cause))
}

fn cannot_run(command: &Command, cause: io::Error) -> Error {
    let program = command.get_program().display();
    Message::new(format!("{program}: cannot run it: {cause}"), "install it, or give its full path")
}

fn file_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        let hint = "check the path, its permissions and the free space";
        Message::new(format_args!("{}: {cause}", path.display()), hint)
    }
}

fn profile_error(path: &Path) -> impl FnOnce(pgokit_gcov::Error) -> Error {
    move |cause| {
        Message::new(format_args!("{}: {cause}", path.display()), cause.hint().unwrap_or_default())
    }
}

fn scratch() -> Result<tempfile::TempDir, Error> {
    tempfile::TempDir::with_prefix("pgokit-").map_err(file_error(&std::env::temp_dir()))
}
