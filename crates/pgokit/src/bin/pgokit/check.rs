//! `pgokit check`.

use std::io::Write;

use pgokit_profdata::rebase::{Fate, Plan};
use serde_json::json;

use crate::cli::Format;
use crate::diagnostics::{self, Failure};
use crate::files;
use crate::staleness::{Inputs, Percent, Report};

/// Measure how much of a profile still matches today's build
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,

    /// Fail if less than this share of the counts matches, such as 95 or 99.5%
    #[arg(long, value_name = "PERCENT")]
    min_match: Option<Percent>,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let stored = files::read_profile(&args.inputs.profile)?;
    let format = stored.metadata().format;
    let (profile, build) = args.inputs.with_build(stored)?;
    if matches!(format, pgokit_profdata::Format::Indexed(version) if build.predates(version)) {
        diagnostics::warning(format_args!(
            "{}: it is {format}, which the compiler of this build is too old to read",
            args.inputs.profile.display()
        ));
        diagnostics::note("`pgokit rebase` writes a version that it reads");
    }
    let report = Report::new(&args.inputs, &Plan::new(&profile, &build))?;
    let (matched, rebased) = (report.share(report.matched), report.share_after_rebase());
    let missed = args.min_match.filter(|&least| matched < least);
    // With as many decimals as the gate has, the figure shown is on the same side of it.
    let decimals = args.min_match.map_or(0, Percent::decimals);

    let printed = match args.inputs.format {
        Format::Json => {
            let passed = args.min_match.map(|_| missed.is_none());
            let gate =
                json!({ "min_match": args.min_match.map(Percent::fraction), "passed": passed });
            files::write_json("-".as_ref(), &report.json(gate))
        }
        Format::Text => files::write("-".as_ref(), |out: &mut dyn Write| {
            writeln!(out, "{} of the profile's counts match this build.", matched.shown(decimals))?;
            if rebased > matched {
                writeln!(out, "`pgokit rebase` would raise that to {}.", rebased.shown(decimals))?;
            }
            report.table(decimals, out)?;
            report.list("Lost functions", |fate| fate != Fate::Matched, out)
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
