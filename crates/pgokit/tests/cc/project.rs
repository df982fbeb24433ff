//! A scratch folder with the test programs, and shell commands that run inside it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use crate::profile::Counts;
use testkit::harness::Expect;
use testkit::harness::sandbox::Sandbox;

/// The clang releases that sampling is tested with.
pub(crate) const RELEASES: [u32; 2] = [19, 22];

/// The default number of rounds in `work.h`.
pub(crate) const ROUNDS: u64 = 2_000_000;

pub(crate) struct Project(Sandbox);

impl Project {
    pub(crate) fn new() -> Self {
        let project = Self(Sandbox::new());
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/sampling/c");
        for entry in fs::read_dir(sources).expect("the test programs") {
            let entry = entry.expect("a test program");
            fs::copy(entry.path(), project.path("").join(entry.file_name())).expect("a copy");
        }
        fs::create_dir(project.path("tmp")).expect("a folder for temporary files");
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).expect("a scratch file");
    }

    /// A script that stops at its first failure, with `pgokit` on its `PATH`.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let tools = Path::new(env!("CARGO_BIN_EXE_pgokit")).with_file_name("");
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(iter::once(tools).chain(env::split_paths(&path)));
        let mut command = self.0.command("sh");
        command.args(["-ec", script]).env("PATH", path.expect("a PATH"));
        command.env("TMPDIR", self.path("tmp")).env_remove("LLVM_PROFILE_FILE");
        command.env("PGOKIT_SEED", "1");
        command
    }

    /// Returns the output of a script that succeeds with no diagnostic.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> String {
        self.shell(script).succeeds_quietly()
    }

    /// Runs an instrumented program, and returns its output and its counts, which it also leaves
    /// in `merged.profdata`.
    #[track_caller]
    pub(crate) fn train(&self, program: &str) -> (String, Counts) {
        let output = self.run(&format!("rm -rf raw; LLVM_PROFILE_FILE=raw/%m.profraw {program}"));
        (output, self.merge("raw"))
    }

    #[track_caller]
    pub(crate) fn merge(&self, inputs: &str) -> Counts {
        self.shell(&format!("pgokit merge -o merged.profdata {inputs}")).succeeds();
        Counts::read(&self.path("merged.profdata"))
    }

    /// Checks that a build of `hello.c` or `server.c` runs, and counts its calls by samples.
    #[track_caller]
    pub(crate) fn assert_sampled(&self, program: &str) {
        assert_estimates_rounds(&self.train(program).1);
    }

    #[track_caller]
    pub(crate) fn assert_no_temporary_files(&self) {
        assert_eq!(self.run("ls -A tmp"), "");
    }
}

/// The hottest counter of `main` is that of its loop. If it were exact, it would be within one of
/// the number of rounds.
#[track_caller]
pub(crate) fn assert_estimates_rounds(counts: &Counts) {
    let rounds = counts.function("main").counters.iter().copied().max().unwrap_or(0);
    assert!(rounds.abs_diff(ROUNDS) < ROUNDS / 20, "{counts:?}");
    assert!(rounds.abs_diff(ROUNDS) > 1, "the counts are exact: {counts:?}");
}
