//! Finds a C compiler for a crate's target, and has it compile pgokit's profile runtime.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{io, iter};

use super::rustc_args::RustcArgs;
use crate::instrumentation::Instrumentation;
use crate::{runtime, toolchain};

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
        compile
            .args(FLAGS)
            .args(is_program(args).then_some(pgokit_instrument::runtime::FOR_PROGRAM));
        match runtime::object(instrumentation, compile, folder) {
            Ok(object) => return Ok(object),
            Err(cause) => failure = failure.or(Some(cause)),
        }
    }
    Err(failure.unwrap_or_else(|| io::ErrorKind::NotFound.into()))
}

fn is_program(args: &RustcArgs) -> bool {
    let mut words = args.all("-Clink-arg").chain(args.all("-Clink-args"));
    args.all("--crate-type").all(|kind| kind == "bin")
        && !words.any(|word| runtime::may_ask_for_library(word.as_ref()))
}

/// The linker, which is nearly always a C compiler, and then others that may serve.
fn compilers(args: &RustcArgs) -> impl Iterator<Item = Command> {
    let target = args.last("--target").unwrap_or_default();
    let words = args.all("-Clink-arg").chain(args.all("-Clink-args").flat_map(|it| it.split(' ')));
    let mut linker = Command::new(args.last("-Clinker").unwrap_or("cc"));
    linker.args(words.filter(|word| TARGET_FLAGS.iter().any(|start| word.starts_with(start))));
    linker.args(target.starts_with("i686").then_some("-m32"));
    let others = iter::once_with(|| toolchain::c_compilers(target)).flatten();
    args.links_through_compiler().then_some(linker).into_iter().chain(others)
}
