//! Describes a sample profile.

mod sections;
mod stacks;
mod tree;

use std::borrow::Cow;
use std::collections::BTreeMap;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::Input;
use pgokit_base::symbol::without_unique_suffix;
use pgokit_binary::Binary;
use pgokit_lines::Annotation;
use pgokit_profdata::summary::HOT_CUTOFF;
use pgokit_sampleprof::{self as llvm, Attributes, NameId, Profile};

use self::sections::{Describer, Hosts};
use self::tree::{Tree, count_of};
use crate::model::{Describe, Details, Fact, Function, Report, counted, grouped, in_parallel};
use crate::names;
use crate::source::Listings;

const ALWAYS_INLINED: &str = "always inlined";

/// Describes the sum of `inputs`. `binary` is the program that was sampled, which has their lines.
pub fn read(
    inputs: &[Input],
    binary: Option<&Binary>,
    listings: Option<&Listings>,
    warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
) -> Result<Report, Boxed> {
    let profile = sum(inputs, warn)?;
    let flame = listings.and_then(|_| stacks::flame(&profile));
    let (mut report, sampled) = describe(profile);
    if let Some(binary) = binary {
        report.group_by_files_of(binary)?;
        if let Some(listings) = listings {
            let annotation = Annotation::of_samples(&sampled.profile, binary, listings.options());
            // The binary is of no other use here, so whoever gave it expects lines.
            if report.add_lines(annotation, listings, &()).is_none() {
                report.warn("No source lines", format!("{}.", report.without_lines));
            }
        }
    }
    Ok(Report { flame, details: Some(Box::new(sampled)), ..report })
}

fn sum(inputs: &[Input], warn: &mut (dyn FnMut(&dyn Diagnostic) + Send)) -> Result<Profile, Boxed> {
    // A merge does not keep the format of its inputs.
    if let [Input { path, .. }] = inputs {
        let profile = Profile::read(path, llvm::ReadOptions::default());
        return Ok(profile.map_err(|error| error.in_file(path))?);
    }
    crate::sum::samples(inputs, false, warn)
}

/// What a profile has under one name. Contexts are indexes among the profile's functions.
#[derive(Default)]
struct Entries {
    /// The hottest first.
    contexts: Vec<usize>,
    /// The contexts of other functions that were inlined into this one, each with the call's place.
    inlined: Vec<(llvm::Location, usize)>,
}

/// A profile, sorted into functions.
struct Sampled {
    profile: Profile,
    /// The hash of each name, by id.
    hashes: Vec<u64>,
    /// By id.
    entries: Vec<Entries>,
    hosts: BTreeMap<NameId, Hosts>,
    /// For each row.
    names: Vec<NameId>,
}

impl Sampled {
    /// A function's contexts and their sum, unless the profile has only inlined copies of it.
    fn tree(&self, name: NameId) -> Option<(Vec<&llvm::Function>, Tree)> {
        let Entries { contexts, inlined } = &self.entries[name.index()];
        if contexts.is_empty() && inlined.is_empty() {
            return None;
        }
        let contexts = Vec::from_iter(contexts.iter().map(|&it| &self.profile.functions[it]));
        let mut tree = Tree::new(name, &contexts, &self.hashes);
        for &(at, callee) in inlined {
            let callee = &self.profile.functions[callee];
            tree.add_counted_in_callee((0, at), callee.name(), &callee.samples);
        }
        Some((contexts, tree))
    }
}

impl Details for Sampled {
    fn describer(&self) -> Describe<'_> {
        let describer = Describer::new(&self.profile);
        Box::new(move |row| {
            let name = self.names[row];
            let own =
                self.tree(name).map(|(all, tree)| (facts(&all), describer.sections(&all, &tree)));
            let (facts, mut sections) = own.unwrap_or_default();
            sections.extend(self.hosts.get(&name).and_then(|hosts| describer.hosts(hosts)));
            (facts, sections)
        })
    }
}

/// A function's count is the sum of its lines and those inlined in it, in all its contexts.
fn describe(profile: Profile) -> (Report, Sampled) {
    // Ids have the order of names, and similar names compress better side by side.
    let ids = Vec::from_iter(profile.names.ids());
    let mut entries = Vec::from_iter(ids.iter().map(|_| Entries::default()));
    let mut hosts: BTreeMap<NameId, Hosts> = BTreeMap::new();
    for (index, function) in profile.functions.iter().enumerate() {
        entries[function.name().index()].contexts.push(index);
        match &function.context[..] {
            _ if !was_inlined(&profile, function) => {}
            [.., caller, _] => entries[caller.name.index()].inlined.push((caller.at, index)),
            _ => hosts.entry(function.name()).or_default().add(None, count_of(&function.samples)),
        }
    }
    let mut hashes = Vec::with_capacity(ids.len());
    in_parallel(&ids, |&id| profile.names.get(id).hash().0, |hash| hashes.push(hash));
    let sampled = Sampled { profile, hashes, entries, hosts: BTreeMap::new(), names: Vec::new() };
    let profile = &sampled.profile;

    let mut functions = Vec::with_capacity(ids.len());
    let describe = |&name: &NameId| {
        let (contexts, tree) = sampled.tree(name)?;
        let copies = tree.copies[1..].iter();
        let copies = copies.map(|it| (it.name, if tree.is_recursive(it) { 0 } else { it.count }));
        Some((name, Vec::from_iter(copies), function(profile, &contexts, tree)))
    };
    in_parallel(&ids, describe, |described| {
        functions.push(described.map(|(name, copies, function)| {
            for (copy, count) in copies {
                hosts.entry(copy).or_default().add(Some(name), count);
            }
            function
        }));
    });

    let mut report = Report {
        kind: kind(profile),
        unit: "samples",
        columns: vec!["Entries", "Largest count", "Inlined calls"],
        ..Report::default()
    };
    report.columns.extend(profile.traits.contexts.then_some("Contexts"));
    report.columns.extend((!hosts.is_empty()).then_some("In inlined copies"));
    for (&name, hosts) in &hosts {
        let function = functions[name.index()]
            .get_or_insert_with(|| Function { flag: Some(ALWAYS_INLINED), ..named(profile, name) });
        function.figures.resize(report.columns.len() - 1, None);
        function.figures.push(Some(hosts.count().try_into().unwrap_or(u64::MAX)));
    }
    let names = ids.into_iter().filter(|id| functions[id.index()].is_some()).collect();
    // This reuses the memory, which `flatten` would not.
    functions.retain(Option::is_some);
    report.functions = functions.into_iter().map(Option::unwrap_or_default).collect();

    add_facts(&mut report, profile);
    report.warn_if_thin("Record for longer, or sample more often.");
    report.warn_if_saturated(u64::MAX);
    (report, Sampled { hosts, names, ..sampled })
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

fn function(profile: &Profile, contexts: &[&llvm::Function], tree: Tree) -> Function {
    let mut function = named(profile, tree.copies[0].name);
    let is_inlined = !contexts.is_empty() && contexts.iter().all(|it| was_inlined(profile, it));
    function.flag = is_inlined.then_some(ALWAYS_INLINED);
    function.count = tree.copies[0].count;
    function.figures = vec![
        Some(sum_of(contexts, |samples| profile.entries(samples))),
        Some(tree.lines.values().max().map_or(0, |&it| it.try_into().unwrap_or(u64::MAX))),
        Some(tree.copies.len() as u64 - 1),
    ];
    function.figures.extend(profile.traits.contexts.then_some(Some(contexts.len() as u64)));
    function.shape = checksum(contexts);
    function.parts = tree.parts;
    function.parts.shrink_to_fit();
    function
}

fn facts(contexts: &[&llvm::Function]) -> Vec<Fact> {
    let mut facts = vec![
        ("Sampled calls", grouped(sum_of(contexts, |samples| samples.head))),
        ("Stated total", grouped(sum_of(contexts, |samples| samples.total))),
    ];
    facts.extend(checksum(contexts).map(|it| ("CFG checksum", it.to_string())));
    facts
}

fn sum_of(contexts: &[&llvm::Function], of: impl Fn(&llvm::Samples) -> u64) -> u64 {
    contexts.iter().fold(0, |sum, it| sum.saturating_add(of(&it.samples)))
}

/// A context without samples may have none.
fn checksum(contexts: &[&llvm::Function]) -> Option<u64> {
    contexts.iter().map(|it| it.samples.checksum).find(|&it| it != 0)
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
