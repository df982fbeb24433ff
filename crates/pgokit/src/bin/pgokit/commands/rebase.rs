//! `pgokit rebase`.

use std::path::PathBuf;

use pgokit_base::input::is_standard_stream;
use pgokit_profdata::IndexedVersion;
use pgokit_profdata::merge::OutputFormat;

use crate::flags::format::Format;
use crate::flags::indexed_version;
use crate::output::diagnostics::{self, Failure};
use crate::output::files;
use crate::output::staleness::{Inputs, json, text};

const EXAMPLES: &str = "\
Example:
  pgokit rebase app.profdata --binary app-instrumented -o app.profdata";

/// Repair a stored profile so that it fits today's build, without training again
///
/// It follows functions that were renamed, and infers counts for those whose control flow has
/// changed.
///
/// See docs/stale-profiles.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,

    /// The indexed profile to write. It may be PROFILE itself, but not '-'
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// The indexed version to write, 7 to 14 [default: one that the binary's compiler reads]
    #[arg(long, value_name = "N", value_parser = indexed_version::parse)]
    indexed_version: Option<IndexedVersion>,

    /// Ask this clang or rustc which indexed version it uses, and write that one [env:
    /// PGOKIT_FOR_COMPILER]
    #[arg(long, value_name = "PATH", conflicts_with = "indexed_version")]
    for_compiler: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    if is_standard_stream(&args.output) {
        return Err(Failure::new("standard output is taken by the report", "name a file with -o"));
    }
    for binary in &args.inputs.binary {
        files::protect_input(binary, &args.output)?;
    }
    let version = match args.indexed_version {
        None => indexed_version::for_compiler(args.for_compiler.as_deref())?,
        chosen => chosen,
    };
    let print = &mut diagnostics::printer();
    let inputs = pgokit_stale::Inputs::read(
        &args.inputs.profile,
        &args.inputs.binary,
        &args.inputs.debug_files.search(),
        print,
    )?;
    let (plan, summary) = inputs.compare(print)?;

    let mut warn = |warning| print(&warning);
    let rebased = plan.apply(&args.inputs.profile, &mut warn);
    files::write(&args.output, |out| {
        rebased.write(OutputFormat::Indexed(version), out, &mut warn)
    })?;

    match args.inputs.format {
        Format::Json => {
            let output = json::Command::Rebase { output: args.output.to_string_lossy() };
            files::write_json("-".as_ref(), &json::Report::new(&args.inputs, &summary, output))
        }
        Format::Text => files::write("-".as_ref(), |out| {
            writeln!(
                out,
                "Wrote {}: {} of the profile's counts match this build, where {} did.",
                args.output.display(),
                summary.share_after_rebase().shown(0),
                summary.share_matched().shown(0)
            )?;
            text::table(&summary, 0, out)?;
            text::lists(&summary, ["Recovered", "Not recovered"], args.inputs.topn, out)
        }),
    }
}
