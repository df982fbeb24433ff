//! The programs that the sampling benchmark builds, and the ways in which it builds them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, mem};

use anyhow::{Context, Result, ensure};

use crate::bench::{Bench, instructions, programs};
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
    /// The same, with this as its earlier profile.
    Guided(&'a Path),
    /// Every update, with pgokit's runtime.
    Exact,
    /// The stock compiler's optimised build, from this profile.
    Optimised(&'a Path),
}

impl Variant<'_> {
    /// pgokit's own flag.
    fn flag(self) -> String {
        match self {
            Self::Exact => "--sampling=off".into(),
            Self::Guided(profile) => format!("--earlier-profile={}", profile.display()),
            _ => "--sampling=adaptive".into(),
        }
    }
}

/// One way to build a workload.
#[derive(Clone, Copy)]
pub(super) struct Build<'a> {
    pub(super) label: &'a str,
    pub(super) variant: Variant<'a>,
    /// Whether all of the code is in a shared library. The program then only starts it.
    pub(super) is_library: bool,
    /// Whether nothing in it depends on pgokit, so that it and its figures serve later runs too.
    pub(super) is_kept: bool,
}

impl<'a> Build<'a> {
    pub(super) const fn new(label: &'a str, variant: Variant<'a>) -> Self {
        let is_kept = matches!(variant, Variant::Plain | Variant::Full | Variant::FastBurst);
        Self { label, variant, is_library: false, is_kept }
    }
}

pub(super) struct Program {
    pub(super) path: PathBuf,
    folder: PathBuf,
    is_kept: bool,
    /// The processor time of the build.
    pub(super) build_seconds: f64,
}

/// A run on one thread, under cachegrind.
pub(super) struct Counted {
    pub(super) instructions: f64,
    pub(super) output: String,
    pub(super) profile: PathBuf,
}

impl Workload {
    /// Only Lua, since one row shows what a library costs.
    pub(super) fn is_also_library(&self) -> bool {
        self.name == WORKLOADS[0].name
    }

    /// Builds from nothing, unless an earlier run has kept the program.
    pub(super) fn build(&self, bench: &Bench, build: Build) -> Result<Program> {
        let folder = (self.folder)(&bench.cache.build_dir())?;
        let path = bench.cache.build_dir().join(format!("{}-{}", self.name, build.label));
        let seconds = remembered(&path.with_extension("seconds"), build.is_kept, || {
            eprintln!("Building {}, {}", self.name, build.label);
            Ok(self.compile(bench, build, &folder, &path)?.to_string())
        })?;
        Ok(Program { path, folder, is_kept: build.is_kept, build_seconds: seconds.trim().parse()? })
    }

    fn compile(&self, bench: &Bench, build: Build, folder: &Path, path: &Path) -> Result<f64> {
        let scratch = tempfile::tempdir_in(bench.cache.build_dir())?;
        let (mut command, built) = if self.c_sources.is_empty() {
            process::run(process::cargo().current_dir(folder).args(["fetch", "-q", "--locked"]))?;
            cargo(&bench.pgokit, build.variant, scratch.path())?
        } else {
            clang(&bench.pgokit, build.variant, self.c_sources, scratch.path())
        };
        command.args(["-fPIC", "-shared"].iter().filter(|_| build.is_library));

        let before = children_seconds();
        let output = command.current_dir(folder).output().context("cannot start the build")?;
        let seconds = children_seconds() - before;
        let messages = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "the build failed:\n{messages}");
        ensure!(!messages.contains("mismatch"), "the profile does not match:\n{messages}");
        if build.is_library {
            let library = path.with_extension("so");
            fs::rename(built, &library)?;
            process::run(Command::new("clang-22").arg(library).arg("-o").arg(path))?;
        } else {
            fs::rename(built, path)?;
        }
        Ok(seconds)
    }
}

impl Program {
    /// The command that runs the program under `launcher`, and writes its profile to `profile`.
    pub(super) fn command(&self, launcher: &[&str], profile: &Path, work: [u32; 2]) -> Command {
        // Through `env`, so that the first word is a program with or without a launcher.
        let mut command = Command::new("env");
        command.current_dir(&self.folder).env("LLVM_PROFILE_FILE", profile);
        command.args(launcher).arg(&self.path).args(work.map(|number| number.to_string()));
        command
    }

    pub(super) fn count(&self, rounds: u32) -> Result<Counted> {
        let profile = self.path.with_extension(format!("{rounds}.profraw"));
        let text = remembered(&profile.with_extension("count"), self.is_kept, || {
            let run =
                instructions::count(|launcher| self.command(launcher, &profile, [rounds, 1]))?;
            Ok(serde_json::to_string(&run)?)
        })?;
        let (instructions, output) = serde_json::from_str(&text)?;
        Ok(Counted { instructions, output, profile })
    }
}

/// The text of `file` if it `is_kept` and exists. Otherwise `make` gives the text.
fn remembered(file: &Path, is_kept: bool, make: impl FnOnce() -> Result<String>) -> Result<String> {
    if let Ok(text) = fs::read_to_string(file)
        && is_kept
        && !text.is_empty()
    {
        return Ok(text);
    }
    let text = make()?;
    fs::write(file, &text)?;
    Ok(text)
}

/// The processor time of all child processes that have ended.
fn children_seconds() -> f64 {
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum()
}

fn clang(pgokit: &Path, variant: Variant, sources: &[&str], out: &Path) -> (Command, PathBuf) {
    let mut command = Command::new("clang-22");
    match variant {
        Variant::Plain => &mut command,
        Variant::Full => command.arg("-fprofile-generate"),
        Variant::FastBurst => {
            command.args(["-fprofile-generate", "-mllvm", "-sampled-instrumentation"])
        }
        Variant::Adaptive | Variant::Guided(_) | Variant::Exact => {
            command = Command::new(pgokit);
            command.args(["cc", &variant.flag(), "--", "clang-22"])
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
        Variant::Adaptive | Variant::Guided(_) | Variant::Exact => {
            command = Command::new(pgokit);
            command.args(["cargo", &variant.flag(), "--"]);
            built.push("pgokit");
            String::new()
        }
        Variant::Optimised(profile) => format!("-Cprofile-use={}", profile.display()),
    };
    command.args(["build", "--release", "--locked", "--target", &host, "--target-dir"]).arg(out);
    command.env("CARGO_ENCODED_RUSTFLAGS", flags);
    Ok((command, built.join(host).join("release/mixed")))
}
