//! Writes the tables of LLVM's mnemonics, operands and registers, of which BOLT's block hashes are
//! made. It needs the package llvm-22-dev.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::process;
use crate::workspace::Workspace;

const FOLDER: &str = "crates/pgokit-binary/src/code";

pub(crate) fn run() -> Result<()> {
    let root = Workspace::locate()?.root;
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("llvm_syntax");
    let flags = ["--cxxflags", "--ldflags", "--libs"];
    let flags = process::read(Command::new("llvm-config-22").args(flags))?;
    let mut compile = Command::new("clang++-22");
    compile.arg(root.join("xtask/src/llvm_syntax.cpp")).arg("-o").arg(&program);
    process::run(compile.args(flags.split_whitespace()))?;
    let ask = |triple| process::read(Command::new(&program).arg(triple));
    let write = |name, text: String| fs::write(root.join(FOLDER).join(name), text);

    let x86 = ask("x86_64-linux-gnu")?;
    write("x86/mnemonics.txt", runs(&x86, 2))?;
    let plain: Vec<_> = x86.lines().filter(|line| !is_evex(line)).collect();
    write("x86/operands.txt", runs(&plain.join("\n"), 1))?;
    let registers = x86.lines().filter_map(|line| line.strip_prefix("register "));
    write("x86/registers.txt", registers.map(|name| format!("{name}\n")).collect())?;
    Ok(write("aarch64/mnemonics.txt", runs(&ask("aarch64-linux-gnu")?, 2))?)
}

/// AVX-512 and APX would be most of the table, for a part of the hash that only breaks ties.
fn is_evex(line: &str) -> bool {
    line.starts_with("opcode V") && line.contains('Z')
        || ["_ND", "_NF", "_EVEX"].iter().any(|mark| line.contains(mark))
}

/// In order of name, the first opcode of each run that agrees in a column, with that column.
fn runs(answer: &str, column: usize) -> String {
    let opcodes = answer.lines().filter_map(|line| line.strip_prefix("opcode "));
    let mut rows: Vec<Vec<_>> = opcodes.map(|line| line.split(' ').collect()).collect();
    rows.sort();
    rows.dedup_by_key(|row| row[column]);
    rows.iter().map(|row| format!("{} {}\n", row[0], row[column])).collect()
}
