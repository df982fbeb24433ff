//! A scratch folder with the example programs, and commands that run inside it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub(crate) const C: &str = "calls.c";
pub(crate) const CPP: &str = "shapes.cpp";
pub(crate) const RUST: &str = "words.rs";

/// The argument of each training run: how many times the program goes round its main loop.
pub(crate) const RUNS: [u64; 2] = [100, 37];

pub(crate) struct Sandbox {
    dir: TempDir,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let sandbox = Self { dir: tempfile::tempdir().expect("a scratch folder") };
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/instr/src");
        for name in [C, CPP, RUST] {
            fs::copy(sources.join(name), sandbox.path(name)).expect("an example program");
        }
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_remove("PGOKIT_FOR_COMPILER");
        command
    }

    pub(crate) fn pgokit(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_pgokit"))
    }

    pub(crate) fn pgokit_merge(&self, inputs: &[String], output: &str) -> Command {
        let mut command = self.pgokit();
        command.args(["merge", "-o", output]).args(inputs);
        command
    }

    /// Runs an instrumented program once for each of [`RUNS`], and returns the raw profiles.
    pub(crate) fn train(&self, program: &str) -> [String; 2] {
        RUNS.map(|rounds| {
            let profile = format!("{program}-{rounds}.profraw");
            self.command(self.path(program))
                .arg(rounds.to_string())
                .env("LLVM_PROFILE_FILE", &profile)
                .succeeds_quietly();
            profile
        })
    }

    /// The format version of an indexed profile. The flags share its word, in the upper half.
    pub(crate) fn indexed_version(&self, profile: &str) -> u32 {
        let bytes = fs::read(self.path(profile)).expect("a merged profile");
        assert!(bytes.starts_with(b"\xfflprofi\x81"), "{profile} is not an indexed profile");
        u32::from_le_bytes(*bytes[8..].first_chunk().expect("a version"))
    }
}

pub(crate) struct Printed {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Ways to run a command that fail the test on any other outcome, a missing tool included.
pub(crate) trait Expect {
    fn succeeds(&mut self) -> Printed;
    /// Returns the standard output of a command that printed no diagnostic.
    fn succeeds_quietly(&mut self) -> String;
    /// Returns the diagnostics.
    fn fails(&mut self) -> String;
}

impl Expect for Command {
    #[track_caller]
    fn succeeds(&mut self) -> Printed {
        finish(self, true)
    }

    #[track_caller]
    fn succeeds_quietly(&mut self) -> String {
        let Printed { stdout, stderr } = self.succeeds();
        assert!(stderr.is_empty(), "{self:?} printed diagnostics:\n{stderr}");
        stdout
    }

    #[track_caller]
    fn fails(&mut self) -> String {
        finish(self, false).stderr
    }
}

#[track_caller]
fn finish(command: &mut Command, success: bool) -> Printed {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => {
            panic!("cannot start {command:?}: {error}; `cargo xtask test` installs missing tools")
        }
    };
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let status = output.status;
    assert!(status.success() == success, "{command:?} ended with {status}:\n{stderr}");
    Printed { stdout, stderr }
}
