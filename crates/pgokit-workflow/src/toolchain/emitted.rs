//! Finds a clang's indexed version from the code that it emits.
//!
//! The raw version that it writes narrows it to a few releases, and the oldest of
//! those writes a version that all of them read. That leaves raw version 10,
//! where indexed 12 and 13 select different front-end hashes; the hashes of some
//! sample functions show which.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use super::error::Error;
use crate::process;

/// An unmasked hash has its top four bits clear one time in sixteen, so this
/// many samples leave no doubt.
const SAMPLES: usize = 16;

/// Clang hashes a function with MD5 only if it has more than ten branches.
const BRANCHES: usize = 11;

pub(super) fn indexed_version(clang: &Path) -> Result<u32, Error> {
    let mut source = tempfile::NamedTempFile::new().map_err(Error::Scratch)?;
    for sample in 0..SAMPLES {
        let body = "if (x) x--; ".repeat(BRANCHES + sample);
        writeln!(source, "void f{sample}(int x) {{ {body}}}").map_err(Error::Scratch)?;
    }
    let compile = |flags: &[&str]| {
        // The driver mode lets clang-cl take the same flags.
        let common = ["--driver-mode=gcc", "-S", "-emit-llvm", "-o", "-", "-x", "c"];
        process::answer(Command::new(clang).args(common).args(flags).arg(source.path()), "clang")
    };

    match raw_version(&compile(&["-fprofile-generate"])?).ok_or(Error::Undecided)? {
        raw @ ..7 => Err(Error::TooOld(format!("an LLVM that writes raw version {raw}"))),
        7 | 8 => Ok(7),
        9 => Ok(11),
        10 => {
            let ir = compile(&["-fprofile-instr-generate", "-Xclang", "-disable-llvm-passes"])?;
            Ok(if masks_hashes(&ir).ok_or(Error::Undecided)? { 13 } else { 12 })
        }
        11 => Ok(14),
        raw => Err(Error::TooNew(format!("an LLVM that writes raw version {raw}"))),
    }
}

/// The version is the low half of a constant whose high half holds flags.
pub(crate) fn raw_version(ir: &str) -> Option<u32> {
    let line = ir.lines().find(|line| line.starts_with("@__llvm_profile_raw_version "))?;
    Some(first_i64(line)? as u32)
}

/// Whether the top four bits of each function's hash are clear.
fn masks_hashes(ir: &str) -> Option<bool> {
    let calls = ir.lines().filter(|line| line.contains("call void @llvm.instrprof.increment("));
    let hashes: Vec<u64> = calls.map(first_i64).collect::<Option<_>>()?;
    (hashes.len() >= SAMPLES).then(|| hashes.iter().all(|hash| hash >> 60 == 0))
}

fn first_i64(line: &str) -> Option<u64> {
    let digits = line.split_once("i64 ")?.1.split([',', ' ']).next()?;
    digits.parse().ok().map(i64::cast_unsigned)
}
