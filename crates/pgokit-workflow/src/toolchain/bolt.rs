//! llvm-bolt and its runtime.

use std::path::PathBuf;

use super::search::{banner, releases_of};
use super::version::version_after;

/// The library that llvm-bolt links into a program that it instruments.
const RUNTIME: &str = "libbolt_rt_instr.a";

/// An llvm-bolt that runs.
pub struct Bolt {
    /// Where it is.
    pub path: PathBuf,
    /// Its LLVM release.
    pub llvm: Option<u32>,
    /// Its instrumentation runtime.
    pub runtime: Option<PathBuf>,
}

impl Bolt {
    /// Those on `PATH`. A build uses the first.
    pub(crate) fn candidates() -> Vec<PathBuf> {
        releases_of("llvm-bolt")
    }

    pub(crate) fn ask(path: PathBuf) -> Option<Self> {
        let llvm = version_after(&banner(&path, "--version")?, "LLVM version ").map(|it| it.0);
        // Distributions link to it from outside its own tree.
        let real = path.canonicalize().ok()?;
        let root = real.ancestors().nth(2).unwrap_or(&real);
        let files = ["lib", "lib64"].map(|folder| root.join(folder).join(RUNTIME));
        Some(Self { path, llvm, runtime: files.into_iter().find(|file| file.is_file()) })
    }
}
