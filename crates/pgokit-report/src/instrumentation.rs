//! Describes an instrumentation profile.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::Input;
use pgokit_binary::{Binary, Error};
use pgokit_lines::{self as lines, Annotation};
use pgokit_profdata::merge::{MergeOptions, Merged, Outcome};
use pgokit_profdata::{
    self as llvm, Build, BuildError, Kind, MAX_COUNT, PseudoCount, ValueCount, ValueKind,
};
use pgokit_receivers::native::{self, Converted, InstrumentedProgram, Limits, Loss};
use pgokit_receivers::{Site, SiteKind};
use pgokit_shapes::{Stored, container};
use pgokit_stale::{Plan, Status};

use crate::model::{
    Bar, Describe, Details, Fact, Function, Label, Meaning, Report, Section, counted, grouped,
    in_parallel,
};
use crate::source::{Adapter, Listings, stacks};
use crate::{names, sites, warnings};

/// The sites of each function, by symbol and CFG hash.
type Sites<'a> = HashMap<(&'a str, Option<u64>), &'a [Site]>;

/// Describes the sum of `inputs`. `binaries` are the instrumented program and its libraries.
pub fn read(
    inputs: &[Input],
    binaries: &[Binary],
    listings: Option<&Listings>,
    warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
) -> Result<Report, Boxed> {
    let options = MergeOptions { keep_vtable_names: true, ..MergeOptions::default() };
    let Outcome { mut merged, formats, .. } = crate::sum::counters(inputs, &options, false, warn)?;

    let (mut build, mut programs) = (Build::default(), Vec::new());
    for binary in binaries {
        let unusable = |error: BuildError| error.in_file(binary.path());
        build.add(binary, merged.profile().metadata().kind).map_err(unusable)?;
        match InstrumentedProgram::read(binary) {
            // Lines are read only from ELF code whose records are loaded. The stale share needs none.
            Err(BuildError::Binary(Error::MissingSection { .. })) => {}
            Err(BuildError::Binary(error)) if error.is_unsupported_code() => {}
            program => programs.push(program.map_err(unusable)?),
        }
    }
    if let Some(add_shapes) = listings.and_then(|it| it.add_shapes) {
        add_shapes(&mut merged);
    }
    let counted = Counted::new(merged, &programs);
    let context = counted.context();
    let plan = (!binaries.is_empty()).then(|| Plan::new(&counted.merged, &build));
    let formats = Vec::from_iter(formats.iter().map(ToString::to_string)).join(", ");
    let mut report = describe(&context, &formats, plan);
    binaries.iter().try_for_each(|binary| report.group_by_files_of(binary))?;
    if let Some(listings) = listings {
        let mut shapes = Stored::default();
        for path in binaries.iter().map(Binary::path) {
            shapes.merge(container::stored_in(path).map_err(|error| error.in_file(path))?);
        }
        let annotation =
            Annotation::of_counters_in(counted.merged.profile(), &shapes, listings.options());
        report.flame =
            report.add_lines(annotation, listings, &context).as_ref().and_then(stacks::flame);
    }
    Ok(Report { details: Some(Box::new(counted)), ..report })
}

/// A profile with its values named.
struct Counted {
    merged: Merged,
    values: Converted,
    /// Whether only the second pass of a context-sensitive profile has records. If the first has
    /// some, they are shown, since the second counts the same executions again.
    is_second_pass: bool,
    /// For each row, its place among the records of that pass.
    order: Vec<usize>,
}

impl Counted {
    fn new(merged: Merged, binaries: &[InstrumentedProgram]) -> Self {
        let profile = merged.profile();
        let mut values = native::convert(profile, binaries.first());
        for binary in binaries {
            // A site without a line is shown without one.
            binary.locate(&mut values.profile);
        }
        let is_second_pass = profile.functions_of_pass(false).next().is_none();
        let keys = profile.functions_of_pass(is_second_pass).map(|it| (it.name(), it.cfg_hash()));
        // Similar names compress better side by side.
        let mut keys = Vec::from_iter(keys.zip(0..));
        keys.sort_unstable();
        let order = keys.iter().map(|&(_, index)| index).collect();
        Self { merged, values, is_second_pass, order }
    }

    fn context(&self) -> Context<'_> {
        let profile = self.merged.profile();
        let records = Vec::from_iter(profile.functions_of_pass(self.is_second_pass));
        Context {
            counted: self,
            records: self.order.iter().map(|&index| records[index]).collect(),
            kind: profile.metadata().kind,
            limits: Limits::of(profile),
            sites: (self.values.profile.functions())
                .filter_map(|it| Some(((it.symbol.as_deref()?, it.fingerprint), &*it.sites)))
                .collect(),
        }
    }
}

impl Details for Counted {
    fn describer(&self) -> Describe<'_> {
        let context = self.context();
        Box::new(move |row| context.details(context.records[row]))
    }
}

/// A function's count is the sum of its counters. `formats` names those of the inputs.
fn describe(context: &Context, formats: &str, plan: Option<Plan>) -> Report {
    let Context { records, kind, limits, .. } = context;
    let (profile, is_second_pass) =
        (context.counted.merged.profile(), context.counted.is_second_pass);
    let mut functions = Vec::with_capacity(records.len());
    in_parallel(records, |&record| context.function(record), |it| functions.push(it));
    let mut report = Report {
        kind: "Instrumentation profile".to_owned(),
        unit: "counts",
        meaning: (!records.is_empty()).then_some(Meaning::Counters { kind: *kind, is_second_pass }),
        columns: vec!["Largest counter", "Counters"],
        functions,
        ..Report::default()
    };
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
        mark_stale(&mut report, records, &plan);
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
    counted: &'a Counted,
    /// For each row.
    records: Vec<llvm::Function<'a>>,
    kind: Kind,
    limits: Limits,
    sites: Sites<'a>,
}

impl Adapter for Context<'_> {
    fn row(&self, function: &lines::Function) -> Option<usize> {
        let key = (&*function.symbol, function.cfg_hash?);
        self.records.binary_search_by_key(&key, |it| (it.name(), it.cfg_hash().0)).ok()
    }

    fn remedy(&self) -> &'static str {
        "it has no shape with lines; build its file with `pgokit cc` or `pgokit cargo`, and give \
         `--binary` the program or library that has it"
    }

    fn receivers(&self, function: &lines::Function, call: &lines::Call) -> Vec<Bar> {
        let site = call.vtable_site.and_then(|nth| {
            let record = self.records[self.row(function)?];
            // A function's sites are numbered through all kinds.
            let before = ValueKind::ALL.into_iter().take_while(|&kind| kind != ValueKind::VTable);
            let index = before.map(|kind| record.sites(kind).len()).sum::<usize>() + nth;
            let mut sites = self.sites_of(record).iter();
            sites.find(|site| site.kind == SiteKind::Vtable && site.index as usize == index)
        });
        let mut bars = site.map(|site| sites::bars(site, &|_| None)).unwrap_or_default();
        bars.retain(|bar| bar.count.is_none_or(|count| count.0 > 0));
        bars
    }
}

impl<'a> Context<'a> {
    fn sites_of(&self, record: llvm::Function) -> &'a [Site] {
        if ValueKind::ALL.into_iter().all(|kind| record.sites(kind).len() == 0) {
            return &[];
        }
        let symbol = String::from_utf8_lossy(record.name());
        self.sites.get(&(&*symbol, Some(record.cfg_hash().0))).copied().unwrap_or_default()
    }

    fn function(&self, record: llvm::Function) -> Function {
        let mut function = names::native(record.name());
        let hash = record.cfg_hash().0;
        // As in `overlap`, an equal hash is not enough: the counters and sites must line up too.
        let site_counts = ValueKind::ALL.map(|kind| record.sites(kind).len());
        function.shape =
            Some(FixedState::default().hash_one((hash, record.counters().len(), site_counts)));
        if record.pseudo_count().is_some() {
            return function;
        }
        let counters = record.counters();
        function.count = counters.iter().copied().map(u128::from).sum();
        function.parts.reserve_exact(counters.iter().filter(|&&count| count > 0).count());
        function.parts.extend((0..).zip(counters.iter().copied()).filter(|&(_, count)| count > 0));
        function.figures = vec![Some(record.max_count()), Some(counters.len() as u64)];
        function.flag = self.sites_of(record).iter().find_map(sites::flag);
        function
    }

    fn details(&self, record: llvm::Function) -> (Vec<Fact>, Vec<Section>) {
        let mut facts = vec![("CFG hash", format!("{:#018x}", record.cfg_hash().0))];
        if let Some(pseudo) = record.pseudo_count() {
            let heat = if pseudo == PseudoCount::Hot { "hot" } else { "warm" };
            facts.push(("Counts", format!("none; a sample profile marks it as {heat}")));
            return (facts, Vec::new());
        }
        facts.extend(self.limits.invocations(record).map(|calls| ("Calls", grouped(calls))));
        let mut sections = vec![Section::Counters {
            title: "Counters",
            note: match self.kind.ir {
                true => "Counters are on some edges only, and the compiler derives the rest.",
                false => "The first counts calls, and the rest count regions of the source.",
            },
            values: record.counters().iter().map(|&count| count.into()).collect(),
        }];
        let symbol_of = |name: &str| self.counted.values.targets.get(name).cloned().flatten();
        sections.extend(sites::sections(self.sites_of(record), &symbol_of));
        sections.extend(size_sites(record).map(|(nth, sizes)| self.sizes(record, nth, sizes)));
        (facts, sections)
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
