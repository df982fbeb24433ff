//! The programs that the sampling benchmark builds, and the ways in which it builds them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::bench::{Bench, programs};
use crate::process;

/// A program that takes an amount of work and a number of threads.
pub(super) struct Workload {
    pub(super) name: &'static str,
    /// The amount of work in a long run, of about a second. A short run has a tenth of it.
    pub(super) rounds: u32,
    /// Returns the folder to build in, given the folder of all builds.
    folder: fn(&Path) -> Result<PathBuf>,
    /// The files to give to clang. With none, it is a Cargo package.
    c_sources: &'static [&'static str],
}

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "sampling-lua",
        rounds: 100,
        folder: programs::lua_workload,
        c_sources: &["main.c"],
    },
    Workload {
        name: "sampling-rust",
        rounds: 200,
        folder: programs::rust_workload,
        c_sources: &[],
    },
    Workload {
        name: "sampling-sqlite",
        rounds: 200_000,
        folder: programs::sqlite_workload,
        c_sources: &["sqlite3.c", "sqlite-threads.c"],
    },
];

#[derive(Clone, Copy)]
pub(super) enum Variant<'a> {
    Plain,
    Full,
    /// LLVM's own sampling, with its defaults.
    FastBurst,
    Adaptive,
    /// Every update, with pgokit's runtime.
    Exact,
    /// The stock compiler's optimised build, from this profile.
    Optimised(&'a Path),
}

impl Variant<'_> {
    fn sampling(self) -> &'static str {
        if matches!(self, Self::Exact) { "--sampling=off" } else { "--sampling=adaptive" }
    }
}

pub(super) struct Program {
    pub(super) path: PathBuf,
    folder: PathBuf,
    pub(super) build_seconds: f64,
}

impl Workload {
    /// Builds from nothing, and keeps the program under `label`.
    pub(super) fn build(&self, bench: &Bench, label: &str, variant: Variant) -> Result<Program> {
        eprintln!("Building {}, {label}", self.name);
        let folder = (self.folder)(&bench.cache.build_dir())?;
        let path = bench.cache.output(&format!("{}-{label}", self.name));
        let scratch = tempfile::tempdir_in(bench.cache.build_dir())?;
        let (mut command, built) = if self.c_sources.is_empty() {
            process::run(process::cargo().current_dir(&folder).args(["fetch", "-q", "--locked"]))?;
            cargo(&bench.pgokit, variant, scratch.path())?
        } else {
            clang(&bench.pgokit, variant, self.c_sources, scratch.path())
        };

        let start = Instant::now();
        let output = command.current_dir(&folder).output().context("cannot start the build")?;
        let build_seconds = start.elapsed().as_secs_f64();
        let messages = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "the build failed:\n{messages}");
        ensure!(!messages.contains("mismatch"), "the profile does not match:\n{messages}");
        fs::rename(built, &path)?;
        Ok(Program { path, folder, build_seconds })
    }
}

impl Program {
    /// The command that runs the program under `launcher`, and writes its profile to `profile`.
    pub(super) fn command(&self, launcher: &[&str], profile: &Path, work: [u32; 2]) -> Command {
        // Through `env`, since a timed command keeps only its arguments and its folder.
        let mut command = Command::new("env");
        command.current_dir(&self.folder).arg(format!("LLVM_PROFILE_FILE={}", profile.display()));
        command.args(launcher).arg(&self.path).args(work.map(|number| number.to_string()));
        command
    }
}

fn clang(pgokit: &Path, variant: Variant, sources: &[&str], out: &Path) -> (Command, PathBuf) {
    let mut command = Command::new("clang-22");
    match variant {
        Variant::Plain => &mut command,
        Variant::Full => command.arg("-fprofile-generate"),
        Variant::FastBurst => {
            command.args(["-fprofile-generate", "-mllvm", "-sampled-instrumentation"])
        }
        Variant::Adaptive | Variant::Exact => {
            command = Command::new(pgokit);
            command.args(["cc", variant.sampling(), "--", "clang-22"])
        }
        Variant::Optimised(profile) => command.arg(format!("-fprofile-use={}", profile.display())),
    };
    let program = out.join("program");
    command.arg("-O2").args(sources).args(["-lm", "-o"]).arg(&program);
    (command, program)
}

fn cargo(pgokit: &Path, variant: Variant, out: &Path) -> Result<(Command, PathBuf)> {
    let host = process::read(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let (mut command, mut built) = (process::cargo(), out.to_owned());
    let flags = match variant {
        Variant::Plain => String::new(),
        Variant::Full => "-Cprofile-generate".into(),
        Variant::FastBurst => "-Cprofile-generate\x1f-Cllvm-args=-sampled-instrumentation".into(),
        Variant::Adaptive | Variant::Exact => {
            command = Command::new(pgokit);
            command.args(["cargo", variant.sampling(), "--"]);
            built.push("pgokit");
            String::new()
        }
        Variant::Optimised(profile) => format!("-Cprofile-use={}", profile.display()),
    };
    command.args(["build", "--release", "--locked", "--target", &host, "--target-dir"]).arg(out);
    command.env("CARGO_ENCODED_RUSTFLAGS", flags);
    Ok((command, built.join(host).join("release/mixed")))
}
