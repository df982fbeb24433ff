//! `pgokit types`: which types reach each call site.

mod diff;
mod inputs;
mod json;
mod record;
mod save;
mod show;

use std::process::ExitCode;

use crate::output::diagnostics::Failure;

/// Show which types reach each virtual call, in Java, C++ and Rust
///
/// A compiler can inline a virtual call if only one or two types reach it. These commands show
/// where that holds, and where it has stopped holding.
///
/// See docs/types.md.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Record(record::Args),
    Save(save::Args),
    Show(show::Args),
    Diff(diff::Args),
}

/// How a command prints its result.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A report to read
    Text,
    /// One JSON object
    Json,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    match &args.command {
        Command::Record(args) => return record::run(args),
        Command::Save(args) => save::run(args),
        Command::Show(args) => show::run(args),
        Command::Diff(args) => diff::run(args),
    }?;
    Ok(ExitCode::SUCCESS)
}
