//! Describes a receiver-type profile.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::Input;
use pgokit_binary::Binary;
use pgokit_receivers::load::{Loader, Options};
use pgokit_receivers::native::InstrumentedProgram;
use pgokit_receivers::{Language, Profile, SiteKind, Source, Verdict};
use pgokit_stale::Status;

use crate::model::{Cell, Column, Function, Report, Section, Style, grouped};
use crate::{names, sites};

const BRANCHES: &[Column] = &[
    Column("Bytecode", Style::Number),
    Column("Taken", Style::Heat),
    Column("Not taken", Style::Number),
    Column("Share taken", Style::Share),
];
const SWITCHES: &[Column] = &[
    Column("Bytecode", Style::Number),
    Column("Arm", Style::Number),
    Column("Taken", Style::Heat),
];

/// Describes the sum of `inputs`.
pub fn read(
    inputs: &[Input],
    options: Options,
    binary: Option<&Binary>,
    warn: &mut dyn FnMut(&dyn Diagnostic),
) -> Result<Report, Boxed> {
    let mut loader = Loader::new(options, binary)?;
    let profile = loader.load(inputs, warn)?;
    let mut report = describe(&profile, &loader.formats(), loader.binary());
    binary.into_iter().try_for_each(|binary| report.group_by_files_of(binary))?;
    Ok(report)
}

/// A function's count is the executions of its sites, with a virtual call counted once. `formats`
/// names those of the inputs.
fn describe(profile: &Profile, formats: &str, binary: Option<&InstrumentedProgram>) -> Report {
    let symbols = symbols_by_name(profile);
    let mut report = Report {
        kind: "Receiver-type profile".to_owned(),
        unit: "executions",
        columns: vec!["Calls", "Sites", "Megamorphic"],
        functions: profile.functions().map(|it| function(it, &symbols)).collect(),
        without_lines:
            "a type profile counts only its sites; for C, C++ and Rust, make a report of the \
                        instrumentation profile itself"
                .to_owned(),
        ..Report::default()
    };
    let sites: Vec<_> = profile.sites().map(|(_, site)| site).collect();
    let sources = BTreeSet::from_iter(sites.iter().map(|site| match site.source {
        Source::HotSpot => "HotSpot",
        Source::NativeImage => "Native Image",
        Source::Llvm => "LLVM",
    }));
    report.fact("Format", formats);
    if !sources.is_empty() {
        report.fact("Recorded by", Vec::from_iter(sources).join(", "));
    }
    let shaped =
        |is: fn(Verdict) -> bool| grouped(sites.iter().filter(|it| is(Verdict::of(it))).count());
    report.fact("Monomorphic sites", shaped(|it| it == Verdict::Monomorphic));
    report.fact("Bimorphic sites", shaped(|it| it == Verdict::Bimorphic));
    report.fact("Megamorphic sites", shaped(Verdict::is_megamorphic));
    report.warn_if_thin("Record a longer run.");
    report.warn_if_saturated(u64::MAX);
    sites::warn_of_losses(&mut report, sites.into_iter());
    let statuses = binary.map(|binary| binary.statuses(profile)).unwrap_or_default();
    // A native program says nothing of Java's methods.
    if statuses.iter().any(Option::is_some) {
        let statuses = statuses.into_iter().map(|status| status.unwrap_or(Status::Matched));
        report.mark_stale(statuses, "Name the binary that was profiled, or record this one.");
    }
    report
}

/// `None` where several functions have the name.
fn symbols_by_name(profile: &Profile) -> HashMap<&str, Option<&String>> {
    let mut symbols = HashMap::default();
    for function in profile.functions() {
        symbols
            .entry(&*function.name)
            .and_modify(|it| *it = None)
            .or_insert(function.symbol.as_ref());
    }
    symbols
}

fn function(
    source: &pgokit_receivers::Function,
    symbols: &HashMap<&str, Option<&String>>,
) -> Function {
    let symbol = source.symbol.as_ref().unwrap_or(&source.name);
    let named = match source.language {
        Language::Native => names::native(symbol.as_bytes()),
        Language::Java => Function {
            symbol: symbol.clone(),
            name: source.name.clone(),
            group: names::package(&source.name).to_owned(),
            ..Function::default()
        },
    };
    let mut parts = Vec::new();
    // A virtual call records its target and its vtable, and any other indirect call its target.
    let has_targets = source.sites.iter().any(|site| site.kind == SiteKind::CallTarget);
    for site in source.sites.iter().filter(|site| !has_targets || site.kind != SiteKind::Vtable) {
        let key = |name: Option<&str>| {
            FixedState::default().hash_one((site.index, site.kind as u8, name))
        };
        parts.extend(site.tally.types().iter().map(|row| (key(Some(&row.name)), row.count)));
        parts.push((key(None), site.tally.missing().saturating_add(site.tally.unattributed())));
    }
    let symbol_of = |name: &str| symbols.get(name).copied().flatten().cloned();
    let sites = sites::sections(&source.sites, &symbol_of).into_iter();
    let megamorphic = source.sites.iter().filter(|site| Verdict::of(site).is_megamorphic());
    Function {
        count: parts.iter().map(|&(_, count)| u128::from(count)).sum(),
        figures: vec![
            source.invocations,
            Some(source.sites.len() as u64),
            Some(megamorphic.count() as u64),
        ],
        flag: source.sites.iter().find_map(sites::flag),
        sections: sites.chain(control_flow(source)).collect(),
        shape: source.fingerprint,
        parts,
        ..named
    }
}

fn control_flow(function: &pgokit_receivers::Function) -> impl Iterator<Item = Section> {
    let count = |count: u64| Cell::Count(count.into());
    let branches =
        function.branches.iter().filter(|it| it.taken > 0 || it.not_taken > 0).map(|it| {
            let share = it.taken as f64 / (it.taken as f64 + it.not_taken as f64);
            vec![count(it.index.into()), count(it.taken), count(it.not_taken), Cell::Share(share)]
        });
    let arms = function.switches.iter().flat_map(|switch| {
        let arms = (0..).zip(&switch.counts).filter(|&(_, &taken)| taken > 0);
        arms.map(|(arm, &taken)| vec![count(switch.index.into()), count(arm), count(taken)])
    });
    let tables =
        [("Branches", BRANCHES, Vec::from_iter(branches)), ("Switches", SWITCHES, arms.collect())];
    let tables = tables.into_iter().filter(|(.., rows)| !rows.is_empty());
    tables.map(|(title, columns, rows)| Section::Table {
        title,
        note: String::new(),
        columns: columns.to_vec(),
        rows,
    })
}
