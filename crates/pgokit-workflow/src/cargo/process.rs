//! Running Cargo, rustc and the linker.

use std::io;
use std::process::{Command, Output, Stdio};

use super::Error;
use crate::child::exit_code;

/// Runs a program to its end, and returns its status as a shell would.
pub(super) fn wait_for(command: &mut Command) -> Result<u8, Error> {
    command.status().map(exit_code).map_err(|cause| not_started(command, cause))
}

/// Replaces this process, so that signals reach the program and its death is seen as it is.
pub(super) fn become_program(command: &mut Command) -> Result<u8, Error> {
    #[cfg(unix)]
    {
        let cause = std::os::unix::process::CommandExt::exec(command);
        Err(not_started(command, cause))
    }
    #[cfg(not(unix))]
    wait_for(command)
}

pub(super) fn capture(command: &mut Command) -> Result<Output, Error> {
    command.stdin(Stdio::null()).output().map_err(|cause| not_started(command, cause))
}

/// The standard output of a program that must succeed. `name` stands for it in errors.
pub(super) fn answer(command: &mut Command, name: &str) -> Result<String, Error> {
    let output = capture(command)?;
    if !output.status.success() {
        let report = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        return Err(Error::Query { command: name.to_owned(), report });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn not_started(command: &Command, cause: io::Error) -> Error {
    Error::Run { program: command.get_program().into(), cause }
}
