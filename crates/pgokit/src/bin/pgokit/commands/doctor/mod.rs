//! `pgokit doctor`.

mod json;
mod text;

use pgokit_workflow::survey::Survey;

use crate::flags::format::Format;
use crate::output::diagnostics::Failure;
use crate::output::files;

/// List the compilers and tools found, their profile versions, and what to install
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How to print the report: text or json
    #[arg(long, value_enum, default_value = "text", hide_possible_values = true)]
    format: Format,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let pgokit = std::env::current_exe().map_err(|error| {
        Failure::new(
            format!("cannot find pgokit's own path: {error}"),
            "check that /proc is mounted",
        )
    })?;
    let survey = Survey::take(&pgokit).map_err(|error| {
        let message = format!("cannot write a temporary file: {error}");
        Failure::new(message, "set TMPDIR to a writable folder with free space")
    })?;
    match args.format {
        Format::Text => files::write("-".as_ref(), |out| text::write(out, &survey)),
        Format::Json => files::write_json("-".as_ref(), &json::report(&survey, &survey.missing())),
    }
}
