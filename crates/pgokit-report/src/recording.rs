//! Describes recordings of perf.
//!
//! A function's count is the weight of the stacks that end in it, or in code inlined into it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::Input;
use pgokit_binary::Binary;
use pgokit_lines::{Annotation, Frame, Options, Unit};

use crate::model::{Function, Report, grouped};
use crate::names;
use crate::source::{Listings, stacks};

/// The group of `[other code]`, which stands for libraries and the kernel.
const OTHER_FILES: &str = "(outside the binary)";

/// Describes the sum of `inputs`, which are recordings of `binary`.
pub fn read(
    inputs: &[Input],
    binary: &Binary,
    listings: Option<&Listings>,
    warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
) -> Result<Report, Boxed> {
    let paths = Vec::from_iter(inputs.iter().map(|input| input.path.clone()));
    let options = Options { with_stacks: true, ..Options::default() };
    let mut annotation = Annotation::of_recordings(&paths, binary, options, warn)?;
    let mut report = describe(&annotation);
    report.group_by_files_of(binary)?;
    if let Some(listings) = listings {
        report.flame = stacks::flame(&annotation);
        let failure = annotation.failure.take().map(|it| it.in_file(binary.path()).into());
        report.add_lines(failure.map_or(Ok(annotation), Err), listings, &());
    }
    Ok(report)
}

fn describe(annotation: &Annotation) -> Report {
    let (frames, has_callers) = (&annotation.stacks.frames, annotation.stacks.has_callers);
    // For each function, the weight of each line under a key that it has in any recording.
    let mut parts = BTreeMap::<&[u8], BTreeMap<u64, u64>>::new();
    for (host, frame) in stacks::with_hosts(frames) {
        let at = frame.at.map(|at| (&annotation.files[at.file].path, at.line));
        let weight = parts.entry(host).or_default().entry(FixedState::default().hash_one(at));
        let weight = weight.or_default();
        *weight = weight.saturating_add(frame.weight);
    }
    let with_callees = has_callers.then(|| with_callees(frames));
    let function = |(symbol, parts): (&[u8], BTreeMap<u64, u64>)| {
        let mut function = Function {
            count: parts.values().copied().map(u128::from).sum(),
            parts: parts.into_iter().filter(|&(_, weight)| weight > 0).collect(),
            figures: with_callees.iter().map(|all| all.get(symbol).copied()).collect(),
            ..names::native(symbol)
        };
        if symbol.starts_with(b"[") {
            OTHER_FILES.clone_into(&mut function.group);
        }
        function
    };
    let mut report = Report {
        kind: match annotation.stacks.unit {
            Unit::Samples => "Recording of samples",
            Unit::Instructions => "Recording of branches",
        }
        .to_owned(),
        unit: annotation.stacks.unit.name(),
        columns: Vec::from_iter(has_callers.then_some("With callees")),
        functions: parts.into_iter().map(function).collect(),
        ..Report::default()
    };
    report.fact("Format", "perf.data");
    report
        .fact("Call stacks", if has_callers { "recorded" } else { "none; pass -g to perf record" });
    if annotation.outside > 0 {
        report.fact("Samples outside the binary", grouped(annotation.outside));
    }
    report.warn_if_thin("Record for longer, or sample more often.");
    report
}

/// For each function, the weight of the stacks that have it, however many times.
fn with_callees(frames: &[Frame]) -> HashMap<&[u8], u64> {
    let totals = stacks::totals(frames, |_| true);
    let mut sums = HashMap::<&[u8], u64>::default();
    for (frame, total) in frames.iter().zip(totals).filter(|(frame, _)| !frame.is_inlined) {
        let mut callers = std::iter::successors(frame.parent, |&it| frames[it].parent);
        if !callers.any(|it| !frames[it].is_inlined && frames[it].symbol == frame.symbol) {
            let sum = sums.entry(&frame.symbol).or_default();
            *sum = sum.saturating_add(total);
        }
    }
    sums
}
