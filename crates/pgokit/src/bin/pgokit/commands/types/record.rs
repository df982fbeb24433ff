//! `pgokit types record`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use pgokit_workflow::java;

use super::inputs::Options;
use super::save::Destination;
use crate::output::diagnostics::{self, Failure, Warnings};

const EXAMPLES: &str = "\
Example:
  pgokit types record -o app.types -- java -jar app.jar";

/// Run a JVM, and save its type profile
///
/// The exit status is the JVM's. See docs/types-java.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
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
    let mut loader = args.options.loader()?;
    args.destination.check()?;
    let recording = java::record(&args.command, args.options.width)?;
    // Nothing can be done about a standard error that is closed.
    _ = io::stderr().write_all(recording.vm_output.as_bytes());
    let mut warnings = Warnings::default();
    recording.warnings.iter().for_each(|warning| warnings.print(warning));
    args.destination.save(loader.load_dumps(
        &recording.dumps,
        recording.width,
        &mut diagnostics::printer(),
    )?)?;
    if recording.status != 0 {
        diagnostics::note(format_args!(
            "the command ended with status {}; the profile of what it ran was saved",
            recording.status
        ));
    }
    Ok(recording.status.into())
}
