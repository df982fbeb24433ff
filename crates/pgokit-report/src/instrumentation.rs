//! Describes an instrumentation profile.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::{Event, Input, Skipped};
use pgokit_binary::{Binary, Error};
use pgokit_profdata::merge::{self, MergeOptions, Merged};
use pgokit_profdata::{
    self as llvm, Build, BuildError, Kind, MAX_COUNT, PseudoCount, ValueCount, ValueKind,
};
use pgokit_receivers::Site;
use pgokit_receivers::native::{self, Converted, InstrumentedProgram, Limits, Loss};
use pgokit_stale::{Plan, Status};

use crate::model::{Bar, Function, Label, Meaning, Report, Section, counted, grouped};
use crate::{names, sites, warnings};

/// The sites of each function, by symbol and CFG hash.
type Sites<'a> = HashMap<(&'a str, Option<u64>), &'a [Site]>;

/// Describes the sum of `inputs`. `binaries` are the instrumented program and its libraries.
pub fn read(
    inputs: &[Input],
    binaries: &[Binary],
    warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
) -> Result<Report, Boxed> {
    let options = MergeOptions { keep_vtable_names: true, ..MergeOptions::default() };
    let mut skipped = Skipped::default();
    let outcome = merge::merge(inputs, &options, |event| match event {
        Event::Warning(llvm::Warning::Skipped { path, error }) => {
            let is_empty = matches!(error, llvm::ReadError::Empty);
            skipped.add(error.in_file(path), is_empty);
        }
        // The page has a warning of its own for these.
        Event::Warning(llvm::Warning::Overflow { .. }) | Event::InputDone => {}
        Event::Warning(warning) => warn(&warning),
    })?;
    skipped.settle(inputs.len(), warn)?;

    let (mut build, mut lines) = (Build::default(), Vec::new());
    for binary in binaries {
        let unusable = |error: BuildError| error.in_file(binary.path());
        build.add(binary, outcome.merged.profile().metadata().kind).map_err(unusable)?;
        match InstrumentedProgram::read(binary) {
            // Lines are read only from ELF code whose records are loaded. The stale share needs none.
            Err(BuildError::Binary(Error::MissingSection { .. })) => {}
            Err(BuildError::Binary(error)) if error.is_unsupported_code() => {}
            program => lines.push(program.map_err(unusable)?),
        }
    }
    let plan = (!binaries.is_empty()).then(|| Plan::new(&outcome.merged, &build));
    let formats = Vec::from_iter(outcome.formats.iter().map(ToString::to_string)).join(", ");
    let mut report = describe(&outcome.merged, &formats, &lines, plan);
    binaries.iter().try_for_each(|binary| report.group_by_files_of(binary))?;
    Ok(report)
}

/// A function's count is the sum of its counters. `formats` names those of the inputs.
fn describe(
    merged: &Merged,
    formats: &str,
    binaries: &[InstrumentedProgram],
    plan: Option<Plan>,
) -> Report {
    let profile = merged.profile();
    let Converted { profile: mut values, targets, .. } = native::convert(profile, binaries.first());
    for binary in binaries {
        // A site without a line is shown without one.
        binary.locate(&mut values);
    }
    let sites: Sites = (values.functions())
        .filter_map(|it| Some(((it.symbol.as_deref()?, it.fingerprint), &*it.sites)))
        .collect();
    let context =
        Context { limits: Limits::of(profile), targets, sites, kind: profile.metadata().kind };

    // The second pass of a context-sensitive profile counts the same executions again.
    let is_second_only = profile.functions_of_pass(false).next().is_none();
    let mut records: Vec<_> = profile.functions_of_pass(is_second_only).collect();
    // Similar names compress better side by side.
    records.sort_unstable_by_key(|record| (record.name(), record.cfg_hash()));
    let mut report = Report {
        kind: "Instrumentation profile".to_owned(),
        unit: "counts",
        meaning: (!records.is_empty())
            .then_some(Meaning::Counters { kind: context.kind, is_second_pass: is_second_only }),
        columns: vec!["Largest counter", "Counters"],
        functions: records.iter().map(|&record| context.function(record)).collect(),
        ..Report::default()
    };

    let Context { kind, limits, .. } = &context;
    report.fact("Format", formats);
    report.fact("Instrumentation", level(*kind));
    report.fact("Counters", grouped(records.iter().map(|it| it.counters().len()).sum::<usize>()));
    if let left_out @ 1.. = profile.functions().len() - records.len() {
        report.fact(
            "Not shown",
            format!("{} of the context-sensitive pass", counted(left_out, "record")),
        );
    }
    if !kind.single_byte && !kind.entry_only {
        report.warn_if_thin("That does not matter for coverage; for PGO, train for longer.");
    }
    report.warn_if_saturated(MAX_COUNT);
    sites::warn_of_losses(&mut report, context.sites.values().copied().flatten());
    let full = records.iter().flat_map(|&it| {
        size_sites(it)
            .filter(move |&(nth, sizes)| limits.loss(it, ValueKind::MemOpSize, nth, sizes).full)
    });
    if let full @ 1.. = full.count() {
        let text = format!(
            "{} of memory sizes ran out of room. Record again with LLVM_VP_MAX_NUM_VALS_PER_SITE=255.",
            counted(full, "site")
        );
        report.warn(warnings::EVICTED, text);
    }
    if let Some(plan) = plan {
        mark_stale(&mut report, &records, &plan);
    }
    report
}

fn level(kind: Kind) -> String {
    let words = [
        (true, if kind.ir { "IR (for PGO)" } else { "front-end" }),
        (kind.context_sensitive, "context-sensitive"),
        (kind.entry_first, "entry first"),
        (kind.loop_entries, "loop entries"),
        (kind.single_byte, "single-byte coverage"),
        (kind.entry_only, "function entries only"),
        (kind.temporal, "temporal traces"),
    ];
    Vec::from_iter(words.into_iter().filter_map(|(is_set, word)| is_set.then_some(word))).join(", ")
}

fn size_sites(record: llvm::Function<'_>) -> impl Iterator<Item = (usize, &[ValueCount])> {
    record.sites(ValueKind::MemOpSize).enumerate().filter(|(_, sizes)| !sizes.is_empty())
}

struct Context<'a> {
    kind: Kind,
    limits: Limits,
    sites: Sites<'a>,
    targets: std::collections::HashMap<String, Option<String>>,
}

impl Context<'_> {
    fn function(&self, record: llvm::Function) -> Function {
        let mut function = names::native(record.name());
        let hash = record.cfg_hash().0;
        // As in `overlap`, an equal hash is not enough: the counters and sites must line up too.
        let site_counts = ValueKind::ALL.map(|kind| record.sites(kind).len());
        function.shape =
            Some(FixedState::default().hash_one((hash, record.counters().len(), site_counts)));
        function.facts.push(("CFG hash", format!("{hash:#018x}")));
        if let Some(pseudo) = record.pseudo_count() {
            let heat = if pseudo == PseudoCount::Hot { "hot" } else { "warm" };
            function.facts.push(("Counts", format!("none; a sample profile marks it as {heat}")));
            return function;
        }
        let counters = record.counters();
        function.count = counters.iter().copied().map(u128::from).sum();
        function.parts =
            (0..).zip(counters.iter().copied()).filter(|&(_, count)| count > 0).collect();
        function.figures = vec![Some(record.max_count()), Some(counters.len() as u64)];
        function
            .facts
            .extend(self.limits.invocations(record).map(|calls| ("Calls", grouped(calls))));
        function.sections.push(Section::Counters {
            title: "Counters",
            note: match self.kind.ir {
                true => "Counters are on some edges only, and the compiler derives the rest.",
                false => "The first counts calls, and the rest count regions of the source.",
            },
            values: counters.iter().map(|&count| count.into()).collect(),
        });

        let symbol = String::from_utf8_lossy(record.name());
        let sites = self.sites.get(&(&*symbol, Some(hash))).copied().unwrap_or_default();
        let symbol_of = |name: &str| self.targets.get(name).cloned().flatten();
        function.flag = sites.iter().find_map(sites::flag);
        function.sections.extend(sites::sections(sites, &symbol_of));
        let sizes = size_sites(record).map(|(nth, sizes)| self.sizes(record, nth, sizes));
        function.sections.extend(sizes);
        function
    }

    fn sizes(&self, record: llvm::Function, nth: usize, sizes: &[ValueCount]) -> Section {
        let mut sizes = sizes.to_vec();
        sizes.sort_unstable_by_key(|size| (Reverse(size.count), size.value));
        let Loss { count: lost, certainty, .. } =
            self.limits.loss(record, ValueKind::MemOpSize, nth, &sizes);
        let bars = sizes.iter().map(|size| Bar {
            label: Label::new(size_range(size.value), None),
            count: Some(size.count.into()),
            missing: false,
        });
        Section::Bars {
            title: format!("Sizes at site {}", record.sites(ValueKind::CallTarget).len() + nth),
            note: "Of a memcpy, memset or memcmp".to_owned(),
            rows: bars.chain([sites::not_recorded(lost, certainty)]).collect(),
        }
    }
}

/// The runtime keeps sizes up to 8 and powers of two up to 512. Any other stands for its range.
fn size_range(value: u64) -> String {
    match value {
        1 => "1 byte".to_owned(),
        513 => "513 bytes or more".to_owned(),
        9..513 if (value - 1).is_power_of_two() => format!("{value} to {} bytes", 2 * value - 3),
        _ => format!("{} bytes", grouped(value)),
    }
}

fn mark_stale(report: &mut Report, records: &[llvm::Function], plan: &Plan) {
    let known: HashMap<_, _> =
        plan.statuses().map(|(it, status)| ((it.name(), it.cfg_hash()), status)).collect();
    let can_recover = plan
        .statuses()
        .any(|(it, status)| matches!(status, Status::Renamed { .. }) && it.total_count() > 0);
    let remedy = match can_recover {
        true => "`pgokit rebase` recovers the renamed functions.",
        false => "Train again.",
    };
    let statuses = records.iter().map(|it| known.get(&(it.name(), it.cfg_hash())).copied());
    report.mark_stale(statuses.map(|status| status.unwrap_or(Status::Gone)), remedy);
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_stands_for_the_range_that_the_runtime_gives_it() {
        let ranges = [8, 9, 16, 17, 257, 512, 513].map(super::size_range);
        let expected = [
            "8 bytes",
            "9 to 15 bytes",
            "16 bytes",
            "17 to 31 bytes",
            "257 to 511 bytes",
            "512 bytes",
            "513 bytes or more",
        ];
        assert_eq!(ranges, expected);
    }
}
