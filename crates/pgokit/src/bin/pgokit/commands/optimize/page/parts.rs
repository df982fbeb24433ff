//! The tables of the account. Each function gives none if the run has nothing for it.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use pgokit_report::run::{Part, Value, function_name};
use pgokit_stale::Percent;
use pgokit_workflow::optimize::{Explanation, Fate, Reach, Timings};
use pgokit_workflow::remarks::Remark;

use super::super::summary::{self, Summary};
use super::findings::LEAST_SAMPLES;

const ROWS: usize = 200;

fn text(title: &'static str, paragraph: String) -> Part {
    Part::Text { title, paragraphs: vec![paragraph] }
}

/// `None` if there are no rows. Only the first ones are kept.
fn table(
    title: &'static str,
    note: &str,
    headings: &[&'static str],
    rows: impl Iterator<Item = Vec<Value>> + Clone,
) -> Option<Part> {
    let note = match rows.clone().count() {
        0 => return None,
        1..=ROWS => note.to_owned(),
        count => format!("{note} These are the first {ROWS} of {count}."),
    };
    Some(Part::Table { title, note, headings: headings.into(), rows: rows.take(ROWS).collect() })
}

pub(super) fn remarks(explanation: &Explanation) -> Vec<Part> {
    const TITLE: &str = "What the compiler did not do";
    const NONE: &str = "The compiler gave no remark on code that ran.";
    let remarks = match &explanation.remarks {
        Ok(remarks) => remarks,
        Err(reason) => return vec![text(TITLE, format!("There are no remarks: {reason}."))],
    };
    let rows = remarks.iter().map(|remark| {
        vec![
            Value::Heat(remark.count.into()),
            Value::Function(remark.function.clone()),
            match remark.site.is_shared() {
                true => Value::Code(format!("{}:{}", file_of(remark), remark.site.line)),
                false => Value::Line(file_of(remark), remark.site.line),
            },
            Value::Text(verdict_of(remark).into()),
            remark.site.callee.clone().map_or(Value::Empty, Value::Function),
            Value::Text(remark.reason.clone()),
        ]
    });
    let note = "The calls that were not inlined and the loops that were not vectorised, by how often \
                they ran. The reasons are the compiler's own, and the counts are its estimates.";
    let table = table(TITLE, note, &["Count", "In", "Line", "Remark", "Callee", "Reason"], rows);
    vec![table.unwrap_or_else(|| text(TITLE, NONE.into()))]
}

/// A page is made to be passed on, so a file outside the working folder keeps only its last parts.
pub(super) fn file_of(remark: &Remark) -> String {
    const PARTS: usize = 3;
    let (file, here) = (&remark.site.file, env::current_dir().unwrap_or_default());
    let near = here.ancestors().take(2).find_map(|folder| file.strip_prefix(folder).ok());
    // A crate's name is the part before `src`.
    let parts = Vec::from_iter(file.iter());
    let source = parts.iter().rposition(|&it| it == "src");
    let source = source.filter(|_| file.extension().is_some_and(|it| it == "rs"));
    let start = source.map_or(parts.len().saturating_sub(PARTS), |at| at.saturating_sub(1));
    let last = || PathBuf::from_iter(&parts[start..]);
    near.map_or_else(last, PathBuf::from).to_string_lossy().into()
}

pub(super) fn verdict_of(remark: &Remark) -> &'static str {
    if remark.site.callee.is_some() { "not inlined" } else { "not vectorised" }
}

pub(super) fn reason_of(remark: &Remark) -> String {
    match &remark.site.callee {
        Some(callee) => format!("{}: {}", function_name(callee), remark.reason),
        None => remark.reason.clone(),
    }
}

fn reach(reach: Reach) -> &'static str {
    match reach {
        Reach::Profiled => "Built with its counts",
        Reach::Lost => "Its counts did not fit",
        Reach::Untrained => "Never ran in the training",
        Reach::Uncounted => "No counters",
        Reach::Outside => "Not made by this build",
        Reach::Unknown => "In this build; no symbol or no profile says more",
    }
}

pub(super) fn time(summary: &Summary, explanation: &Explanation) -> Vec<Part> {
    const TITLE: &str = "Where the result spends its time";
    let inputs = summary.product.iter().flat_map(|it| &it.uncounted);
    let inputs = inputs.map(|name| vec![Value::Code(name.clone())]);
    let note = "The build linked these without compiling them with counters.";
    let inputs = table("Inputs that had no counters", note, &["Input"], inputs);
    let all = match &explanation.time {
        Ok(all) => all,
        Err(reason) => {
            let missing = text(TITLE, format!("This was not measured: {reason}."));
            return [missing].into_iter().chain(inputs).collect();
        }
    };
    let (mut sums, total) = (BTreeMap::<_, u128>::new(), all.iter().map(|it| it.samples).sum());
    all.iter().for_each(|it| *sums.entry(it.reach).or_default() += u128::from(it.samples));
    let shares = match total {
        ..LEAST_SAMPLES => {
            let advice = "Give `--bench` a command that works for a second or more";
            text(TITLE, format!("The run was too short for this, with {total} samples. {advice}."))
        }
        _ => Part::Shares {
            title: TITLE,
            note: "perf's samples of one more run, outside the kernel.".into(),
            shares: sums.into_iter().map(|(it, samples)| (reach(it), samples)).collect(),
        },
    };
    let unreached = all.iter().filter(|it| !matches!(it.reach, Reach::Profiled | Reach::Unknown));
    let rows = unreached.filter(|_| total >= LEAST_SAMPLES).map(|it| {
        vec![
            Value::Heat(it.samples.into()),
            Value::Share(Percent::of(it.samples.into(), total.into()).fraction()),
            it.symbol.clone().map_or(Value::Code("(no symbol)".into()), Value::Function),
            Value::Code(it.file.clone()),
            Value::Text(reach(it.reach).into()),
        ]
    });
    let headings = ["Samples", "Time", "Function", "File", "Why"];
    let note = "The compiler had no counts for these functions, so PGO did nothing for them.";
    let table = table("Hot code that the profile did not reach", note, &headings, rows);
    [shares].into_iter().chain(table).chain(inputs).collect()
}

pub(super) fn fit(summary: &Summary, explanation: &Explanation) -> Vec<Part> {
    let Some(share) = summary.share else { return Vec::new() };
    let inferred = summary.repair.map_or(0, |it| it.inferred_counts);
    let shares = Part::Shares {
        title: "How the profile fitted",
        note: "Exact counts reached the compiler as they were measured. Inferred ones were carried over \
               to code that has changed."
            .into(),
        shares: vec![
            ("Exact", share.applied_counts.saturating_sub(inferred)),
            ("Inferred", inferred),
            ("Lost", share.counts - share.applied_counts),
        ],
    };
    let rows = explanation.misfits.iter().map(|misfit| {
        vec![
            Value::Heat(misfit.count),
            Value::Share(Percent::of(misfit.count, share.counts).fraction()),
            Value::Function(misfit.name.clone()),
            Value::Text(if misfit.fate == Fate::Lost { "lost" } else { "inferred" }.into()),
        ]
    });
    let (note, headings) =
        ("For GCC, a row is an object file.", ["Counts", "Share", "Function", "Fate"]);
    let note = if explanation.profile.is_none() { note } else { "" };
    [shares].into_iter().chain(table("Counts that were not exact", note, &headings, rows)).collect()
}

/// Each stage's program, with its size and with the benchmark's time on it.
pub(super) fn programs(summary: &Summary) -> Vec<Part> {
    let sizes = summary.product.as_ref().map_or(&[][..], |it| &it.files[0].sizes);
    let mut kinds = Vec::from_iter(summary.timings.iter().map(|it| it.kind));
    let untimed = Vec::from_iter(sizes.iter().map(|it| it.0).filter(|it| !kinds.contains(it)));
    kinds.extend(untimed);
    let rows = kinds.iter().map(|&kind| {
        let size = sizes.iter().find(|it| it.0 == kind).map(|it| it.1);
        let timings = summary.timings.iter().find(|it| it.kind == kind);
        let plain = summary.timings.first().filter(|it| it.kind != kind);
        let time = |it: &Timings| Duration::try_from_secs_f64(it.time().estimate).ok();
        let verdict = timings.zip(plain).map(|(it, plain)| it.speedup_over(plain));
        vec![
            Value::Text(kind.adjective().into()),
            size.map_or(Value::Empty, bytes),
            timings.and_then(time).map_or(Value::Empty, duration),
            verdict.map_or(Value::Empty, |it| Value::Text(summary::verdict(it, "plain"))),
        ]
    });
    let note = match summary.timings.first() {
        Some(plain) => {
            format!("Wall time in {} interleaved runs, with 95% intervals.", plain.seconds.len())
        }
        None => "--bench adds the plain program, and times each.".into(),
    };
    Vec::from_iter(table("Programs", &note, &["Program", "Size", "Benchmark", "Result"], rows))
}

pub(super) fn trials(summary: &Summary) -> Vec<Part> {
    let rows = summary.search.iter().flat_map(|search| search.rows());
    let rows = Vec::from_iter(rows);
    let rows = rows.iter().map(|row| row.iter().cloned().map(Value::Text).collect());
    Vec::from_iter(table("What the search tried", "", &["Recipe", "Runs", "Result"], rows))
}

pub(super) fn steps(explanation: &Explanation) -> Vec<Part> {
    let rows = explanation.steps.iter().map(|step| {
        let times = [step.time, step.user, step.system].map(duration);
        let size = step.bytes.map_or(Value::Empty, bytes);
        [Value::Text(step.name.clone())].into_iter().chain(times).chain([size]).collect()
    });
    let headings = ["Step", "Time", "Processor, user", "Processor, kernel", "Program's size"];
    Vec::from_iter(table("Steps", "", &headings, rows))
}

fn bytes(count: u64) -> Value {
    Value::Figure(summary::bytes(count), count as f64)
}

fn duration(time: Duration) -> Value {
    Value::Figure(seconds(time), time.as_secs_f64())
}

pub(super) fn seconds(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..1.0 => format!("{:.1} ms", seconds * 1e3),
        seconds @ ..100.0 => format!("{seconds:.2} s"),
        seconds => format!("{seconds:.0} s"),
    }
}
