//! Asks a compiler which profiles it can use.

use std::path::Path;
use std::process::Command;

use super::emitted;
use super::error::{Error, NEWEST_LLVM};
use crate::process;

/// The first LLVM release to write each indexed version.
const INDEXED_VERSIONS: [(u32, u32); 8] =
    [(13, 7), (15, 8), (16, 9), (17, 10), (18, 11), (19, 12), (22, 13), (23, 14)];

/// Returns the indexed profile version to write for a clang or rustc, given by
/// its path or by a name on `PATH`.
pub fn indexed_version_for(compiler: &Path) -> Result<u32, Error> {
    match identify(&ask(compiler, "--version")?)? {
        Compiler::Rustc => for_rustc(&ask(compiler, "-vV")?),
        Compiler::Clang(llvm) if llvm > NEWEST_LLVM => Err(Error::TooNew(format!("LLVM {llvm}"))),
        Compiler::Clang(llvm) => for_release(llvm),
        Compiler::UnnumberedClang => emitted::indexed_version(compiler),
    }
}

/// The LLVM release of a clang or rustc, or `None` if its numbers are a vendor's or a snapshot's.
pub(crate) fn llvm_release(compiler: &Path) -> Result<Option<u32>, Error> {
    Ok(match identify(&ask(compiler, "--version")?)? {
        Compiler::Rustc => Some(rustc_release(&ask(compiler, "-vV")?)?),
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

pub(super) fn for_rustc(details: &str) -> Result<u32, Error> {
    // A later LLVM reads every earlier version, and the version does not affect
    // rustc's hashes, so the end of the table serves a newer rustc as well.
    for_release(rustc_release(details)?)
}

fn for_release(llvm: u32) -> Result<u32, Error> {
    let row = INDEXED_VERSIONS.iter().rfind(|&&(first, _)| first <= llvm);
    row.map(|&(_, version)| version).ok_or_else(|| Error::TooOld(format!("LLVM {llvm}")))
}

/// The major and minor version that follow `label`.
pub(super) fn version_after(text: &str, label: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split_once(label)?.1.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn ask(compiler: &Path, flag: &str) -> Result<String, Error> {
    Ok(process::answer(Command::new(compiler).arg(flag), flag)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn banners_identify_compilers() {
        for (banner, expected) in [
            ("rustc 1.95.0 (59807616e 2026-04-14)", Compiler::Rustc),
            ("Debian clang version 16.0.6 (15~deb12u1)\nTarget: x86_64", Compiler::Clang(16)),
            ("clang version 22.1.8", Compiler::Clang(22)),
            ("clang version 24.0.0git", Compiler::Clang(24)),
            ("clang version 22.0.0git", Compiler::UnnumberedClang),
            ("Android (12027248, +pgo) clang version 18.0.1", Compiler::UnnumberedClang),
            ("Apple clang version 17.0.0 (clang-1700.0.13.5)", Compiler::UnnumberedClang),
        ] {
            assert_eq!(identify(banner).unwrap(), expected, "{banner}");
        }
    }

    #[test]
    fn other_programs_are_refused() {
        let gnu =
            |name| identify(&format!("{name} 12.2.0\nCopyright Free Software Foundation, Inc."));
        for name in ["gcc (GCC)", "cc (Debian)", "x86_64-linux-gnu-g++-12 (Debian)", "gcc.exe"] {
            assert!(matches!(gnu(name), Err(Error::Gcc)), "{name}");
        }
        assert!(matches!(gnu("ls (GNU coreutils)"), Err(Error::Unrecognised(_))));
        assert!(matches!(identify(""), Err(Error::Unrecognised(_))));
        let empty = tempfile::tempdir().unwrap();
        assert!(matches!(indexed_version_for(&empty.path().join("clang")), Err(Error::Run(_))));
    }

    #[test]
    fn each_release_has_its_version() {
        let versions: Vec<_> = (13..=23).map(|llvm| for_release(llvm).unwrap()).collect();
        assert_eq!(versions, [7, 7, 8, 9, 10, 11, 12, 12, 12, 13, 14]);
        assert!(matches!(for_release(12), Err(Error::TooOld(_))));
    }

    #[test]
    fn rustc_goes_by_its_llvm() {
        assert_eq!(for_rustc("rustc 1.85.0\nLLVM version: 19.1.7\n").unwrap(), 12);
        assert_eq!(for_rustc("rustc 2.0.0\nLLVM version: 40.1.0\n").unwrap(), 14);
        assert!(matches!(
            for_rustc("rustc 1.95.0\nCranelift version: 0.1"),
            Err(Error::Unrecognised(_))
        ));
        // The oldest rustc that builds this crate has LLVM 22.
        assert!(indexed_version_for(Path::new("rustc")).unwrap() >= 13);
    }

    #[test]
    #[ignore = "needs clang-16, clang-19 and clang-22"]
    fn real_clangs_answer_by_number_and_by_output() {
        for (clang, by_number, by_output) in [
            ("clang-16", 9, 7),
            ("clang-19", 12, 12),
            ("clang-22", 13, 13),
            ("clang-cl-22", 13, 13),
        ] {
            assert_eq!(indexed_version_for(Path::new(clang)).unwrap(), by_number, "{clang}");
            assert_eq!(emitted::indexed_version(Path::new(clang)).unwrap(), by_output, "{clang}");
        }
    }
}
