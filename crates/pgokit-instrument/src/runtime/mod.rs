//! The C source of the runtime that keeps a Linux program's counts in its profile file.
//!
//! It is compiled for the user's target by the user's compiler. `docs/runtime.md` has its design.

use std::path::{Path, PathBuf};

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

/// The name and text of each file. The first includes the others.
pub const FILES: &[(&str, &str)] = files!(
    "runtime.c",
    "calls.h",
    "cells.h",
    "companion.h",
    "counts.h",
    "destination.h",
    "directory.h",
    "file.h",
    "layout.h",
    "name.h",
    "ordinary.h",
    "outline.h",
    "sampling.h",
    "signals.h",
    "system.h",
    "targets.h",
    "truncation.h"
);

/// A section that every program or library with the runtime has.
pub const SECTION: &str = ".note.pgokit";

/// The compiler's flag for a runtime that is sure to go into a program, and not a shared library.
pub const FOR_PROGRAM: &str = "-DFOR_PROGRAM";

/// The C library's functions that a runtime [for a program](FOR_PROGRAM) has weak definitions of.
pub const REPLACED: [&str; 5] =
    ["__sysv_signal", "pthread_sigmask", "sigaction", "signal", "sigprocmask"];

/// The functions of LLVM's runtime that it takes over, less their common prefix.
const WRAPPED: [&str; 13] = [
    "dump",
    "get_filename",
    "initialize",
    "initialize_file",
    "instrument_memop",
    "instrument_target",
    "instrument_target_value",
    "register_write_file_atexit",
    "reset_counters",
    "set_file_object",
    "set_filename",
    "write_buffer",
    "write_file",
];

/// The linker's options. The object must also be the first of the link that has counters.
pub fn linker_options() -> impl Iterator<Item = String> {
    WRAPPED.iter().map(|name| format!("--wrap=__llvm_profile_{name}"))
}

/// Whether the runtime works on a target. It needs Linux, and atomic operations on 64 bits.
pub fn supports(triple: &str) -> bool {
    let has_atomics = ["64", "s390x", "i386", "i686", "armv7"]
        .iter()
        .any(|part| architecture(triple).contains(part));
    triple.contains("-linux") && !triple.contains("android") && has_atomics
}

fn architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or(triple)
}

/// The lines to put before the first of [`FILES`].
///
/// A `continuous` program stays in its file when it calls LLVM's functions for writing it. A
/// program counts in the first of `training_files` that exists, whatever its environment says.
pub fn settings(continuous: bool, training_files: &[PathBuf]) -> String {
    let mut text = String::from(if continuous { "#define CONTINUOUS\n" } else { "" });
    if !training_files.is_empty() {
        let literals: Vec<_> = training_files.iter().map(|path| c_literal(path)).collect();
        text += &format!("#define TRAINING_FILES {}\n", literals.join(", "));
    }
    text
}

/// A path as a string in C source.
pub fn c_literal(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    format!("\"{}\"", bytes.map(|byte| format!("\\{byte:03o}")).collect::<String>())
}
