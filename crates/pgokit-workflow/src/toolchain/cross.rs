//! The C compilers that may make code for a Linux target, which pgokit's runtimes need.

use std::env;
use std::process::Command;

use super::compilers::Compiler;

/// In the order in which to try them. A Cargo user has `cc` to link with, and often no clang.
pub(crate) fn c_compilers(triple: &str) -> Vec<Command> {
    let architecture = triple.split('-').next().unwrap_or(triple);
    let mut all = Vec::new();
    // The variable of the `cc` crate.
    let named = env::var(format!("CC_{}", triple.replace('-', "_"))).unwrap_or_default();
    if let [program, flags @ ..] = &named.split_whitespace().collect::<Vec<_>>()[..] {
        all.push(Command::new(program));
        all[0].args(flags);
    }
    all.extend((architecture == env::consts::ARCH).then(|| Command::new("cc")));
    all.push(Command::new(format!("{architecture}-linux-gnu-gcc")));
    for path in Compiler::candidates() {
        let mut clang = Command::new(path);
        clang.arg(format!("--target={triple}"));
        all.push(clang);
    }
    all
}
