//! The benchmarks' input sets, built once and kept.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::merge::RIVAL;
use super::programs::{Ripgrep, Sqlite, Suite};
use super::unshared;
use crate::process;

/// The files in a timed set.
pub(super) const FILES: usize = 200;
/// The files in a set that shows whether memory stays flat.
const MANY_FILES: usize = 2000;

const COVERAGE: &str = "-Cinstrument-coverage";

/// The folder that holds a subfolder for each set, `build` for the programs that write them,
/// and `output` for the results of the commands under test.
pub(super) struct Cache {
    root: PathBuf,
}

impl Cache {
    pub(super) fn open(root: &Path) -> Result<Self> {
        for folder in ["build", "output"] {
            fs::create_dir_all(root.join(folder))
                .with_context(|| format!("cannot create folders in {}", root.display()))?;
        }
        Ok(Self { root: root.canonicalize()? })
    }

    pub(super) fn output(&self, name: &str) -> PathBuf {
        self.root.join("output").join(name)
    }

    pub(super) fn build_dir(&self) -> PathBuf {
        self.root.join("build")
    }

    /// Returns the path of one file. If it is missing, `write` writes it to a path.
    pub(super) fn file(
        &self,
        name: &str,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let file = self.root.join(name);
        if !file.exists() {
            eprintln!("Building {}", file.display());
            self.build(&file, write)?;
        }
        Ok(file)
    }

    /// A file gets its name only when whole, so an interrupted build can be resumed.
    fn build(&self, file: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        fs::create_dir_all(file.parent().unwrap_or(&self.root))?;
        let stage = tempfile::tempdir_in(&self.root)?;
        let partial = stage.path().join("partial");
        write(&partial)
            .and_then(|()| Ok(fs::rename(&partial, file)?))
            .with_context(|| format!("cannot build {}", file.display()))
    }

    /// Returns the paths of a set. If one is missing, `prepare` gives a function that writes file
    /// number `n`, counting from 1, to a path.
    pub(super) fn set<W: FnMut(usize, &Path) -> Result<()>>(
        &self,
        name: &str,
        count: usize,
        extension: &str,
        prepare: impl FnOnce() -> Result<W>,
    ) -> Result<Vec<PathBuf>> {
        let dir = self.root.join(name);
        let width = count.to_string().len();
        let files: Vec<_> =
            (1..=count).map(|number| dir.join(format!("{number:0width$}.{extension}"))).collect();
        if files.iter().all(|file| file.exists()) {
            return Ok(files);
        }

        eprintln!("Building {}", dir.display());
        let mut write = prepare()?;
        for (number, file) in (1..).zip(&files).filter(|(_, file)| !file.exists()) {
            self.build(file, |partial| write(number, partial))?;
        }
        Ok(files)
    }
}

/// SQLite under clang's IR instrumentation, with value profiles.
pub(super) fn c_pgo(cache: &Cache) -> Result<Vec<PathBuf>> {
    cache.set("c-pgo", FILES, "profraw", || {
        let sqlite = Sqlite::build(&cache.build_dir())?;
        Ok(move |number, path: &Path| sqlite.run(number, path))
    })
}

/// A debug build of ripgrep with coverage instrumentation.
pub(super) fn rust_cov(cache: &Cache) -> Result<Vec<PathBuf>> {
    ripgrep(cache, "rust-cov", COVERAGE)
}

/// A debug build of ripgrep with IR instrumentation, which covers three times the functions.
pub(super) fn rust_pgo(cache: &Cache) -> Result<Vec<PathBuf>> {
    ripgrep(cache, "rust-pgo", "-Cprofile-generate")
}

fn ripgrep(cache: &Cache, name: &str, rustflags: &str) -> Result<Vec<PathBuf>> {
    cache.set(name, FILES, "profraw", || {
        let ripgrep = Ripgrep::build(&cache.build_dir(), name, rustflags)?;
        Ok(move |number, path: &Path| ripgrep.run(number, path))
    })
}

/// Each file of [`rust_cov`], indexed by LLVM's tool.
pub(super) fn indexed(cache: &Cache) -> Result<Vec<PathBuf>> {
    cache.set("indexed", FILES, "profdata", || {
        derive(rust_cov(cache)?, |_, from, to| {
            process::run(Command::new(RIVAL).args(["merge", "-o"]).arg(to).arg(from))
        })
    })
}

/// Each file of [`rust_pgo`], indexed by LLVM's tool without the functions that never ran.
pub(super) fn sparse(cache: &Cache) -> Result<Vec<PathBuf>> {
    cache.set("sparse", FILES, "profdata", || {
        derive(rust_pgo(cache)?, |_, from, to| {
            process::run(Command::new(RIVAL).args(["merge", "--sparse", "-o"]).arg(to).arg(from))
        })
    })
}

/// One run of each test program of a Cargo package, with coverage instrumentation.
pub(super) fn test_programs(cache: &Cache) -> Result<Vec<PathBuf>> {
    cache.set("test-programs", Suite::PROGRAMS, "profraw", || {
        let suite = Suite::build(&cache.build_dir(), "rust-cov", COVERAGE)?;
        Ok(move |number, path: &Path| suite.run(number, path))
    })
}

/// Each file of [`rust_cov`], as if it came from a test binary of its own.
pub(super) fn unshared(cache: &Cache) -> Result<Vec<PathBuf>> {
    cache.set("unshared", FILES, "profraw", || derive(rust_cov(cache)?, unshare))
}

/// Ten hard links to each file of [`rust_pgo`]; copies would take 7 GB.
pub(super) fn many_rust_pgo(cache: &Cache) -> Result<Vec<PathBuf>> {
    cache.set("many-rust-pgo", MANY_FILES, "profraw", || {
        derive(rust_pgo(cache)?, |_, from, to| Ok(fs::hard_link(from, to)?))
    })
}

/// Files that all have different layouts, made from [`c_pgo`] because that is the smallest set.
pub(super) fn many_unshared(cache: &Cache) -> Result<Vec<PathBuf>> {
    cache.set("many-unshared", MANY_FILES, "profraw", || derive(c_pgo(cache)?, unshare))
}

/// A writer that makes each file from the next of `sources`, starting over after the last.
fn derive(
    sources: Vec<PathBuf>,
    convert: fn(usize, &Path, &Path) -> Result<()>,
) -> Result<impl FnMut(usize, &Path) -> Result<()>> {
    Ok(move |number: usize, to: &Path| convert(number, &sources[(number - 1) % sources.len()], to))
}

fn unshare(number: usize, from: &Path, to: &Path) -> Result<()> {
    let profile = unshared::rewrite(&fs::read(from)?, number as u64)
        .with_context(|| format!("cannot rewrite {}", from.display()))?;
    Ok(fs::write(to, profile)?)
}
