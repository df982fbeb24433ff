//! `pgokit optimize`.

mod json;
mod page;
mod phases;
mod plan;
mod settings;
mod summary;
mod table;
mod trials;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use pgokit_workflow::optimize::{self, Error, Event, Optimizer};

use self::plan::{Phase, Plan};
use self::settings::Settings;
use self::summary::Summary;
use crate::flags::format::Format;
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

const EXAMPLES: &str = "\
Examples:
  pgokit optimize --train '{bin} typical-input' -o app
  pgokit optimize --build make --bin app --train '{bin} typical-input' --bolt
  pgokit optimize --use app.profdata --min-match 95 -o app";

/// Build a program with PGO: instrument it, train it, and build it again with the profile
///
/// It works on the Cargo project in the working folder, or on any C or C++ build that you give with
/// --build. It runs the result as a check before it delivers it, and can go on through BOLT. The
/// flags can also be keys of pgokit.toml.
///
/// See docs/guide.md, docs/optimize.md and docs/tune.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Run only these phases, separated by commas, on what earlier runs left in the work folder
    #[arg(long, value_enum, value_name = "PHASE", value_delimiter = ',')]
    phase: Vec<Phase>,
    /// The file of settings [default: pgokit.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How to print the summary: text or json
    #[arg(long, value_enum, default_value = "text", hide_possible_values = true)]
    format: Format,
    #[command(flatten)]
    settings: Settings,
}

pub(crate) fn run(args: Args) -> Result<ExitCode, Failure> {
    let file = Settings::read(args.config.as_deref())?;
    let (plan, build) = Plan::new(&args.phase, args.settings, file)?;
    let mut optimizer = Optimizer::open(build, plan.course, plan.work_dir.as_deref(), report)?;
    let mut summary = Summary::new(optimizer.folder());
    let outcome = phases::run(&plan, &mut optimizer, &mut summary);
    // The page is made while the work folder, which has the profile, is still this run's.
    let written = match (&outcome, &plan.report) {
        (Ok(Some(explanation)), Some(path)) => page::write(path, &plan, &summary, explanation),
        _ => Ok(()),
    };
    drop(optimizer);
    match outcome {
        Err(error @ Error::Interrupted(_)) => {
            diagnostics::report(&error);
            return Ok(INTERRUPTED.into());
        }
        outcome => drop(outcome?),
    }
    summary.report = plan.report.filter(|_| written.is_ok());
    match args.format {
        Format::Text => files::write("-".as_ref(), |out| summary.write(out)),
        Format::Json => files::write_json("-".as_ref(), &json::Run::of(&summary)),
    }?;
    written.map(|()| ExitCode::SUCCESS)
}

fn report(event: Event) {
    match event {
        Event::Step(text) => diagnostics::step(text),
        Event::Note(text) => diagnostics::note(text),
        Event::Warning(text) => diagnostics::warning(text),
        Event::Diagnostic(item) => diagnostics::Warnings::default().print(item),
    }
}

/// Does the work of `$CC` or `$CXX`, if a build started this process as one of those.
pub(crate) fn run_as_compiler() -> Option<Result<ExitCode, Failure>> {
    let mut words = env::args_os();
    let mut report = |error: pgokit_workflow::cc::Error| diagnostics::report(&error);
    let status = optimize::run_as_compiler(words.next()?.as_ref(), words, &mut report)?;
    Some(status.map(ExitCode::from).map_err(Failure::from))
}
