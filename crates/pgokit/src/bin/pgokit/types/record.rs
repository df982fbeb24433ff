//! `pgokit types record`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use pgokit_workflow::java;

use super::inputs::{Loader, Options};
use super::save::Destination;
use crate::diagnostics::Failure;

/// Run a JVM, and save its type profile
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    options: Options,
    /// The command, such as `java -jar app.jar`
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let mut loader = Loader::new(&args.options)?;
    args.destination.check()?;
    let recording = java::record(&args.command, args.options.width).map_err(Failure::complete)?;
    let name = Path::new("the JVM's dump");
    args.destination.save(loader.load_dump(name, &recording.dump, recording.width)?)?;
    Ok(recording.status.into())
}
