//! How a command ended, and what a test expects of that.

use std::io;
use std::process::{Command, Output};

#[derive(Debug)]
pub struct Ran {
    pub command: String,
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ran {
    pub(super) fn new(command: &Command, output: Output) -> Self {
        Self {
            command: format!("{command:?}"),
            code: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    fn expect(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.command, self.stderr);
        for phrase in phrases {
            assert!(
                self.stderr.contains(phrase),
                "{}\nlacks {phrase:?}:\n{}",
                self.command,
                self.stderr
            );
        }
        self
    }

    /// It succeeded, whatever it said.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.expect(0, &[])
    }

    /// It succeeded and said nothing.
    #[track_caller]
    pub fn quiet(self) -> Self {
        assert_eq!(self.stderr, "", "{}", self.command);
        self.ok()
    }

    #[track_caller]
    pub fn warns(self, phrases: &[&str]) -> Self {
        self.expect(0, phrases)
    }

    #[track_caller]
    pub fn fails(self, phrases: &[&str]) -> Self {
        self.expect(1, phrases)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// The lines of a text profile that are not comments, joined by spaces.
    pub fn compact(&self) -> String {
        let text = self.text();
        text.lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

pub(super) fn not_started(command: &Command, error: io::Error) -> ! {
    panic!("cannot start {command:?}: {error}; `cargo xtask test` installs missing tools")
}

/// Ways to run a command that fail the test on any other outcome, a missing tool included.
pub trait Expect {
    fn ran(&mut self) -> Ran;

    #[track_caller]
    fn exits_with(&mut self, code: i32) -> Ran {
        self.ran().expect(code, &[])
    }

    #[track_caller]
    fn succeeds(&mut self) -> Ran {
        self.exits_with(0)
    }

    /// Returns the standard output of a command that printed no diagnostic.
    #[track_caller]
    fn succeeds_quietly(&mut self) -> String {
        self.ran().quiet().text()
    }

    /// Returns the diagnostics.
    #[track_caller]
    fn fails(&mut self) -> String {
        let ran = self.ran();
        assert_ne!(ran.code, Some(0), "{}\n{}", ran.command, ran.stderr);
        ran.stderr
    }
}

impl Expect for Command {
    fn ran(&mut self) -> Ran {
        let output = self.output().unwrap_or_else(|error| not_started(self, error));
        Ran::new(self, output)
    }
}
