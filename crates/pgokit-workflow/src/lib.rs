//! Driving compilers and other tools. No other crate runs a program, except that `pgokit-binary`
//! runs curl to ask a debuginfod server.
//!
//! ```text
//!             ┌─► cc ────┐
//! optimize ───┤          ├─► an instrumented program ─► raw profiles ─► collect, or a merge
//!             └─► cargo ─┘
//! ```
//!
//! - [`cc`] and [`cargo`] stand in for a compiler. By the `build_mode`, they add counters and the
//!   `runtime`, or apply a profile and record the compiler's `lookups` in it.
//! - [`optimize`] chains such builds with training, merging, BOLT and timing. For its report, it
//!   gathers the compilers' [`remarks`].
//! - [`collect`] merges profiles as they are written, and [`java`] records a JVM's.
//! - [`toolchain`] finds every tool, [`survey`] describes them for `doctor`, and [`process`] runs them.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

mod autofdo;
mod bolt_link;
mod build_mode;
pub mod cargo;
pub mod cc;
pub mod collect;
mod gcc;
pub mod instrumentation;
pub mod java;
mod lookups;
pub mod optimize;
mod pipe;
pub mod process;
mod raw_versions;
pub mod remarks;
mod runtime;
pub mod shapes;
pub mod survey;
pub mod toolchain;

/// Logs a failure over `path` that a build can do without, such as that of its shapes or remarks.
fn logged<T>(path: &std::path::Path, result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result.inspect_err(|error| log::debug!("{}: passed over: {error}", path.display())).ok()
}
