//! Running other programs. Every command starts here, so that `PGOKIT_LOG=debug` shows them all.
//!
//! `status`, `output` and `spawn` stand for the methods of [`Command`]. The other functions
//! build on them, with an [`Error`] that names the program. A `Supervisor` runs a user's program.

mod log_stream;
mod orphans;
pub(crate) mod processes;
#[cfg(unix)]
mod signals;
mod supervisor;
pub(crate) mod watchdog;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::Instant;

pub use self::log_stream::shared_log_stream;
pub(crate) use self::orphans::Orphans;
#[cfg(unix)]
pub(crate) use self::signals::is_fatal;
pub(crate) use self::supervisor::{Supervisor, terminate};

/// Why a program gave no result.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("cannot run {}: {cause}", program.display())]
    Run { program: PathBuf, cause: io::Error },

    /// The report is what it printed on standard error, or else its status.
    #[error("`{command}` failed: {report}")]
    Failed { command: String, report: String },
}

/// An argument that is a flag and its value in one word.
pub(crate) fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([flag.as_ref(), value.as_ref()])
}

/// A program that has been started.
pub(crate) struct Running {
    pub(crate) child: Child,
    program: PathBuf,
    start: Instant,
}

impl Running {
    pub(crate) fn wait(mut self) -> io::Result<ExitStatus> {
        self.child.wait().inspect(|&status| log_end(&self.program, self.start, status))
    }
}

fn log_end(program: &Path, start: Instant, status: ExitStatus) {
    let seconds = start.elapsed().as_secs_f64();
    log::debug!("{program:?} ended with status {} after {seconds:.3} s", exit_code(status));
}

#[expect(clippy::disallowed_methods)]
pub(crate) fn spawn(command: &mut Command) -> io::Result<Running> {
    log::debug!("running {command:?}");
    let (program, start) = (PathBuf::from(command.get_program()), Instant::now());
    let child = command.spawn().inspect_err(|error| log::debug!("{program:?}: {error}"))?;
    Ok(Running { child, program, start })
}

pub(crate) fn status(command: &mut Command) -> io::Result<ExitStatus> {
    spawn(command)?.wait()
}

/// What a program prints, with nothing on its standard input.
pub(crate) fn output(command: &mut Command) -> io::Result<Output> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let Running { child, program, start } = spawn(command)?;
    child.wait_with_output().inspect(|output| log_end(&program, start, output.status))
}

/// Runs a program to its end, and returns its status as a shell would.
pub(crate) fn wait_for(command: &mut Command) -> Result<u8, Error> {
    status(command).map(exit_code).map_err(|cause| not_started(command, cause))
}

/// Replaces this process, so that signals reach the program and its death is seen as it is.
pub(crate) fn become_program(command: &mut Command) -> Result<u8, Error> {
    #[cfg(unix)]
    {
        log::debug!("becoming {command:?}");
        #[expect(clippy::disallowed_methods)]
        let cause = std::os::unix::process::CommandExt::exec(command);
        Err(not_started(command, cause))
    }
    #[cfg(not(unix))]
    wait_for(command)
}

/// Like [`output`], with an error that names the program.
pub(crate) fn capture(command: &mut Command) -> Result<Output, Error> {
    output(command).map_err(|cause| not_started(command, cause))
}

/// The standard output of a program that must succeed. `name` stands for it in errors.
pub(crate) fn answer(command: &mut Command, name: &str) -> Result<String, Error> {
    let output = capture(command)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let report = match String::from_utf8_lossy(&output.stderr).trim() {
        "" => output.status.to_string(),
        text => text.to_owned(),
    };
    Err(Error::Failed { command: name.to_owned(), report })
}

fn not_started(command: &Command, cause: io::Error) -> Error {
    Error::Run { program: command.get_program().into(), cause }
}

impl Error {
    /// The one line that best says what went wrong, without the program's name.
    pub(crate) fn reason(&self) -> String {
        match self {
            Self::Run { cause, .. } => cause.to_string(),
            Self::Failed { report, .. } => {
                let mut lines = report.lines().map(str::trim);
                let line = lines.clone().find(|it| !it.is_empty() && !it.contains("warning:"));
                line.or(lines.next()).unwrap_or_default().trim_start_matches("error: ").to_owned()
            }
        }
    }
}

/// A status as a shell reports it: 128 + N for death by signal N.
pub(crate) fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
