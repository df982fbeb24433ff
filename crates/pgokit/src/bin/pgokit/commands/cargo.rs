//! `pgokit cargo`.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use pgokit_workflow::cargo::{self, Products};

use crate::flags::instrumentation::Options;
use crate::output::diagnostics::{self, Failure};

const EXAMPLES: &str = "\
Examples:
  pgokit cargo -- build --release
  pgokit cargo --sampling off -- test --release";

/// Build, run or test a Cargo project with sampled instrumentation
///
/// The programs go under target/pgokit, and write a raw profile when they run. Your ordinary builds
/// are not touched. The exit status is Cargo's.
///
/// See docs/cargo.md and docs/sampling.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
    /// Cargo's arguments: build, run, test or bench, and its options
    #[arg(last = true, required = true, value_name = "ARGS")]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let outcome = cargo::run(args.options.resolve()?, &args.command)?;
    for Products { target, folder } in &outcome.products {
        let option = target.as_ref().map_or("no --target".into(), |it| format!("--target {it}"));
        diagnostics::note(format_args!(
            "the instrumented build is in {}; its profile fits a build with {option}",
            folder.display()
        ));
    }
    Ok(outcome.status.into())
}

/// Does the work of rustc's wrapper or linker, if Cargo started this process as one of those.
pub(crate) fn run_as_tool() -> Option<Result<ExitCode, Failure>> {
    let mut words = env::args_os();
    let status = cargo::run_as_tool(words.next()?.as_ref(), words)?;
    Some(status.map(ExitCode::from).map_err(Failure::from))
}
