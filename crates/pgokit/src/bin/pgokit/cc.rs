//! `pgokit cc`.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::diagnostics::Failure;
use crate::instrumentation::Options;

/// Build with instrumentation
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    args.options.resolve()?;
    Err(Failure::complete(format!("cannot run {:?}: this command is not built yet", args.command)))
}
