//! Describes a sample profile.

mod sections;
mod tree;

use std::borrow::Cow;
use std::collections::BTreeMap;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::{Event, Input, Skipped};
use pgokit_base::symbol::without_unique_suffix;
use pgokit_profdata::summary::HOT_CUTOFF;
use pgokit_sampleprof::merge::{self, MergeOptions};
use pgokit_sampleprof::{self as llvm, Attributes, NameId, Profile};

use self::sections::{Describer, Hosts};
use self::tree::{Tree, count_of};
use crate::model::{Function, Report, counted, grouped};
use crate::names;

const ALWAYS_INLINED: &str = "always inlined";

/// Describes the sum of `inputs`.
pub fn read(
    inputs: &[Input],
    warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
) -> Result<Report, Boxed> {
    // A merge does not keep the format of its inputs.
    if let [Input { path, .. }] = inputs {
        let profile = Profile::read(path, llvm::ReadOptions::default());
        return Ok(describe(&profile.map_err(|error| error.in_file(path))?));
    }
    let mut skipped = Skipped::default();
    let outcome = merge::merge(inputs, &MergeOptions::default(), |event| match event {
        Event::Warning(llvm::Warning::Skipped { path, error }) => {
            let is_empty = matches!(error, llvm::ReadError::Empty);
            skipped.add(error.in_file(path), is_empty);
        }
        // The page has a warning of its own for these.
        Event::Warning(llvm::Warning::Overflow { .. }) | Event::InputDone => {}
        Event::Warning(warning) => warn(&warning),
    })?;
    skipped.settle(inputs.len(), warn)?;
    Ok(describe(&outcome.merged))
}

/// What a profile has under one name.
#[derive(Default)]
struct Entries<'a> {
    /// The hottest first.
    contexts: Vec<&'a llvm::Function>,
    /// The contexts of other functions that were inlined into this one, each with the call's place.
    inlined: Vec<(llvm::Location, &'a llvm::Function)>,
}

/// A function's count is the sum of its lines and those inlined in it, in all its contexts.
fn describe(profile: &Profile) -> Report {
    // Ids have the order of names, and similar names compress better side by side.
    let mut by_name: BTreeMap<NameId, Entries> = BTreeMap::new();
    let mut hosts: BTreeMap<NameId, Hosts> = BTreeMap::new();
    for function in &profile.functions {
        by_name.entry(function.name()).or_default().contexts.push(function);
        match &function.context[..] {
            _ if !was_inlined(profile, function) => {}
            [.., caller, _] => {
                by_name.entry(caller.name).or_default().inlined.push((caller.at, function));
            }
            _ => hosts.entry(function.name()).or_default().add(None, count_of(&function.samples)),
        }
    }
    let hashes = Vec::from_iter(profile.names.ids().map(|id| profile.names.get(id).hash().0));
    let describer = Describer::new(profile);
    let mut report = Report {
        kind: kind(profile),
        unit: "samples",
        columns: vec!["Entries", "Largest count", "Inlined calls"],
        ..Report::default()
    };
    if profile.traits.contexts {
        report.columns.push("Contexts");
    }
    let mut functions = BTreeMap::new();
    for (name, Entries { contexts, inlined }) in by_name {
        let mut tree = Tree::new(name, &contexts, &hashes);
        for (at, callee) in inlined {
            tree.add_counted_in_callee((0, at), callee.name(), &callee.samples);
        }
        for copy in &tree.copies[1..] {
            let count = if tree.is_recursive(copy) { 0 } else { copy.count };
            hosts.entry(copy.name).or_default().add(Some(name), count);
        }
        functions.insert(name, function(profile, &describer, &contexts, tree));
    }
    if !hosts.is_empty() {
        report.columns.push("In inlined copies");
    }
    for (name, hosts) in hosts {
        let function = functions
            .entry(name)
            .or_insert_with(|| Function { flag: Some(ALWAYS_INLINED), ..named(profile, name) });
        function.figures.resize(report.columns.len() - 1, None);
        function.figures.push(Some(hosts.count().try_into().unwrap_or(u64::MAX)));
        function.sections.extend(describer.hosts(&hosts));
    }
    report.functions = functions.into_values().collect();

    add_facts(&mut report, profile);
    report.warn_if_thin("Record for longer, or sample more often.");
    report.warn_if_saturated(u64::MAX);
    report
}

/// It has all that must agree for two profiles to be compared.
fn kind(profile: &Profile) -> String {
    let features = [
        (profile.traits.probes, "pseudo-probes"),
        (profile.traits.contexts, "contexts"),
        (profile.functions.iter().any(|it| is_hash(profile, it.name())), "MD5 names"),
    ];
    let features = Vec::from_iter(features.into_iter().filter_map(|(has, it)| has.then_some(it)));
    match &features[..] {
        [] => "Sample profile".to_owned(),
        [only] => format!("Sample profile with {only}"),
        [rest @ .., last] => format!("Sample profile with {} and {last}", rest.join(", ")),
    }
}

fn was_inlined(profile: &Profile, context: &llvm::Function) -> bool {
    profile.traits.contexts && context.samples.attributes.has(Attributes::WAS_INLINED)
}

fn is_hash(profile: &Profile, name: NameId) -> bool {
    matches!(profile.names.get(name), llvm::Name::Hash(_))
}

/// Profiles of probes give each static function a suffix of 39 digits, which only its symbol keeps.
fn named(profile: &Profile, name: NameId) -> Function {
    let mut function = names::native(&profile.names.get(name).bytes());
    if let Cow::Owned(symbol) = without_unique_suffix(&function.symbol) {
        function.name = names::native(symbol.as_bytes()).name;
    }
    function
}

fn function(
    profile: &Profile,
    describer: &Describer,
    contexts: &[&llvm::Function],
    tree: Tree,
) -> Function {
    let mut function = named(profile, tree.copies[0].name);
    let is_inlined = !contexts.is_empty() && contexts.iter().all(|it| was_inlined(profile, it));
    function.flag = is_inlined.then_some(ALWAYS_INLINED);
    let sum = |of: &dyn Fn(&llvm::Samples) -> u64| {
        contexts.iter().fold(0u64, |sum, it| sum.saturating_add(of(&it.samples)))
    };
    function.count = tree.copies[0].count;
    function.figures = vec![
        Some(sum(&|samples| profile.entries(samples))),
        Some(tree.lines.values().max().map_or(0, |&it| it.try_into().unwrap_or(u64::MAX))),
        Some(tree.copies.len() as u64 - 1),
    ];
    function.figures.extend(profile.traits.contexts.then_some(Some(contexts.len() as u64)));
    function.facts.push(("Sampled calls", grouped(sum(&|samples| samples.head))));
    function.facts.push(("Stated total", grouped(sum(&|samples| samples.total))));
    // A context without samples may have no checksum.
    function.shape = contexts.iter().map(|it| it.samples.checksum).find(|&it| it != 0);
    function.facts.extend(function.shape.map(|it| ("CFG checksum", it.to_string())));
    function.sections = describer.sections(contexts, &tree);
    function.parts = tree.parts;
    function
}

fn add_facts(report: &mut Report, profile: &Profile) {
    if let Some(format) = profile.format {
        report.fact("Format", format);
    }
    if profile.traits.contexts {
        report.fact("Contexts", grouped(profile.functions.len()));
    }
    report.fact("Hot threshold", format!("{} samples", grouped(profile.threshold(HOT_CUTOFF))));
    if profile.traits.flow_sensitive {
        report.fact("Discriminators", "flow-sensitive");
    }
    if profile.traits.preinlined {
        report.fact("Inlining", "decided by llvm-profgen");
    }
    if profile.traits.partial {
        report.fact("Coverage", "partial, so a function without samples need not be cold");
    }
    if !profile.symbols.is_empty() {
        report.fact("Symbol list", counted(profile.symbols.len(), "symbol"));
    }
}
