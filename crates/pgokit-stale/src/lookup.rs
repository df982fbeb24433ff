//! Which records the compiler finds, and what is compared to find the rest.

use foldhash::{HashMap, HashSet};
use pgokit_base::symbol::older_spelling;
use pgokit_profdata::merge::Merged;
use pgokit_profdata::{Build, CfgHash, Function, Shape};

use crate::name::Name;
use crate::pairing::Item;

/// The records of both sides, each with its item at the same index.
pub(crate) struct Sides<'a> {
    pub(crate) functions: Vec<Function<'a>>,
    pub(crate) old: Vec<Item<'a>>,
    pub(crate) names: Vec<&'a [u8]>,
    pub(crate) new: Vec<Item<'a>>,
    /// What the build says of each new item, with every kind of site.
    pub(crate) built: Vec<Shape>,
    /// The old item that the compiler finds for each new one.
    pub(crate) found: Vec<Option<usize>>,
}

pub(crate) fn look_up<'a>(merged: &'a Merged, build: &'a Build) -> Sides<'a> {
    let profile = merged.profile();
    let ir = profile.metadata().kind.ir;
    // A binary holds the records of one pass, and says nothing of the other's.
    let pass = |hash: CfgHash| ir && hash.is_context_sensitive();
    let passes = HashSet::from_iter(build.functions.iter().map(|(_, shape)| pass(shape.cfg_hash)));
    let functions = profile.functions().filter(|f| passes.contains(&pass(f.cfg_hash())));
    let functions = Vec::from_iter(functions);

    // Given an older profile, a newer clang computes the older front-end hashes.
    let mask = if merged.predates_masked_hashes() && !ir { u64::MAX >> 4 } else { u64::MAX };
    // Correlation and old formats leave out whole kinds of site, which is no disagreement.
    let compared: [bool; 3] = std::array::from_fn(|kind| {
        functions.iter().any(|function| Shape::of(*function).sites[kind] > 0)
            && build.functions.iter().any(|(_, shape)| shape.sites[kind] > 0)
    });
    let comparable = |shape: Shape| Shape {
        cfg_hash: CfgHash(shape.cfg_hash.0 & mask),
        sites: std::array::from_fn(|kind| if compared[kind] { shape.sites[kind] } else { 0 }),
        ..shape
    };
    let item = |name, shape| Item { name: Name::parse(name), shape, is_matched: false };

    let old = functions.iter().map(|&f| item(f.name(), comparable(Shape::of(f))));
    let mut old = Vec::from_iter(old);
    let known = HashSet::from_iter(profile.functions().map(Function::name));
    let keys = functions.iter().zip(&old).map(|(f, item)| (f.name(), item.shape.cfg_hash));
    let records: HashMap<_, usize> = keys.zip(0..).collect();

    let (mut names, mut new, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
    let (mut built, mut all_found) = (Vec::new(), Vec::new());
    for &(ref name, whole) in &build.functions {
        let (name, shape) = (&name[..], comparable(whole));
        if !seen.insert((name, shape)) {
            continue;
        }
        let older = (ir && !known.contains(name)).then(|| older_spelling(name)).flatten();
        let found = records.get(&(older.as_deref().unwrap_or(name), shape.cfg_hash)).copied();
        if let Some(index) = found {
            // The compiler takes the counters even if it must drop the values.
            old[index].is_matched |= old[index].shape.counters == shape.counters;
        }
        names.push(name);
        built.push(whole);
        all_found.push(found);
        // A record that is found and does not fit still leaves no room for another.
        new.push(Item { is_matched: found.is_some(), ..item(name, shape) });
    }
    Sides { functions, old, names, new, built, found: all_found }
}
