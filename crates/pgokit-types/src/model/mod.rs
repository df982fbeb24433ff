//! What every source is read into.

mod function;
mod tally;

use std::collections::BTreeMap;
use std::num::NonZeroU64;

pub use function::{Branch, Function, Language, Location, Site, SiteKind, Source, Switch};
pub use tally::{Certainty, Tally, TypeCount};

/// A function's language, and its symbol or else its name.
type Key = (Language, String);

/// The functions of one run, or of several, in a fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// One run may hold several versions of a function, as from two class loaders.
    versions: BTreeMap<Key, Vec<Function>>,
}

/// A function whose earlier counts were dropped, because its code has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stale {
    /// The function's name.
    pub function: String,
}

/// A source with no fingerprints cannot show a change.
fn same_code(a: &Function, b: &Function) -> bool {
    a.fingerprint.zip(b.fingerprint).is_none_or(|(a, b)| a == b)
}

impl Profile {
    /// Adds a function from the same run as the rest. Another version of it stays apart.
    pub fn insert(&mut self, mut function: Function) {
        function.normalise();
        let key = (function.language, function.symbol.as_ref().unwrap_or(&function.name).clone());
        let versions = self.versions.entry(key).or_default();
        match versions.iter_mut().find(|known| same_code(known, &function)) {
            Some(known) => known.add(function),
            None => {
                versions.reserve_exact(1);
                versions.push(function);
                versions.sort_by_key(|version| version.fingerprint);
            }
        }
    }

    /// Adds the counts of a later run, times `weight`. Where its code differs, its counts replace
    /// the earlier ones, and the function is returned.
    pub fn merge(&mut self, mut later: Self, weight: NonZeroU64) -> Vec<Stale> {
        if weight.get() > 1 {
            later.versions.values_mut().flatten().for_each(|f| f.scale(weight.get()));
        }
        if self.versions.is_empty() {
            *self = later;
            return Vec::new();
        }
        let mut stale = Vec::new();
        for (key, functions) in later.versions {
            if let Some(versions) = self.versions.get_mut(&key) {
                // Other code under a lambda's number is likely to be another lambda.
                let is_gone = |old: &mut Function| {
                    !functions.iter().any(|new| same_code(old, new)) && old.unnumbered().is_none()
                };
                let gone = versions.extract_if(.., is_gone).last();
                stale.extend(gone.map(|old| Stale { function: old.name }));
            }
            functions.into_iter().for_each(|function| self.insert(function));
        }
        stale
    }

    /// By language, and then by symbol or name.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.versions.values().flatten()
    }

    /// Each site, with its function.
    pub fn sites(&self) -> impl Iterator<Item = (&Function, &Site)> {
        self.functions().flat_map(|function| function.sites.iter().map(move |s| (function, s)))
    }

    /// Keeps the functions that pass `test`.
    pub fn retain(&mut self, mut test: impl FnMut(&Function) -> bool) {
        self.versions.retain(|_, versions| {
            versions.retain(&mut test);
            !versions.is_empty()
        });
    }

    /// Gives each site the location that `find` returns, if it returns one.
    pub fn locate(&mut self, mut find: impl FnMut(&Function, &Site) -> Option<Location>) {
        for function in self.versions.values_mut().flatten() {
            let found: Vec<_> = function.sites.iter().map(|site| find(function, site)).collect();
            for (site, location) in function.sites.iter_mut().zip(found) {
                site.location = location.or(site.location.take());
            }
        }
    }

    /// Cuts each site to its `most` most frequent types.
    pub fn truncate(&mut self, most: usize) {
        let functions = self.versions.values_mut().flatten();
        functions.flat_map(|f| &mut f.sites).for_each(|site| site.tally.truncate(most));
    }
}
