//! A scratch folder with the example programs, and commands that run inside it.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{Expect, PGOKIT, Scratch, corpus};

pub const C: &str = "calls.c";
pub const CPP: &str = "shapes.cpp";
pub const RUST: &str = "words.rs";

/// The argument of each training run: how many times the program goes round its main loop.
pub const RUNS: [u64; 2] = [100, 37];

pub struct Sandbox(Scratch);

impl Sandbox {
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        let sandbox = Self(Scratch::new());
        let sources = PathBuf::from(corpus("src"));
        for name in [C, CPP, RUST] {
            fs::copy(sources.join(name), sandbox.path(name)).expect("an example program");
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.0.path()).env_remove("PGOKIT_FOR_COMPILER");
        command
    }

    pub fn pgokit(&self) -> Command {
        self.command(*PGOKIT)
    }

    pub fn pgokit_merge(&self, inputs: &[String], output: &str) -> Command {
        let mut command = self.pgokit();
        command.args(["merge", "-o", output]).args(inputs);
        command
    }

    /// Runs an instrumented program once for each of [`RUNS`], and returns the raw profiles.
    pub fn train(&self, program: &str) -> [String; 2] {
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
    pub fn indexed_version(&self, profile: &str) -> u32 {
        let bytes = fs::read(self.path(profile)).expect("a merged profile");
        assert!(bytes.starts_with(b"\xfflprofi\x81"), "{profile} is not an indexed profile");
        u32::from_le_bytes(*bytes[8..].first_chunk().expect("a version"))
    }
}
