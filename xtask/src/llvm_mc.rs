//! Asking LLVM's disassembler what it calls instructions.

use std::fmt::Write as _;
use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The release whose names BOLT's hashes are made of.
const LLVM_MC: &str = "llvm-mc-22";

/// The opcode name of each encoding that is exactly one instruction to LLVM.
///
/// `separator` is a valid instruction that differs from all the encodings.
pub(crate) fn opcode_names(
    flags: &[&str],
    encodings: &[&[u8]],
    separator: &[u8],
) -> Result<Vec<Option<String>>> {
    // Brackets keep a failure from spilling into the next encoding.
    let mut input = String::new();
    for bytes in
        [separator].into_iter().chain(encodings.iter().flat_map(|&bytes| [bytes, separator]))
    {
        input.push('[');
        bytes.iter().try_for_each(|byte| write!(input, "{byte:#x} "))?;
        input.push_str("]\n");
    }
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, input)?;
    // Invalid encodings are expected, and make it warn and fail.
    let output = Command::new(LLVM_MC)
        .args(["--disassemble", "--show-inst"])
        .args(flags)
        .arg(file.path())
        .stderr(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {LLVM_MC}; install the package llvm-22"))?;

    let text = String::from_utf8_lossy(&output.stdout);
    let mut instructions = text.lines().filter_map(|line| line.split_once("<MCInst #"));
    let (separator, _) = instructions.next().context("llvm-mc decoded nothing")?;
    let mut names = Vec::new();
    let mut group = Vec::new();
    for (assembly, dump) in instructions {
        if assembly == separator {
            names.push(group.pop().filter(|_| group.is_empty()));
            group.clear();
        } else {
            group.extend(dump.split([' ', '>']).nth(1).map(str::to_owned));
        }
    }
    ensure!(
        names.len() == encodings.len(),
        "{} answers to {} encodings",
        names.len(),
        encodings.len()
    );
    Ok(names)
}
