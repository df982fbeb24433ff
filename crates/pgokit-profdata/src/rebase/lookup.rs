//! Which records the compiler finds, and what is compared to find the rest.

use foldhash::{HashMap, HashSet};

use super::name::Name;
use super::pairing::Item;
use crate::indexed::IndexedVersion;
use crate::model::{CfgHash, Function, Profile};
use crate::raw::{Build, Shape};

/// The records of both sides, each with its item at the same index.
pub(super) struct Sides<'a> {
    pub(super) functions: Vec<Function<'a>>,
    pub(super) old: Vec<Item<'a>>,
    pub(super) names: Vec<&'a [u8]>,
    pub(super) new: Vec<Item<'a>>,
}

/// `version` is the one in which a compiler would be given the profile.
pub(super) fn look_up<'a>(
    profile: &'a Profile,
    version: IndexedVersion,
    build: &'a Build,
) -> Sides<'a> {
    let ir = profile.metadata.kind.ir;
    // A binary holds the records of one pass, and says nothing of the other's.
    let pass = |hash: CfgHash| ir && hash.is_context_sensitive();
    let passes = HashSet::from_iter(build.functions.iter().map(|(_, shape)| pass(shape.cfg_hash)));
    let functions = profile.functions().filter(|f| passes.contains(&pass(f.cfg_hash())));
    let functions = Vec::from_iter(functions);

    // Given an older profile, a newer clang computes the older front-end hashes.
    let is_older = version < IndexedVersion::MASKED_HASHES;
    let mask = if is_older && !ir { u64::MAX >> 4 } else { u64::MAX };
    // Correlation and old formats leave out whole kinds of site, which is no disagreement.
    let compared: [bool; 3] = std::array::from_fn(|kind| {
        functions.iter().any(|function| function.record.site_counts[kind] > 0)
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
    for (name, shape) in &build.functions {
        let (name, shape) = (&name[..], comparable(*shape));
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
        // A record that is found and does not fit still leaves no room for another.
        new.push(Item { is_matched: found.is_some(), ..item(name, shape) });
    }
    Sides { functions, old, names, new }
}

/// `file:name`, which LLVM tries when a profile has no `file;name`.
fn older_spelling(name: &[u8]) -> Option<Vec<u8>> {
    let at = name.iter().rposition(|&byte| byte == b';')?;
    Some([&name[..at], b":", &name[at + 1..]].concat())
}
