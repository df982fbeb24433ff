//! `pgokit optimize`.

mod json;
mod plan;
mod settings;
mod summary;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use pgokit_base::phase;
use pgokit_stale::Percent;
use pgokit_workflow::optimize::{self, Error, Event, Kind, Optimizer, Share};

use self::plan::{Phase, Plan};
use self::settings::Settings;
use self::summary::Summary;
use crate::flags::format::Format;
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
const STALE_HINT: &str = "train again, or see what is lost with `pgokit check`, and carry the \
                          profile over with `pgokit rebase`";

/// Build, train, and build again with the profile, and then with BOLT if asked
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only these phases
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
    let mut optimizer = Optimizer::open(build, plan.work_dir.as_deref(), report)?;
    let mut summary = Summary::new(optimizer.folder());
    let outcome = run_phases(&plan, &mut optimizer, &mut summary);
    drop(optimizer);
    match outcome {
        Err(error @ Error::Interrupted(_)) => {
            diagnostics::report(&error);
            return Ok(INTERRUPTED.into());
        }
        outcome => outcome?,
    }
    match args.format {
        Format::Text => files::write("-".as_ref(), |out| summary.write(out)),
        Format::Json => files::write_json("-".as_ref(), &json::Run::of(&summary)),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn run_phases(plan: &Plan, optimizer: &mut Optimizer, summary: &mut Summary) -> Result<(), Error> {
    let output = plan.output.as_deref();
    output.map_or(Ok(()), |output| optimizer.check_output(output))?;
    if plan.for_bolt {
        optimizer.link_for_bolt();
    }

    if let Some(instrumentation) = &plan.instrument {
        let _phase = phase::Phase::start("the instrument phase");
        optimizer.instrument(instrumentation.clone())?;
    }
    if let Some(command) = &plan.train {
        let _phase = phase::Phase::start("the train phase");
        summary.raw_profiles = Some(optimizer.train(command)?);
    }
    let is_unmerged = plan.apply && optimizer.has_unmerged_training();
    if plan.merge.is_some() || is_unmerged {
        let _phase = phase::Phase::start("the merge phase");
        optimizer.merge(plan.merge.as_deref().unwrap_or_default())?;
    }
    if plan.apply {
        let _phase = phase::Phase::start("the use phase");
        // Before the PGO build, so that the tree is left with that one's objects.
        if plan.for_bench {
            optimizer.build_plain()?;
        }
        summary.share = Some(optimizer.apply(|it| accept(it, plan.min_match))?.0);
    }
    if let Some(bolt) = &plan.bolt {
        let _phase = phase::Phase::start("the bolt phase");
        summary.bolt = Some(optimizer.bolt(bolt)?);
    }
    if let Some((command, runs)) = &plan.bench {
        let _phase = phase::Phase::start("the bench phase");
        summary.timings = optimizer.bench(command, *runs)?;
    }

    let program = match plan {
        Plan { bolt: Some(_), .. } => Some(Kind::Bolt),
        Plan { apply: true, .. } => Some(Kind::Pgo),
        Plan { instrument: Some(_), train: None, merge: None, .. } => Some(Kind::Instrumented),
        _ => None,
    };
    if plan.merge.is_some() || plan.apply {
        summary.profile = Some(optimizer.deliver_profile(output.filter(|_| program.is_none()))?);
    }
    if let Some(kind) = program {
        summary.program = Some((kind, optimizer.deliver(kind, output)?));
    }
    Ok(())
}

fn accept(share: Share, minimum: Option<Percent>) -> Result<(), Error> {
    let applied = Percent::of(share.applied_counts, share.counts);
    let shown = applied.shown(minimum.map_or(0, Percent::decimals));
    let only = format!("only {shown} of the profile's counts applied");
    match minimum {
        _ if share.applied_counts == 0 => {
            Err(Error::new("none of the profile fits this build", STALE_HINT))
        }
        Some(minimum) if applied < minimum => {
            let minimum = minimum.shown(minimum.decimals());
            Err(Error::new(format!("{only}, and --min-match is {minimum}"), STALE_HINT))
        }
        None if applied < Percent::of(9, 10) => {
            diagnostics::warning(only);
            diagnostics::note(STALE_HINT);
            Ok(())
        }
        _ => Ok(()),
    }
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
