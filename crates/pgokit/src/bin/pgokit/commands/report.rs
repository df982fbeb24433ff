//! `pgokit report`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::input;
use pgokit_base::phase::Phase;
use pgokit_receivers::load;
use pgokit_report::{
    Inputs, Listings, ProfileKind as Kind, Remarks, Report, bolt, instrumentation, recording,
    sample, types,
};
use pgokit_workflow::shapes;

use crate::output::diagnostics::{self, Failure};
use crate::output::{advice, files};

const EXAMPLES: &str = "\
Examples:
  pgokit report app.profdata --binary app -o report.html
  pgokit report perf.data --binary app
  pgokit report app.prof --baseline last-week.prof --no-source";

/// Write a page that shows a profile: its hot functions and lines, and a flame graph
///
/// It takes instrumentation, sample, BOLT and type profiles, and perf.data. The page is one file,
/// and works offline. It holds the source of the functions that it lists, unless --no-source is given.
///
/// See docs/report.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Profiles of one kind, or folders of them, which are merged
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write the page
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// The program that was profiled: for source lines, the stale share and BOLT's blocks
    ///
    /// perf.data needs it. For an instrumentation profile, give it again for each library.
    #[arg(long, value_name = "FILE")]
    binary: Vec<PathBuf>,
    /// An earlier profile, or a folder of them, to compare with
    #[arg(long, value_name = "OLD")]
    baseline: Vec<PathBuf>,
    /// Folders and jars in which to find Java source lines
    #[arg(long, value_name = "PATH")]
    classpath: Option<std::ffi::OsString>,
    /// The page's heading [default: the names of the inputs]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Leave the text of source files out of the page, and keep the counts of their lines
    #[arg(long, conflicts_with = "sources")]
    no_source: bool,
    /// Show the lines of only the N hottest functions
    #[arg(long, value_name = "N", default_value_t = Listings::LIMIT)]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    source_limit: usize,
    #[command(flatten)]
    sources: crate::flags::sources::Args,
    #[command(flatten)]
    debug_files: crate::flags::debug_files::Args,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    if input::is_standard_stream(&args.output) && io::stdout().is_terminal() {
        return Err(Failure::new("cannot show a page on the terminal", "name a file with -o"));
    }
    for path in args.inputs.iter().chain(&args.baseline).chain(&args.binary) {
        files::protect_input(path, &args.output)?;
    }
    let listings = Listings {
        sources: (!args.no_source)
            .then(|| args.sources.sources(args.binary.iter().chain(&args.inputs))),
        limit: args.source_limit,
        add_shapes: Some(&|merged| shapes::Sources::default().apply(merged)),
        hint_of: advice::hint,
    };
    let mut report = describe(&args.inputs, args, Some(&listings))?;
    report.title = args.title.clone().unwrap_or(report.title);
    if !args.baseline.is_empty() {
        let baseline = describe(&args.baseline, args, None)?;
        if baseline.kind != report.kind {
            let [old, new] = [&baseline, &report].map(|it| format!("{} ({})", it.title, it.kind));
            let hint = "give --baseline a profile of the same kind";
            return Err(Failure::new(format_args!("cannot compare {old} with {new}"), hint));
        }
        Phase::time("comparing", || report.compare(baseline));
    }
    report
        .warnings()
        .for_each(|(title, text)| diagnostics::warning(format_args!("{title}: {text}")));
    files::write(&args.output, |out| report.write(out))
}

/// A baseline has no `listings`.
fn describe(
    inputs: &[PathBuf],
    args: &Args,
    listings: Option<&Listings>,
) -> Result<Report, Failure> {
    let _phase = Phase::start("reading and describing the profiles");
    let Inputs { files, kind, title } =
        Inputs::find(inputs, &args.output, &mut diagnostics::printer())?;
    // The binary is today's, and says nothing of a baseline. But a recording has only addresses.
    let binaries =
        if listings.is_some() || kind == Kind::Recording { &args.binary[..] } else { &[] };
    if kind != Kind::Instrumentation && binaries.len() > 1 {
        return Err(Failure::new(
            "--binary is given twice",
            "this kind of profile has one program",
        ));
    }
    if kind != Kind::Types && args.classpath.is_some() {
        return Err(Failure::new("--classpath is only for Java type profiles", "leave it out"));
    }
    let binaries = binaries.iter().map(|path| args.debug_files.open(path));
    let binaries = &binaries.collect::<Result<Vec<_>, _>>()?;
    let binary = binaries.first();
    let mut remarks = Remarks::new(advice::hint);
    let warn = &mut |warning: &dyn Diagnostic| remarks.add(warning);
    let report = match kind {
        Kind::Instrumentation => instrumentation::read(&files, binaries, listings, warn),
        Kind::Sample => sample::read(&files, binary, listings, warn),
        Kind::Bolt => bolt::read(&files, binary, listings, warn),
        Kind::Recording => {
            let cause = format!("{title}: a perf recording has addresses, and no names");
            let hint = "name the program that was recorded with --binary";
            recording::read(
                &files,
                binary.ok_or_else(|| Failure::new(cause, hint))?,
                listings,
                warn,
            )
        }
        Kind::Types => {
            let classpath = args.classpath.as_deref();
            types::read(&files, load::Options { classpath, ..Default::default() }, binary, warn)
        }
    };
    let mut report =
        report.inspect_err(|_| remarks.texts().iter().for_each(diagnostics::warning))?;
    if matches!(kind, Kind::Sample | Kind::Bolt) && binary.is_none() {
        report.explain_missing_lines(
            "give `--binary` the program that was profiled, built with `-g`",
        );
    }
    remarks.put_in(&mut report);
    report.title = title;
    Ok(report)
}
