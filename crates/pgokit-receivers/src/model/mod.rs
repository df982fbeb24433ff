//! What every source is read into.

mod function;
mod merge;
mod tally;

use std::collections::BTreeMap;

pub use function::{Branch, Function, Language, Location, Site, SiteKind, Source, Switch};
pub use merge::Stale;
pub use tally::{Certainty, Cut, Tally, TypeCount};

/// A function's language, its symbol or else its name, and its fingerprint. One run may hold
/// several versions of a function, as from two class loaders.
type Key = (Language, String, Option<u64>);

/// The functions of one run, or of several, in a fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    functions: BTreeMap<Key, Function>,
    /// The class that each of [`nameless_vtable`]'s names stands for, where an input has said so.
    vtables: BTreeMap<String, String>,
}

/// What a vtable is called until its class is known.
pub(crate) fn nameless_vtable(hash: u64) -> String {
    format!("<vtable {hash:#018x}>")
}

impl Profile {
    /// By language, and then by symbol or name.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.values()
    }

    /// Each site, with its function.
    pub fn sites(&self) -> impl Iterator<Item = (&Function, &Site)> {
        self.functions().flat_map(|function| function.sites.iter().map(move |s| (function, s)))
    }

    fn sites_mut(&mut self) -> impl Iterator<Item = &mut Site> {
        self.functions.values_mut().flat_map(|function| &mut function.sites)
    }

    /// Keeps the functions that pass `test`.
    pub fn retain(&mut self, mut test: impl FnMut(&Function) -> bool) {
        self.functions.retain(|_, function| test(function));
    }

    /// Gives each site the location that `find` returns, if it returns one.
    pub fn locate(&mut self, mut find: impl FnMut(&Function, &Site) -> Option<Location>) {
        for function in self.functions.values_mut() {
            let found: Vec<_> = function.sites.iter().map(|site| find(function, site)).collect();
            for (site, location) in function.sites.iter_mut().zip(found) {
                site.location = location.or(site.location.take());
            }
        }
    }

    /// Cuts each site to its `most` most frequent types.
    pub fn truncate(&mut self, most: usize) {
        self.sites_mut().for_each(|site| site.tally.truncate(most));
    }

    /// For each vtable whose class is known, what it would be called otherwise, and the class.
    pub fn vtables(&self) -> &BTreeMap<String, String> {
        &self.vtables
    }

    /// Learns more of [`Self::vtables`], and renames the types that it then can.
    pub fn name_vtables(&mut self, more: BTreeMap<String, String>) {
        let mut vtables = std::mem::take(&mut self.vtables);
        vtables.extend(more);
        let sites = self.sites_mut().filter(|site| site.kind == SiteKind::Vtable);
        sites.for_each(|site| site.tally.rename(&vtables));
        self.vtables = vtables;
    }
}
