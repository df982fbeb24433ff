//! Tries a compiler out on an empty program.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use pgokit_instrument::RELEASES;

use crate::process;
use crate::toolchain::{self, Gcc, OLDEST_GCC, Rustc, RustcError};

const EMPTY_C: &str = "int main(void) { return 0; }\n";

/// What a compiler is, or else what it was looked for as.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Rustc,
    Clang,
    Gcc,
}

/// A compiler on `PATH`, or one that the environment names.
#[allow(missing_docs)]
pub struct Compiler {
    pub kind: Kind,
    pub path: PathBuf,
    /// The first line that it prints about itself.
    pub version: Option<String>,
    /// What it can do, or why it cannot be used at all.
    pub abilities: Result<Abilities, String>,
}

/// What a compiler can do. GCC has none of LLVM's numbers.
pub struct Abilities {
    /// Its LLVM release, unless its numbers are not a release's.
    pub llvm: Option<u32>,
    /// The raw version that its programs write.
    pub raw_version: Option<u32>,
    /// The newest indexed version that it is known to read.
    pub indexed_version: Option<u32>,
    /// Whether an instrumented program links.
    pub runtime: Result<(), String>,
    /// Whether sampled instrumentation is available.
    pub sampling: Result<(), String>,
}

impl Kind {
    /// The program's usual name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rustc => "rustc",
            Self::Clang => "clang",
            Self::Gcc => "gcc",
        }
    }
}

impl Compiler {
    pub(super) fn try_out(kind: Kind, path: PathBuf, pgokit: &Path) -> io::Result<Self> {
        let known = toolchain::llvm_release(&path).and_then(|llvm| {
            match toolchain::indexed_version_for(&path) {
                Err(error @ toolchain::Error::TooOld(_)) => Err(error),
                indexed => Ok((llvm, indexed.ok())),
            }
        });
        let is_gcc = kind == Kind::Clang && matches!(known, Err(toolchain::Error::Gcc));
        let kind = if is_gcc { Kind::Gcc } else { kind };
        let abilities = match known {
            _ if is_gcc => gcc_abilities(&path)?,
            Ok((llvm, indexed)) => Ok(abilities(kind, &path, pgokit, llvm, indexed)?),
            Err(error) => Err(error.to_string()),
        };
        Ok(Self { kind, version: toolchain::version_line(&path, "--version"), path, abilities })
    }
}

fn abilities(
    kind: Kind,
    compiler: &Path,
    pgokit: &Path,
    llvm: Option<u32>,
    indexed_version: Option<u32>,
) -> io::Result<Abilities> {
    let (name, text, instrument, emit_ir): (_, _, _, &[_]) = match kind {
        Kind::Rustc => ("probe.rs", "fn main() {}\n", "-Cprofile-generate", &["--emit=llvm-ir"]),
        _ => ("probe.c", EMPTY_C, "-fprofile-generate", &["-S", "-emit-llvm"]),
    };
    let scratch = tempfile::tempdir()?;
    let [source, ir, product] = [name, "probe.ll", "probe"].map(|name| scratch.path().join(name));
    fs::write(&source, text)?;
    // The working folder stays the user's, since rustup picks the toolchain by it.
    let compile = |flags: &[&str], output: &Path| {
        let mut command = Command::new(compiler);
        succeeds(command.arg(instrument).args(flags).arg(&source).arg("-o").arg(output))
    };
    let ir = compile(emit_ir, &ir).ok().and_then(|()| fs::read_to_string(&ir).ok());
    let runtime = compile(&[], &product);
    let sampling = match (kind, llvm) {
        (Kind::Rustc, _) => check_sampling(compiler).map_err(|error| error.to_string()),
        (_, Some(release)) if !RELEASES.contains(&release) => {
            let (first, last) = RELEASES.into_inner();
            Err(format!("it is clang {release}, and sampling needs clang {first} to {last}"))
        }
        // Each clang has its own libLLVM, and two of those may not get on in one process.
        _ => {
            let mut command = Command::new(pgokit);
            command.args(["cc", "--sampling", "adaptive", "--"]).arg(compiler);
            succeeds(command.arg("-c").arg(&source).arg("-o").arg(&product))
        }
    };
    let raw_version = ir.as_deref().and_then(toolchain::raw_version);
    Ok(Abilities { llvm, raw_version, indexed_version, runtime, sampling })
}

fn gcc_abilities(compiler: &Path) -> io::Result<Result<Abilities, String>> {
    match Gcc::ask(compiler) {
        Ok(gcc) if gcc.major() >= OLDEST_GCC => {}
        Ok(gcc) => {
            return Ok(Err(format!(
                "it is GCC {}, and PGO needs GCC {OLDEST_GCC} or later",
                gcc.release
            )));
        }
        Err(error) => return Ok(Err(error.to_string())),
    }
    let scratch = tempfile::tempdir()?;
    let [source, product] = ["probe.c", "probe"].map(|name| scratch.path().join(name));
    fs::write(&source, EMPTY_C)?;
    let mut command = Command::new(compiler);
    let runtime = succeeds(command.arg("-fprofile-generate").arg(source).arg("-o").arg(product));
    let sampling = Err("it needs clang".into());
    Ok(Ok(Abilities { llvm: None, raw_version: None, indexed_version: None, runtime, sampling }))
}

/// Checks that programs which `rustc` builds for its own host can be sampled.
fn check_sampling(rustc: &Path) -> Result<(), RustcError> {
    let rustc = Rustc::ask(rustc.into(), None)?;
    rustc.check_target(rustc.host()?)?;
    rustc.llvm_library().map(drop)
}

fn succeeds(command: &mut Command) -> Result<(), String> {
    process::answer(command, "the compiler").map(drop).map_err(|error| error.reason())
}
