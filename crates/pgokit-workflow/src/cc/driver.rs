//! The user's command, with the profile flags that pgokit adds.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, ExitStatus, Output};

use super::error::{Error, exit_code};
use super::plan::Plan;
use crate::{lookups, process};

#[derive(Clone)]
pub(super) struct Driver<'a> {
    program: &'a OsStr,
    /// The words before the first flag. Under a launcher such as ccache, they name the compiler.
    leading: &'a [OsString],
    /// These go before the user's flags, so that a `-fprofile-generate=DIR` among those wins.
    added: Vec<OsString>,
    rest: &'a [OsString],
}

impl<'a> Driver<'a> {
    pub(super) fn new(
        program: &'a OsStr,
        arguments: &'a [OsString],
        added: Vec<OsString>,
    ) -> Result<Self, Error> {
        let is_flag =
            |word: &OsString| matches!(word.as_encoded_bytes().first(), Some(b'-' | b'@'));
        let (leading, rest) =
            arguments.split_at(arguments.iter().position(is_flag).unwrap_or(arguments.len()));
        if rest.first().is_some_and(|flag| flag == "-cc1" || flag == "-cc1as") {
            let reason =
                ["bypasses the driver, which plans the build", "give a driver command line"];
            return Err(Error::Flag { file: program.into(), flag: "-cc1", reason });
        }
        Ok(Self { program, leading, added, rest })
    }

    pub(super) fn add(&mut self, flags: Vec<OsString>) {
        self.added.extend(flags);
    }

    /// Whether the user wants only to see the plan.
    pub(super) fn is_dry_run(&self) -> bool {
        self.rest.iter().any(|word| word == "-###" || word == "-fdriver-only")
    }

    pub(super) fn is_verbose(&self) -> bool {
        let is_flag = |word: &OsString| word == "-v" || word == "--verbose";
        let is_value = |index: usize| index > 0 && self.rest[index - 1] == "-Xlinker";
        self.rest.iter().enumerate().any(|(index, word)| is_flag(word) && !is_value(index))
    }

    /// Asks for the jobs, whose temporary files will be in `scratch`.
    pub(super) fn plan(&self, scratch: &Path) -> Result<Plan, Error> {
        // The driver chooses colours by its own standard error, which here is a pipe.
        let flags: &[_] = if wants_colour() { &["-###", "-fcolor-diagnostics"] } else { &["-###"] };
        let output = self.ask(self.command(flags).env("TMPDIR", scratch))?;
        let plan = Plan::parse(&output.stderr, exit_code(output.status));
        if !plan.as_ref().is_some_and(Plan::is_from_clang) && !self.is_clang()? {
            return Err(Error::NotClang(self.program.into()));
        }
        plan.ok_or_else(|| Error::Plan(self.program.into()))
    }

    /// Leaves the whole command to the driver.
    pub(super) fn run(&self) -> Result<u8, Error> {
        self.ended(process::status(&mut self.command(&[])))
    }

    /// The same, with the lookups in a profile going to a file in `reports`.
    pub(super) fn run_recording(
        &self,
        reports: &Path,
        messages: &mut dyn io::Write,
    ) -> Result<u8, Error> {
        let flags: &[_] = if wants_colour() { &["-fcolor-diagnostics"] } else { &[] };
        self.ended(lookups::record(&mut self.command(flags), reports, messages))
    }

    fn ended(&self, status: io::Result<ExitStatus>) -> Result<u8, Error> {
        let status = status.map_err(|error| self.cannot_run(error))?;
        match status.code() {
            Some(_) => Ok(exit_code(status)),
            None => Err(Error::Failed { program: self.program.into(), status }),
        }
    }

    /// Writes the one output that comes from the driver itself, and that `-###` holds back.
    pub(super) fn write_compilation_database(&self) -> Result<(), Error> {
        let asks = |word: &OsString| {
            word.as_encoded_bytes().starts_with(b"-MJ") || word == "-gen-cdb-fragment-path"
        };
        if self.rest.iter().any(asks) {
            let Output { status, stderr, .. } = self.ask(&mut self.command(&["-fdriver-only"]))?;
            if !status.success() {
                super::pass_on(&stderr);
                return Err(Error::Failed { program: self.program.into(), status });
            }
        }
        Ok(())
    }

    /// For the commands, such as `-dumpmachine`, that end before clang prints its banner.
    fn is_clang(&self) -> Result<bool, Error> {
        let output = self.ask(Command::new(self.program).args(self.leading).arg("--version"))?;
        Ok(String::from_utf8_lossy(&output.stdout).contains("clang version "))
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = Command::new(self.program);
        command.args(self.leading);
        // Under -Werror, a warning that an added flag went unused would fail a configure probe.
        command.arg("--start-no-unused-arguments").args(flags).args(&self.added);
        command.arg("--end-no-unused-arguments").args(self.rest);
        command
    }

    fn ask(&self, command: &mut Command) -> Result<Output, Error> {
        // ccache may hide behind clang's name.
        process::output(command.env("CCACHE_DISABLE", "1")).map_err(|error| self.cannot_run(error))
    }

    fn cannot_run(&self, error: io::Error) -> Error {
        Error::Run { program: self.program.into(), error }
    }
}

fn wants_colour() -> bool {
    io::stderr().is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_some_and(|term| term != "dumb")
}
