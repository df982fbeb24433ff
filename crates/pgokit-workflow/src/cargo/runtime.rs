//! Finds a C compiler for a crate's target, and has it compile pgokit's profile runtime.

use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::rustc_args::RustcArgs;
use crate::instrumentation::Instrumentation;
use crate::runtime;

/// A musl target may be compiled with glibc's headers, so the code must need none of its checks.
const FLAGS: [&str; 6] = ["-c", "-O2", "-w", "-fPIC", "-fno-stack-protector", "-U_FORTIFY_SOURCE"];

/// The starts of the link arguments that tell a compiler its target.
const TARGET_FLAGS: [&str; 5] =
    ["--target=", "--sysroot=", "--gcc-toolchain=", "-mabi=", "-march="];

/// Returns the object, in `folder`, or why the most likely compiler failed.
pub(super) fn object(
    instrumentation: &Instrumentation,
    args: &RustcArgs,
    folder: &Path,
) -> io::Result<PathBuf> {
    let mut failure = None;
    for mut compile in compilers(args) {
        compile.args(FLAGS);
        match runtime::object(instrumentation, compile, folder) {
            Ok(object) => return Ok(object),
            Err(cause) => failure = failure.or(Some(cause)),
        }
    }
    Err(failure.unwrap_or_else(|| io::ErrorKind::NotFound.into()))
}

/// The linker, which is nearly always a C compiler, and then others that may serve.
fn compilers(args: &RustcArgs) -> Vec<Command> {
    let target = args.last("--target").unwrap_or_default();
    let mut all = Vec::new();
    let mut add = |program: &str, flags: &[&str]| {
        let mut command = Command::new(program);
        command.args(flags).args(target.starts_with("i686").then_some("-m32"));
        all.push(command);
    };
    if args.links_through_compiler() {
        let words =
            args.all("-Clink-arg").chain(args.all("-Clink-args").flat_map(|it| it.split(' ')));
        let flags = words.filter(|word| TARGET_FLAGS.iter().any(|start| word.starts_with(start)));
        add(args.last("-Clinker").unwrap_or("cc"), &flags.collect::<Vec<_>>());
    }
    // The variable of the `cc` crate.
    if let Ok(named) = env::var(format!("CC_{}", target.replace('-', "_")))
        && let [program, flags @ ..] = &named.split_whitespace().collect::<Vec<_>>()[..]
    {
        add(program, flags);
    }
    if target.starts_with(&format!("{}-", env::consts::ARCH)) {
        add("cc", &[]);
    }
    add("clang", &[&format!("--target={target}")]);
    all
}
