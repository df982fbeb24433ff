//! `pgokit check`.

use pgokit_stale::Percent;

use crate::flags::format::Format;
use crate::output::diagnostics::{self, Failure};
use crate::output::files;
use crate::output::staleness::{Inputs, json, text};

const EXAMPLES: &str = "\
Example:
  pgokit check app.profdata --binary app-instrumented --min-match 95";

/// Measure how much of a stored profile still matches today's build
///
/// A compiler ignores the counts of a function whose name or control flow has changed. This lists
/// those functions, and says what share of the counts is left.
///
/// See docs/stale-profiles.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,

    /// Fail if less than this share of the counts matches, such as 95 or 99.5%
    #[arg(long, value_name = "PERCENT")]
    min_match: Option<Percent>,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let warn = &mut diagnostics::printer();
    let inputs = pgokit_stale::Inputs::read(
        &args.inputs.profile,
        &args.inputs.binary,
        &args.inputs.debug_files.search(),
        warn,
    )?;
    inputs.version_warning().iter().for_each(|warning| warn(warning));
    let (_, summary) = inputs.compare(warn)?;
    let (matched, rebased) = (summary.share_matched(), summary.share_after_rebase());
    let missed = args.min_match.filter(|&least| matched < least);
    // With as many decimals as the gate has, the figure shown is on the same side of it.
    let decimals = args.min_match.map_or(0, Percent::decimals);

    let printed = match args.inputs.format {
        Format::Json => {
            let passed = args.min_match.map(|_| missed.is_none());
            let gate =
                json::Command::Check { min_match: args.min_match.map(Percent::fraction), passed };
            files::write_json("-".as_ref(), &json::Report::new(&args.inputs, &summary, gate))
        }
        Format::Text => files::write("-".as_ref(), |out| {
            writeln!(out, "{} of the profile's counts match this build.", matched.shown(decimals))?;
            if rebased > matched {
                writeln!(out, "`pgokit rebase` would raise that to {}.", rebased.shown(decimals))?;
            }
            text::table(&summary, decimals, out)?;
            text::lists(
                &summary,
                ["Recoverable functions", "Lost functions"],
                args.inputs.topn,
                out,
            )
        }),
    };
    // A closed pipe ends quietly, which must not open the gate.
    let Some(least) = missed else { return printed };
    Err(Failure::new(
        format_args!(
            "{}: {} of the counts match, and --min-match asks for {}",
            args.inputs.profile.display(),
            matched.shown(decimals),
            least.shown(decimals)
        ),
        if rebased < least { "train again" } else { "`pgokit rebase` recovers enough" },
    ))
}
