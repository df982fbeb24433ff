//! MemProf profiles, through `merge`, `show --memory` and the library.
//!
//! Most tests compare with what llvm-profdata 22 made of the files in `testdata/memprof`. Those
//! in `differential` and `compiler` profile programs, and run LLVM's tools.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bad_input;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod compiler;
mod damage;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod differential;
mod fixtures;
mod golden;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod libraries;
mod merging;
