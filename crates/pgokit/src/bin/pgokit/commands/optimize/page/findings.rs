//! Says in sentences what has limited a run's gain, and what to try.

use pgokit_report::run::function_name;
use pgokit_stale::Percent;
use pgokit_workflow::optimize::{Explanation, Fate, Reach, Spent};

use super::super::plan::Plan;
use super::super::summary::{self, Summary};
use super::parts::seconds;

/// A share of the time or of the counts that is worth a sentence, in percent.
const NOTABLE: u128 = 5;
/// Calls are worth a sentence if there is one for every so many of the profile's counts.
const COUNTS_PER_CALL: u128 = 100;
/// With fewer samples than this, their shares mean little.
pub(super) const LEAST_SAMPLES: u64 = 50;

pub(super) fn all(plan: &Plan, summary: &Summary, explanation: &Explanation) -> Vec<String> {
    let limits = [
        lost_counts(summary, explanation),
        unreached(explanation, Reach::Outside),
        unreached(explanation, Reach::Uncounted),
        unreached(explanation, Reach::Untrained),
        outside_user_code(explanation),
        calls_between_files(plan, summary, explanation),
    ];
    let mut limits = Vec::from_iter(limits.into_iter().flatten());
    if limits.is_empty() {
        let rest = match summary.search {
            Some(_) => "",
            None => ", or in other settings, which `--tune` tries",
        };
        limits.push(format!(
            "Nothing that pgokit measured kept the profile from the hot code. Any further gain \
             is in the source{rest}."
        ));
    }
    speed(summary).into_iter().chain(limits).collect()
}

fn speed(summary: &Summary) -> Option<String> {
    let kind = summary.product.as_ref()?.kind;
    let rejected = Vec::from_iter(summary.rejected.iter().map(|it| it.adjective()));
    let mut text = match summary.speedup() {
        Some(speedup) => {
            format!("The {} program is {}.", kind.adjective(), summary::verdict(speedup, "plain"))
        }
        None if summary.timings.is_empty() && !kind.is_for_training() => {
            "The result was not timed. Give `--bench` a command to learn whether it is faster."
                .into()
        }
        None => String::new(),
    };
    for slower in rejected {
        text += &format!(" The {slower} program was slower, and so was not delivered.");
    }
    Some(text.trim_start().to_owned()).filter(|text| !text.is_empty())
}

fn notable(part: u128, whole: u128) -> Option<String> {
    (part > 0 && part * 100 >= whole * NOTABLE).then(|| Percent::of(part, whole).shown(0))
}

fn lost_counts(summary: &Summary, explanation: &Explanation) -> Option<String> {
    let share = summary.share?;
    let lost = notable(share.counts - share.applied_counts, share.counts)?;
    let largest = explanation.misfits.iter().find(|it| it.fate == Fate::Lost)?;
    Some(format!(
        "The compiler could not use {lost} of the counts, led by those of `{}`. That code has \
         changed since the training, or is not in this build. Train again.",
        function_name(&largest.name)
    ))
}

fn unreached(explanation: &Explanation, reach: Reach) -> Option<String> {
    let all = explanation.time.as_ref().ok()?;
    let sum = |keep: &dyn Fn(&Spent) -> bool| -> u64 {
        all.iter().filter(|it| keep(it)).map(|it| it.samples).sum()
    };
    let total = Some(sum(&|_| true)).filter(|&total| total >= LEAST_SAMPLES)?;
    let share = notable(sum(&|it| it.reach == reach).into(), total.into())?;
    let first = all.iter().find(|it| it.reach == reach)?;
    let place = match &first.symbol {
        Some(symbol) => format!("`{}` in `{}`", function_name(symbol), first.file),
        None => format!("`{}`", first.file),
    };
    let (code, advice) = match reach {
        Reach::Outside => (
            "libraries and programs that this build does not make",
            "No profile of this build can make that part faster.",
        ),
        Reach::Untrained => (
            "code that the training never ran",
            "The compiler took it for cold. Train on such work too.",
        ),
        _ => (
            "code of which the profile has no record",
            "It may be prebuilt, assembly, or newer than the profile. Compile it in this build, \
             and train again.",
        ),
    };
    Some(format!("The result spends {share} of its time in {code}, led by {place}. {advice}"))
}

/// The last step that has run a program shows how much of such a run any compiler could shorten.
fn outside_user_code(explanation: &Explanation) -> Option<String> {
    let step = explanation.steps.iter().rfind(|step| step.runs_program)?;
    let (busy, is_long) = (step.user + step.system, step.time.as_secs() >= 1);
    if is_long && busy < step.time / 2 {
        return Some(format!(
            "The step \"{}\" took {}, and had the processor for {}. Unless it ran a server in the \
             background, the rest was waiting for input, a timer or a free core. PGO cannot \
             shorten that.",
            step.name,
            seconds(step.time),
            seconds(busy)
        ));
    }
    (is_long && step.system > busy / 4).then(|| {
        let share = Percent::of(step.system.as_micros(), busy.as_micros()).shown(0);
        format!(
            "In the step \"{}\", {share} of the processor's time was in the kernel, which no build of \
             the program makes faster.",
            step.name
        )
    })
}

fn calls_between_files(
    plan: &Plan,
    summary: &Summary,
    explanation: &Explanation,
) -> Option<String> {
    // A search has tried LTO already.
    let is_untried = plan.recipe.lto.is_none() && summary.search.is_none();
    let remarks = explanation.remarks.as_ref().ok().filter(|_| is_untried)?;
    let calls = remarks.iter().filter(|it| it.site.callee.is_some());
    let between = remarks.iter().filter(|it| it.is_between_files);
    let count = between.clone().map(|it| u128::from(it.count)).sum();
    // In a program that makes few calls, it does not matter where they go.
    summary.share.filter(|it| count * COUNTS_PER_CALL >= it.counts)?;
    let share = notable(count, calls.map(|it| u128::from(it.count)).sum())?;
    let hottest = function_name(between.clone().next()?.site.callee.as_ref()?);
    Some(format!(
        "Of the calls that were not inlined, {share} go to another of the build's own sources, led by \
         those to `{hottest}`. The compiler cannot inline them without LTO. Try `--lto thin`."
    ))
}
