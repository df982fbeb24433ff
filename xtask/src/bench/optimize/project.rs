//! A program to optimise: how it is built, trained and counted.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::bench::{Bench, instructions};
use crate::process;

pub(super) const CLANG: &str = "clang-22";

#[derive(Clone, Copy)]
pub(super) enum Language {
    /// A Cargo package with this one program.
    Rust { bin: &'static str },
    /// One run of clang, with these arguments.
    C { arguments: &'static [&'static str] },
}

pub(super) struct Project<'a> {
    pub(super) bench: &'a Bench<'a>,
    pub(super) name: &'static str,
    pub(super) language: Language,
    /// The program's arguments in a training run.
    pub(super) training: Vec<String>,
    folder: PathBuf,
    host: String,
    /// Keeps a kept build from being compared with one by another compiler, or trained otherwise.
    key: u64,
}

/// A program, and the time that it took to make from nothing.
pub(super) struct Built {
    pub(super) program: PathBuf,
    pub(super) seconds: f64,
    /// Whether that time is an earlier run's, when the machine's load may have been different.
    pub(super) reused: bool,
}

pub(super) struct Counted {
    pub(super) instructions: f64,
    output: String,
}

impl<'a> Project<'a> {
    pub(super) fn new(
        bench: &'a Bench<'a>,
        name: &'static str,
        folder: PathBuf,
        language: Language,
        training: Vec<String>,
        compilers: &str,
    ) -> Result<Self> {
        if let Language::Rust { .. } = language {
            // Downloads are no part of any timed build.
            process::run(process::cargo().current_dir(&folder).args(["fetch", "-q", "--locked"]))?;
        }
        let host = process::read(Command::new("rustc").args(["--print", "host-tuple"]))?;
        let mut hasher = DefaultHasher::new();
        (compilers, &training).hash(&mut hasher);
        Ok(Self { bench, name, language, training, folder, host, key: hasher.finish() })
    }

    /// A command in the project's folder, whose builds go to `scratch` and take no outside flags.
    pub(super) fn command(&self, program: impl AsRef<Path>, scratch: &Path) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder).stdin(Stdio::null());
        command.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        command.env("CARGO_TARGET_DIR", scratch).env("CARGO_TERM_QUIET", "true");
        // ripgrep asks for debug information, which only makes each build slower.
        command.env("CARGO_PROFILE_RELEASE_DEBUG", "0");
        command
    }

    /// Where a build into `scratch` leaves the program.
    pub(super) fn product(&self, scratch: &Path) -> PathBuf {
        match self.language {
            Language::Rust { bin } => scratch.join(&self.host).join("release").join(bin),
            Language::C { .. } => scratch.join("program"),
        }
    }

    /// Builds with the stock compiler and these further flags.
    pub(super) fn build(&self, flags: &[&str], scratch: &Path) -> Result<PathBuf> {
        let program = self.product(scratch);
        match self.language {
            Language::Rust { .. } => process::run(
                self.command("cargo", scratch)
                    .args(["build", "--release", "--locked", "--target", &self.host])
                    .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")),
            ),
            Language::C { arguments } => process::run(
                self.command(CLANG, scratch).args(flags).args(arguments).arg("-o").arg(&program),
            ),
        }?;
        Ok(program)
    }

    pub(super) fn train(&self, program: &Path, scratch: &Path) -> Result<()> {
        let mut command = self.command(program, scratch);
        process::run(
            command.args(&self.training).env_remove("LLVM_PROFILE_FILE").stdout(Stdio::null()),
        )
    }

    /// Returns the program kept under `label`. If there is none, `make` builds it in an empty folder.
    pub(super) fn kept(
        &self,
        label: &str,
        make: impl FnOnce(&Path) -> Result<PathBuf>,
    ) -> Result<Built> {
        let name = format!("{}/{:016x}/{label}", self.name, self.key);
        let mut reused = true;
        let folder = self.bench.cache.file(&name, |folder| {
            reused = false;
            let (scratch, start) = (self.scratch()?, Instant::now());
            let program = make(scratch.path())?;
            fs::create_dir(folder)?;
            fs::write(folder.join("seconds"), start.elapsed().as_secs_f64().to_string())?;
            Ok(fs::rename(program, folder.join("program"))?)
        })?;
        let seconds = fs::read_to_string(folder.join("seconds"))?.parse();
        let seconds =
            seconds.with_context(|| format!("remove the damaged {}", folder.display()))?;
        Ok(Built { program: folder.join("program"), seconds, reused })
    }

    pub(super) fn plain(&self) -> Result<Built> {
        self.kept("plain", |scratch| self.build(&[], scratch))
    }

    /// Runs the command under test, from nothing. Its result is never reused.
    pub(super) fn optimize(&self, bolt: bool) -> Result<Built> {
        let label = format!("{}-pgokit{}", self.name, if bolt { "-bolt" } else { "" });
        eprintln!("Building {label}");
        let (program, scratch) = (self.bench.cache.output(&label), self.scratch()?);
        if program.exists() {
            fs::remove_file(&program)?;
        }
        let training: Vec<_> = self.training.iter().map(|word| quoted(word)).collect();
        let mut command = self.command(&self.bench.pgokit, scratch.path());
        command.args(["optimize", "--train", &format!("{{bin}} {}", training.join(" "))]);
        command.args(bolt.then_some("--bolt")).arg("-o").arg(&program);
        if let Language::C { arguments } = self.language {
            let build = format!("$CC {} -o program", arguments.join(" "));
            command.args(["--build", &build, "--bin", "program"]).env("CC", CLANG);
        }
        let start = Instant::now();
        // Its own table must stay out of the report.
        process::read(&mut command)?;
        Ok(Built { program, seconds: start.elapsed().as_secs_f64(), reused: false })
    }

    /// Counts one run, which must print what the run of the `plain` build did.
    pub(super) fn count(
        &self,
        program: &Path,
        arguments: &[String],
        plain: Option<&Counted>,
    ) -> Result<Counted> {
        let (instructions, output) = instructions::count(|launcher| {
            let mut command = Command::new("env");
            command.current_dir(&self.folder).args(launcher).arg(program).args(arguments);
            command
        })?;
        let program = program.display();
        ensure!(!output.is_empty(), "{program} printed nothing");
        ensure!(
            plain.is_none_or(|plain| plain.output == output),
            "the output of {program} differs"
        );
        eprintln!("{program} ran {instructions} instructions");
        Ok(Counted { instructions, output })
    }

    fn scratch(&self) -> Result<TempDir> {
        Ok(tempfile::tempdir_in(self.bench.cache.build_dir())?)
    }
}

/// One word of a shell command.
fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
