//! `pgokit doctor`.

mod json;
mod text;

use pgokit_workflow::survey::Survey;

use crate::flags::format::Format;
use crate::output::diagnostics::Failure;
use crate::output::files;

const EXAMPLES: &str = "\
Example:
  pgokit doctor";

/// List the compilers and tools that pgokit finds, and say what to install
///
/// It looks for the rustc that Cargo would use here, the compiler in $CC (or else $CXX, or else
/// cc), each clang, GCC and llvm-bolt on PATH, perf, cargo and java. For a compiler, it reports the
/// profile versions, whether an instrumented program links, and whether sampled instrumentation is
/// available. For perf, it reports whether this machine can record branches.
///
/// It also names the compiler and the llvm-bolt that `optimize` will use. Where nothing else
/// chooses a clang or an llvm-bolt, that is the plain name on PATH, or else the one with the
/// highest version suffix. If $CC has several words, as in `ccache clang -m64`, the last one before
/// the flags is tried by itself. If `optimize` would refuse $CXX beside it, clang is listed as
/// missing, with the reason.
///
/// The exit status is 0 whatever is missing, so a script should read the JSON. See docs/json.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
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
