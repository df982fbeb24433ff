//! Runs the phases of a plan, and decides what is delivered.

use pgokit_base::phase::Phase;
use pgokit_stale::Percent;
use pgokit_workflow::optimize::{
    Checked, Counts, Error, Explanation, Kind, Optimizer, Share, Subject, Tuning,
};

use super::plan::{Check, Plan};
use super::summary::Summary;
use crate::output::diagnostics;

const STALE_HINT: &str = "train again; `pgokit check` shows what is lost";
const STALE_SAMPLES_HINT: &str = "the rest are of code that has changed, or that this build does not \
    compile, as in a prebuilt library; if the sources or the flags have changed, record again";

/// Returns what the report needs, if one is wanted.
pub(super) fn run(
    plan: &Plan,
    optimizer: &mut Optimizer,
    summary: &mut Summary,
) -> Result<Option<Explanation>, Error> {
    let output = plan.output.as_deref();
    plan.output.iter().chain(&plan.report).try_for_each(|path| optimizer.check_output(path))?;
    counts(plan).map_or(Ok(()), |counts| optimizer.take_clang_if_needed(&plan.recipe, counts))?;
    optimizer.set_recipe(&plan.recipe)?;
    if plan.has_samples && plan.apply {
        optimizer.check_takes_samples()?;
    }
    if plan.for_perf && plan.train.is_some() {
        optimizer.check_perf()?;
    }

    make_profile(plan, optimizer, summary)?;
    let made = make_program(plan, optimizer, summary)?;
    let program = judge(plan, made, optimizer, summary)?;
    let explanation =
        plan.report.as_ref().map(|_| explain(plan, program, optimizer, summary)).transpose()?;
    if plan.merge.is_some() || plan.second_pass.is_some() || plan.apply {
        let output = output.filter(|_| program.is_none());
        summary.profile = Some(match optimizer.has_samples() {
            true => optimizer.deliver_samples(output)?,
            false => optimizer.deliver_profile(output)?,
        });
    }
    if let Some(kind) = program {
        let files = summary.bolt.iter().flat_map(|outcome| &outcome.files);
        let rewritten: Vec<_> = files.map(|file| file.place.clone()).collect();
        summary.product = Some(optimizer.deliver(kind, output, &rewritten)?);
    }
    Ok(explanation)
}

/// `None` if the plan has no phase of PGO with counters.
fn counts(plan: &Plan) -> Option<Counts<'_>> {
    let uses_profile = plan.apply || plan.second_pass.is_some();
    (plan.instrument.as_ref().map(Counts::Fresh))
        .or(plan.train.as_ref().map(|_| Counts::Training))
        .or(plan.merge.as_deref().map(Counts::Stored))
        .or((uses_profile || plan.recipe.second_pass || plan.recipe.vtables)
            .then_some(Counts::Merged))
        .filter(|_| !plan.has_samples)
}

fn make_profile(
    plan: &Plan,
    optimizer: &mut Optimizer,
    summary: &mut Summary,
) -> Result<(), Error> {
    if let Some(instrumentation) = &plan.instrument {
        let _phase = Phase::start("the instrument phase");
        optimizer.instrument(instrumentation.clone())?;
    } else if plan.for_perf {
        let _phase = Phase::start("the instrument phase");
        optimizer.build_for_perf()?;
    }
    if let Some(command) = &plan.train {
        let _phase = Phase::start("the train phase");
        if optimizer.has_build_for_perf()? {
            summary.raw_profiles = Some(optimizer.train_under_perf(command)?);
        } else {
            summary.raw_profiles = Some(optimizer.train(command)?);
            optimizer.forget_samples(true)?;
        }
    }
    let is_unmerged = (plan.apply || plan.second_pass.is_some())
        && !optimizer.has_samples()
        && (optimizer.has_unmerged_training() || optimizer.has_unmerged_recording());
    if plan.merge.is_some() || is_unmerged {
        let _phase = Phase::start("the merge phase");
        let inputs = plan.merge.as_deref().unwrap_or_default();
        let is_of_samples =
            if inputs.is_empty() { optimizer.has_recording() } else { plan.has_samples };
        if is_of_samples {
            summary.samples = optimizer.merge_samples(inputs)?;
        } else {
            optimizer.merge(inputs)?;
            optimizer.forget_samples(false)?;
        }
    }
    if let Some(command) = &plan.second_pass {
        let _phase = Phase::start("the second-pass phase");
        optimizer.second_pass(command)?;
    }
    Ok(())
}

/// Returns the last program that the plan makes.
fn make_program(
    plan: &Plan,
    optimizer: &mut Optimizer,
    summary: &mut Summary,
) -> Result<Option<Kind>, Error> {
    let is_counted = plan.train.is_none() && plan.merge.is_none() && plan.second_pass.is_none();
    let built = plan.instrument.as_ref().map(|_| Kind::Instrumented);
    let mut made = built.or(plan.for_perf.then_some(Kind::Sampled)).filter(|_| is_counted);
    if plan.apply || plan.relink {
        let _phase = Phase::start("the use phase");
        // Before the PGO build, so that the tree is left with that one's objects.
        if plan.for_bench.is_some() {
            optimizer.build_plain()?;
        }
        if plan.report.is_some() && plan.tune.is_none() {
            optimizer.gather_remarks_on_the_way();
        }
        if plan.relink {
            optimizer.relink()?;
            made = Some(Kind::Relinked);
        } else if optimizer.has_samples() {
            let share =
                optimizer.apply_samples(|it| accept(it, plan.min_match, STALE_SAMPLES_HINT))?;
            (summary.share, made) = (Some(share), Some(Kind::Pgo));
        } else {
            let hint = if optimizer.is_for_gcc() { "train again" } else { STALE_HINT };
            let (share, repair) = optimizer.apply(|it| accept(it, plan.min_match, hint))?;
            (summary.share, summary.repair, made) = (Some(share), repair, Some(Kind::Pgo));
        }
    }
    if let (Some(budget), Some((bench, rounds)), Some(share)) =
        (plan.tune, &plan.bench, summary.share)
    {
        let _phase = Phase::start("the search");
        let training = plan.instrument.as_ref().zip(plan.train.as_deref());
        let (start, bolt) = (&plan.recipe, plan.bolt.as_ref());
        let check =
            if let Some(Check::Own(command)) = &plan.check { Some(&**command) } else { None };
        let tuning = Tuning { start, training, bench, check, rounds: *rounds, budget, bolt };
        summary.add_search(optimizer.tune(&tuning, share, summary.repair)?, plan);
        made = summary.search.as_ref().filter(|it| it.is_confirmed).map(|_| Kind::Tuned).or(made);
    } else if let Some(bolt) = &plan.bolt {
        let _phase = Phase::start("the bolt phase");
        summary.bolt = Some(optimizer.bolt(bolt)?);
        made = Some(if plan.course.skips_pgo { Kind::BoltAlone } else { Kind::Bolt });
    }
    summary.repaired_profile = summary.repair.map(|_| optimizer.repaired_profile());
    Ok(made)
}

/// Checks and times the programs, and returns the one to deliver.
fn judge(
    plan: &Plan,
    made: Option<Kind>,
    optimizer: &mut Optimizer,
    summary: &mut Summary,
) -> Result<Option<Kind>, Error> {
    let result = made.filter(|kind| !kind.is_for_training() && *kind != Kind::Relinked);
    if let Some(command) = &plan.for_bench
        && plan.tune.is_none()
        && (plan.bench.is_some() || result.is_some() && optimizer.has(Kind::Plain)?)
    {
        let _phase = Phase::start("the bench phase");
        summary.checks.push(optimizer.check_against_plain(command)?);
        if let Some((_, runs)) = plan.bench {
            summary.timings = optimizer.bench(command, runs)?;
        }
    }
    let Some(result) = result else { return Ok(made) };
    let kind = fastest(result, summary);
    if kind != result {
        summary.bolt = None;
        optimizer.fall_back_to(kind)?;
    }
    let (_phase, is_compared) = (Phase::start("the check"), !summary.checks.is_empty());
    summary.checks.extend(match &plan.check {
        Some(Check::Own(command)) => Some(optimizer.check_with(command, kind)?),
        Some(Check::Training(command)) if !is_compared => {
            optimizer.check_by_training(command, kind)?
        }
        _ => None,
    });
    Ok(Some(kind))
}

fn explain(
    plan: &Plan,
    program: Option<Kind>,
    optimizer: &mut Optimizer,
    summary: &Summary,
) -> Result<Explanation, Error> {
    let _phase = Phase::start("explaining the run");
    // Only the check can tell that the training may be repeated.
    let training = match &plan.check {
        Some(Check::Training(command)) if summary.checks.contains(&Checked::PassesTraining) => {
            Some(command)
        }
        _ => None,
    };
    optimizer.explain(&Subject {
        program: program.filter(|kind| !kind.is_for_training()),
        has_applied: plan.apply,
        workload: plan.for_bench.as_ref().or(training).map(String::as_str),
    })
}

/// The last program up to `made` that is not measurably slower than one before it.
fn fastest(made: Kind, summary: &mut Summary) -> Kind {
    let Some(last) = summary.timings.iter().position(|it| it.kind == made) else { return made };
    for index in (1..=last).rev() {
        let timings = &summary.timings[index];
        let Some(faster) = timings.slower_than(&summary.timings[..index]) else {
            return timings.kind;
        };
        let (slower, faster) = (timings.kind, faster.kind.adjective());
        diagnostics::warning(format_args!(
            "the {} program is slower than the {faster} one, so it is not delivered",
            slower.adjective()
        ));
        summary.rejected.push(slower);
    }
    Kind::Plain
}

fn accept(share: Share, minimum: Option<Percent>, hint: &str) -> Result<(), Error> {
    let applied = Percent::of(share.applied_counts, share.counts);
    let shown = applied.shown(minimum.map_or(0, Percent::decimals));
    let only = format!("only {shown} of the profile's counts applied");
    match minimum {
        // A share too small to show does no more good than none.
        _ if applied < Percent::of(1, 10_000) => {
            Err(Error::new("none of the profile fits this build", hint))
        }
        Some(minimum) if applied < minimum => {
            let minimum = minimum.shown(minimum.decimals());
            Err(Error::new(format!("{only}, and --min-match is {minimum}"), hint))
        }
        None if applied < Percent::of(9, 10) => {
            diagnostics::warning(only);
            diagnostics::note(hint);
            Ok(())
        }
        _ => Ok(()),
    }
}
