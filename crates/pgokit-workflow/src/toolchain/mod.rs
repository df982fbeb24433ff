//! Asks a compiler which profiles it can use.

mod emitted;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

pub(crate) use emitted::raw_version;

/// The first LLVM release to write each indexed version.
const INDEXED_VERSIONS: [(u32, u32); 8] =
    [(13, 7), (15, 8), (16, 9), (17, 10), (18, 11), (19, 12), (22, 13), (23, 14)];

/// The last release that the table is known to cover.
const NEWEST_LLVM: u32 = 23;

/// Why a compiler gave no answer. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program did not start.
    #[error("cannot run it: {0}; give the path of a clang or rustc, or a name on PATH")]
    Run(io::Error),
    /// The program started and failed.
    #[error("it failed when asked about itself ({0}); repair it, or pass --indexed-version")]
    Failed(String),
    /// The program is GCC.
    #[error("it is GCC, which cannot use LLVM profiles; name a clang or rustc")]
    Gcc,
    /// The program is not a compiler that can be asked.
    #[error(
        "it names no LLVM version (it says {0:?}); name a clang or rustc, or pass \
         --indexed-version"
    )]
    Unrecognised(String),
    /// The compiler needs an indexed version below 7.
    #[error("it is built on {0}; the oldest supported is LLVM 13, so use a newer compiler")]
    TooOld(String),
    /// The compiler is a clang whose function hashes may need a later version.
    #[error(
        "it is built on {0}, which is newer than LLVM {NEWEST_LLVM}; update pgokit, or pass \
         --indexed-version 14 and watch for the compiler's warnings about mismatched data"
    )]
    TooNew(String),
    /// The compiler had to be tried out, and its output made no sense.
    #[error(
        "its version number is not an LLVM release's, and its output does not show which \
         profiles it uses; pass --indexed-version"
    )]
    Undecided,
    /// There was nowhere to write the source that tries the compiler out.
    #[error("cannot write a temporary file: {0}; set TMPDIR, or pass --indexed-version")]
    Scratch(io::Error),
}

/// Returns the indexed profile version to write for a clang or rustc, given by
/// its path or by a name on `PATH`.
pub fn indexed_version_for(compiler: &Path) -> Result<u32, Error> {
    match identify(&output_of(Command::new(compiler).arg("--version"))?)? {
        Compiler::Rustc => for_rustc(&output_of(Command::new(compiler).arg("-vV"))?),
        Compiler::Clang(llvm) if llvm > NEWEST_LLVM => Err(Error::TooNew(format!("LLVM {llvm}"))),
        Compiler::Clang(llvm) => for_release(llvm),
        Compiler::UnnumberedClang => emitted::indexed_version(compiler),
    }
}

/// The LLVM release of a clang or rustc, or `None` if its numbers are a vendor's or a snapshot's.
pub(crate) fn llvm_release(compiler: &Path) -> Result<Option<u32>, Error> {
    Ok(match identify(&output_of(Command::new(compiler).arg("--version"))?)? {
        Compiler::Rustc => Some(rustc_release(&output_of(Command::new(compiler).arg("-vV"))?)?),
        Compiler::Clang(llvm) => Some(llvm),
        Compiler::UnnumberedClang => None,
    })
}

#[derive(Debug, PartialEq, Eq)]
enum Compiler {
    Rustc,
    /// A clang from this LLVM release.
    Clang(u32),
    /// A clang with a vendor's own numbers, or from between two releases.
    UnnumberedClang,
}

fn identify(banner: &str) -> Result<Compiler, Error> {
    let first_line = banner.lines().next().unwrap_or_default();
    if first_line.starts_with("rustc ") {
        return Ok(Compiler::Rustc);
    }
    // Apple's `gcc` is clang too, and may put a "Configured with" line first.
    let vendors = ["Apple clang version ", "Apple LLVM version ", "oneAPI DPC++/C++ Compiler "];
    if vendors.iter().any(|vendor| banner.contains(vendor)) {
        return Ok(Compiler::UnnumberedClang);
    }
    match version_after(banner, "clang version ") {
        // Since 18, releases are N.1 and N.0 is a snapshot, as in Android's NDK.
        // It may date from before that release's change of format.
        Some((18..=NEWEST_LLVM, 0)) => Ok(Compiler::UnnumberedClang),
        Some((major, _)) => Ok(Compiler::Clang(major)),
        None if banner.contains("Free Software Foundation") && is_gcc_driver(first_line) => {
            Err(Error::Gcc)
        }
        None => Err(Error::Unrecognised(first_line.to_owned())),
    }
}

/// GCC's banner starts with the name that it was called by.
fn is_gcc_driver(first_line: &str) -> bool {
    first_line.split([' ', '-', '.']).any(|word| matches!(word, "gcc" | "cc" | "c++" | "g++"))
}

fn rustc_release(details: &str) -> Result<u32, Error> {
    let first_line = || details.lines().next().unwrap_or_default().to_owned();
    let (llvm, _) = version_after(details, "LLVM version: ")
        .ok_or_else(|| Error::Unrecognised(first_line()))?;
    Ok(llvm)
}

fn for_rustc(details: &str) -> Result<u32, Error> {
    // A later LLVM reads every earlier version, and the version does not affect
    // rustc's hashes, so the end of the table serves a newer rustc as well.
    for_release(rustc_release(details)?)
}

fn for_release(llvm: u32) -> Result<u32, Error> {
    let row = INDEXED_VERSIONS.iter().rfind(|&&(first, _)| first <= llvm);
    row.map(|&(_, version)| version).ok_or_else(|| Error::TooOld(format!("LLVM {llvm}")))
}

/// The major and minor version that follow `label`.
pub(crate) fn version_after(text: &str, label: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split_once(label)?.1.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn output_of(command: &mut Command) -> Result<String, Error> {
    let output = command.stdin(Stdio::null()).output().map_err(Error::Run)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let reason = stderr.lines().next().map_or_else(|| output.status.to_string(), String::from);
        return Err(Error::Failed(reason));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
