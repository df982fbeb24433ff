//! Describes a sample profile.

mod sections;
mod tree;

use std::collections::BTreeMap;

use pgokit_profdata::summary::HOT_CUTOFF;
use pgokit_sampleprof::{self as llvm, NameId, Profile};

use self::sections::Describer;
use self::tree::Tree;
use crate::model::{Function, Report, counted, grouped};
use crate::names;

/// A function's count is the sum of its lines and those inlined in it, in all its contexts.
pub fn describe(profile: &Profile) -> Report {
    // Ids have the order of names, and similar names compress better side by side.
    let mut by_name: BTreeMap<NameId, Vec<&llvm::Function>> = BTreeMap::new();
    for function in &profile.functions {
        by_name.entry(function.name()).or_default().push(function);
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
    for (name, contexts) in by_name {
        let tree = Tree::new(name, &contexts, &hashes);
        report.functions.push(function(profile, &describer, &contexts, tree));
    }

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

fn is_hash(profile: &Profile, name: NameId) -> bool {
    matches!(profile.names.get(name), llvm::Name::Hash(_))
}

/// Profiles of probes give each static function a suffix of 39 digits, which only its symbol keeps.
fn named(profile: &Profile, name: NameId) -> Function {
    let mut function = names::native(&profile.names.get(name).bytes());
    if let Some((stem, suffix)) = function.symbol.split_once(".__uniq.") {
        let rest = suffix.trim_start_matches(|it: char| it.is_ascii_digit());
        function.name = names::native(format!("{stem}{rest}").as_bytes()).name;
    }
    function
}

/// `contexts` is not empty, and has the hottest first.
fn function(
    profile: &Profile,
    describer: &Describer,
    contexts: &[&llvm::Function],
    tree: Tree,
) -> Function {
    let mut function = named(profile, contexts[0].name());
    let sum = |of: &dyn Fn(&llvm::Samples) -> u64| {
        contexts.iter().fold(0u64, |sum, it| sum.saturating_add(of(&it.samples)))
    };
    function.count = tree.copies[0].count;
    function.figures = vec![
        Some(sum(&|samples| profile.entries(samples))),
        Some(tree.lines.values().max().map_or(0, |&it| it.try_into().unwrap_or(u64::MAX))),
        Some(tree.copies.len() as u64 - 1),
        Some(contexts.len() as u64),
    ];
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
