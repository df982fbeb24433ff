//! `pgokit cc`.

use std::ffi::OsString;
use std::process::ExitCode;

use pgokit_workflow::cc;

use crate::flags::instrumentation::Options;
use crate::output::diagnostics::{self, Failure};

const EXAMPLES: &str = "\
Example:
  pgokit cc -- clang -O2 app.c -o app";

/// Compile and link C or C++ with sampled instrumentation
///
/// Put it in front of every clang command of the build, the link included. The program then writes
/// a raw profile when it runs. The exit status is clang's.
///
/// See docs/cc.md and docs/sampling.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
    /// The clang command, such as `clang -O2 -c main.c`
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let instrumentation = args.options.resolve()?;
    let Some((compiler, arguments)) = args.command.split_first() else {
        return Err(Failure::new("no compiler was named", "give a clang command after `--`"));
    };
    let mut report = |error: cc::Error| diagnostics::report(&error);
    let status = cc::run(&instrumentation, compiler, arguments, &mut report);
    status.map(ExitCode::from).map_err(Failure::from)
}
