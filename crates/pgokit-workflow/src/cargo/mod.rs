//! Instrumented and optimised builds with Cargo.
//!
//! pgokit takes part in a build three times, under different names:
//!
//! ```text
//! pgokit cargo -> cargo -> rustc wrapper -> rustc -> linker shim -> the real linker
//!                          adds flags       emits    samples the
//!                                           bitcode  bitcode
//! ```
//!
//! Flags are added by a wrapper, and not through `RUSTFLAGS`, because Cargo takes rustflags from
//! only one of their sources: setting any would hide the user's own.

mod apply;
mod archive;
mod command_line;
mod config;
mod convert;
mod crate_store;
mod error;
mod flags;
mod launch;
mod link_line;
mod linker;
mod project;
mod runtime;
mod rustc_args;
mod shims;
mod workers;
mod workspace;
mod wrapper;

use std::ffi::OsString;
use std::path::Path;

pub use error::Error;
pub(crate) use launch::configured_rustc;
pub use launch::{Outcome, Products, run};
pub(crate) use project::Project;
use shims::{Role, Shims};

/// Does the work of the tool that `program`, this process's name, stands for, and returns its
/// exit status. `None` if the name is not a shim's.
///
/// This must run before the process opens any file, since it adopts Cargo's jobserver.
pub fn run_as_tool(
    program: &Path,
    arguments: impl Iterator<Item = OsString>,
) -> Option<Result<u8, Error>> {
    let (role, folder) = shims::recognise(program)?;
    let workers = workers::Workers::inherit();
    let arguments: Vec<_> = arguments.collect();
    Some(Shims::open(folder).and_then(|shims| match role {
        Role::RustcWrapper => wrapper::rustc(&shims, &arguments, &workers),
        Role::Rustdoc => wrapper::rustdoc(&shims, &arguments),
        Role::Linker => linker::link(&shims.settings, arguments, &workers),
    }))
}
