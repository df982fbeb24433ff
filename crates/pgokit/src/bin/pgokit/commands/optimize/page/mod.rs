//! The page of `--report`: an account of the run, and then the profile's own views.

mod findings;
mod parts;

use std::fs;
use std::path::Path;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::Input;
use pgokit_binary::Binary;
use pgokit_report::run::{Account, Part};
use pgokit_report::{Listings, Report, instrumentation, sample};
use pgokit_stale::Percent;
use pgokit_workflow::optimize::Explanation;
use pgokit_workflow::shapes;

use super::plan::Plan;
use super::summary::{self, Summary};
use crate::flags::sources;
use crate::output::diagnostics::Failure;
use crate::output::files;

/// How many remarks are shown at their lines.
const NOTES: usize = 2000;

pub(super) fn write(
    path: &Path,
    plan: &Plan,
    summary: &Summary,
    explanation: &Explanation,
) -> Result<(), Failure> {
    let mut report = of_profile(plan, explanation).unwrap_or_else(|error| {
        let mut report = Report::default();
        report.warn("The profile is not shown", error.to_string());
        report
    });
    let program = summary.product.as_ref().and_then(|it| it.files[0].path.file_name());
    report.title = program.map_or("pgokit optimize".into(), |it| it.to_string_lossy().into());
    if report.kind.is_empty() {
        report.kind = "Optimised build".into();
    }
    explanation.warnings.iter().for_each(|text| report.warn("From the run", text));
    for remark in explanation.remarks.iter().flatten().filter(|it| !it.site.is_shared()).take(NOTES)
    {
        let (file, line) = (parts::file_of(remark), remark.site.line);
        report.note_on_line(file, line, parts::verdict_of(remark), parts::reason_of(remark));
    }
    report.open_on(account(plan, summary, explanation));
    if let Some(folder) = path.parent() {
        // If this fails, so does the writing, which says why.
        let _ = fs::create_dir_all(folder);
    }
    files::write(path, |out| report.write(out))
}

fn of_profile(plan: &Plan, explanation: &Explanation) -> Result<Report, Boxed> {
    let Some(profile) = &explanation.profile else { return Ok(Report::default()) };
    // The merge has said all this already.
    let (inputs, warn) = ([Input::new(profile)], &mut |_: &dyn Diagnostic| {});
    let listings = Listings {
        sources: plan.shows_source.then(|| sources::Args::default().sources([profile])),
        add_shapes: Some(&|merged| shapes::Sources::default().apply(merged)),
        ..Listings::default()
    };
    if !explanation.is_of_samples {
        return instrumentation::read(&inputs, &[], Some(&listings), warn);
    }
    let open = |path| Binary::open(path).map_err(|error| error.in_file(path));
    let binary = explanation.sampled_program.as_deref().map(open).transpose()?;
    sample::read(&inputs, binary.as_ref(), Some(&listings), warn)
}

fn account(plan: &Plan, summary: &Summary, explanation: &Explanation) -> Account {
    let paragraphs = findings::all(plan, summary, explanation);
    let findings = Part::Text { title: "What limits the gain", paragraphs };
    let parts = [
        vec![findings],
        parts::remarks(explanation),
        parts::time(summary, explanation),
        parts::fit(summary, explanation),
        parts::programs(summary),
        parts::trials(summary),
        parts::steps(explanation),
    ];
    let heading = match &summary.product {
        Some(product) => format!("The {} program", product.kind.adjective()),
        None => "The run".into(),
    };
    let facts = summary.facts().into_iter().filter(|(label, _)| !label.is_empty());
    Account {
        heading,
        figures: figures(summary, explanation),
        facts: facts.collect(),
        parts: parts.into_iter().flatten().collect(),
    }
}

fn figures(summary: &Summary, explanation: &Explanation) -> Vec<(&'static str, String)> {
    let speed = summary.speedup().map(|it| match it.is_within_noise() {
        true => "within noise".into(),
        false => format!("{:.2}x", it.estimate),
    });
    let applied = summary.share.map(|it| Percent::of(it.applied_counts, it.counts).shown(0));
    let size = summary.product.as_ref().and_then(|it| it.files[0].sizes.last());
    let time = explanation.steps.iter().map(|step| step.time).sum();
    let figures = [
        ("Speed against plain", speed),
        ("Counts applied", applied),
        ("Size", size.map(|&(_, size)| summary::bytes(size))),
        ("The run took", Some(parts::seconds(time))),
    ];
    figures.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}
