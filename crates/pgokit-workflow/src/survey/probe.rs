//! Runs a program for its answer, with nothing on its standard input.

use std::path::Path;
use std::process::{Command, Stdio};

/// All that `command` prints if it succeeds, and otherwise the line that best says why not.
pub(super) fn run(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    if output.status.success() {
        return Ok(format!("{stdout}{stderr}"));
    }
    let mut lines = stderr.lines().map(str::trim);
    let cause = lines.find(|line| !line.is_empty() && !line.contains("warning:"));
    let cause = cause.map(|line| line.trim_start_matches("error: ").to_owned());
    Err(cause.unwrap_or_else(|| output.status.to_string()))
}

pub(super) fn banner(program: &Path, flag: &str) -> Option<String> {
    run(Command::new(program).arg(flag)).ok()
}

pub(super) fn version(program: &Path, flag: &str) -> Option<String> {
    let banner = banner(program, flag)?;
    // A JVM first repeats any options that it took from the environment.
    let line = banner.lines().find(|line| !line.contains("Picked up "));
    Some(line.unwrap_or_default().trim().to_owned())
}
