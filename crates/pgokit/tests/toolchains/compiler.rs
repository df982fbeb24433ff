//! Compiler command lines for building the example programs, and for using their profiles.

use std::process::Command;

use testkit::harness::Expect;
use testkit::harness::sandbox::{CPP, RUST, Sandbox};

pub(crate) const IR: &str = "-fprofile-generate";
pub(crate) const FRONT_END: &str = "-fprofile-instr-generate";

/// Turns every complaint about a mismatched or missing record into an error.
const STRICT: [&str; 6] = [
    "-Werror=profile-instr-out-of-date",
    "-Werror=profile-instr-missing",
    "-Werror=profile-instr-unprofiled",
    "-Werror=backend-plugin",
    "-mllvm",
    "-pgo-warn-missing-function",
];

/// One release of clang, at work on one example program.
pub(crate) struct Clang<'a> {
    pub(crate) sandbox: &'a Sandbox,
    pub(crate) release: u32,
    pub(crate) source: &'static str,
}

impl Clang<'_> {
    fn command(&self) -> Command {
        let driver = if self.source == CPP { "clang++" } else { "clang" };
        let mut command = self.sandbox.command(format!("{driver}-{}", self.release));
        command.args(["-O2", self.source]);
        command
    }

    pub(crate) fn build(&self, program: &str, flags: &[&str]) {
        self.command().args(flags).args(["-o", program]).succeeds_quietly();
    }

    /// Builds `program` with `flags`, and returns the raw profiles of its training runs.
    pub(crate) fn train(&self, program: &str, flags: &[&str]) -> [String; 2] {
        self.build(program, flags);
        self.sandbox.train(program)
    }

    /// A command that optimises with `profile` and prints the resulting IR.
    pub(crate) fn optimise(&self, profile: &str) -> Command {
        let mut command = self.command();
        command.arg(format!("-fprofile-use={profile}")).args(STRICT);
        // LLVM would otherwise nudge entry counts towards its own estimate of block frequencies.
        command.args(["-mllvm", "-pgo-fix-entry-count=false"]);
        command.args(["-S", "-emit-llvm", "-o", "-"]);
        command
    }
}

pub(crate) fn rustc(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command("rustc");
    command.args(["--edition=2021", "-Ccodegen-units=1", RUST]);
    command
}

/// Builds the Rust example as `program`, and returns the raw profiles of its training runs.
pub(crate) fn train_rust(sandbox: &Sandbox, program: &str, flags: &[&str]) -> [String; 2] {
    rustc(sandbox).args(flags).args(["-o", program]).succeeds_quietly();
    sandbox.train(program)
}
