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
//! only one of their sources: setting any would hide the user's own. `symbols` makes the profile fit
//! an ordinary build, and `native` takes in the C and C++ of build scripts.

mod apply;
mod archive;
mod command_line;
mod config;
mod convert;
mod crate_store;
mod dry_run;
mod error;
mod flags;
mod launch;
mod link_line;
mod linker;
mod native;
mod products;
mod project;
mod runtime;
mod rustc_args;
mod sampled;
mod shapes;
mod shims;
mod symbols;
mod workers;
mod workspace;
mod wrapper;

use std::ffi::OsString;
use std::path::Path;

pub use error::Error;
pub(crate) use launch::configured_rustc;
pub use launch::{Outcome, Products, run};
pub(crate) use project::Project;
use rustc_args::RustcArgs;
use shims::{Role, Shims};
use workers::Workers;

/// Does the work of the tool that `program`, this process's name, stands for, and returns its
/// exit status. `None` if the name is not a shim's.
///
/// This must run before the process opens any file, since it adopts Cargo's jobserver.
pub fn run_as_tool(
    program: &Path,
    arguments: impl Iterator<Item = OsString>,
) -> Option<Result<u8, Error>> {
    let arguments: Vec<_> = arguments.collect();
    if let Some(status) = dry_run::run_as_tool(program, &arguments)
        .or_else(|| native::run_as_tool(program, &arguments))
    {
        return Some(status);
    }
    let (role, folder) = shims::recognise(program)?;
    let workers = Workers::inherit();
    Some(Shims::open(folder).and_then(|shims| match role {
        Role::RustcWrapper => rustc(&shims, arguments, &workers),
        Role::Rustdoc => wrapper::rustdoc(&shims, &arguments),
        Role::Linker => linker::link(&shims.settings, arguments, &workers),
    }))
}

/// Adjusts the arguments of a crate of the program in the ways that all build modes share.
fn rustc(shims: &Shims, mut arguments: Vec<OsString>, workers: &Workers) -> Result<u8, Error> {
    let (settings, args) = (&shims.settings, RustcArgs::parse(&arguments));
    let compile = |arguments: &[OsString]| wrapper::rustc(shims, arguments, workers);
    if !settings.treats(&args) {
        return compile(&arguments);
    }
    if settings.is_for_training_only {
        arguments.extend(flags::for_training_only(&args).into_iter().map(OsString::from));
    }
    match settings.has_ordinary_symbols {
        true => symbols::as_ordinary(&arguments, &args, compile),
        false => compile(&arguments),
    }
}
