//! Adding functions to a profile, without mixing the counts of different code.

use std::collections::HashMap;
use std::collections::btree_map::Range;
use std::num::NonZeroU64;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::symbol::Symbol;
use pgokit_base::text::printable;

use super::{Function, Key, Profile};

/// Counts that a merge has dropped. Each has the name of their function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stale {
    /// The later run has other code, whose counts have replaced these.
    #[error(
        "the code of {} has changed, so its earlier counts are stale, and were replaced",
        printable(.0.as_bytes())
    )]
    Changed(String),
    /// They are from a listing that was cut off, which may or may not be the code of the others.
    #[error(
        "left out the counts from a partial listing of {}, which may be of other code",
        printable(.0.as_bytes())
    )]
    Unverified(String),
}

impl Diagnostic for Stale {}

fn key(function: &Function) -> Key {
    let name = function.symbol.as_ref().unwrap_or(&function.name);
    (function.language, name.clone(), function.fingerprint)
}

impl Profile {
    /// The versions of the function with this key. One with no fingerprint is alone.
    fn versions(&self, (language, name, _): &Key) -> Range<'_, Key, Function> {
        self.functions
            .range((*language, name.clone(), None)..=(*language, name.clone(), Some(u64::MAX)))
    }

    /// Adds a function from the same run as the rest. Another version of it stays apart.
    pub fn insert(&mut self, mut function: Function) -> Option<Stale> {
        function.normalise();
        let mut key = key(&function);
        let mut stale = None;
        // A source with no fingerprints cannot show a change, so it joins the first version.
        match (self.versions(&key).next().map(|(first, _)| first.2), function.fingerprint) {
            (Some(Some(_)), None) if function.is_partial() => {
                return Some(Stale::Unverified(function.name));
            }
            (Some(first), None) => key.2 = first,
            (Some(None), Some(_)) => match self.functions.remove(&(key.0, key.1.clone(), None)) {
                Some(old) if old.is_partial() => stale = Some(Stale::Unverified(old.name)),
                Some(mut old) => {
                    old.add(function);
                    function = old;
                }
                None => {}
            },
            _ => {}
        }
        match self.functions.get_mut(&key) {
            Some(known) => known.add(function),
            None => drop(self.functions.insert(key, function)),
        }
        stale
    }

    /// Adds the counts of a later run, times `weight`. Where its code differs, its counts replace
    /// the earlier ones.
    pub fn merge(&mut self, mut later: Self, weight: NonZeroU64) -> Vec<Stale> {
        if weight.get() > 1 {
            later.functions.values_mut().for_each(|function| function.scale(weight.get()));
        }
        let mut stale = Vec::new();
        if self.functions.is_empty() {
            self.functions = later.functions;
        } else {
            self.follow_rust_symbols(&later);
            stale = self.drop_changed(&later);
            stale.extend(later.functions.into_values().filter_map(|new| self.insert(new)));
        }
        if !(self.vtables.is_empty() && later.vtables.is_empty()) {
            self.name_vtables(later.vtables);
        }
        stale
    }

    fn drop_changed(&mut self, later: &Self) -> Vec<Stale> {
        // Other code under a lambda's number is likely to be another lambda.
        let known =
            later.functions.iter().filter(|(key, f)| key.2.is_some() && f.unnumbered().is_none());
        let mut known: Vec<_> = known.map(|(key, _)| key).collect();
        known.dedup_by_key(|&mut (language, name, _)| (language, name));
        let earlier = known.into_iter().flat_map(|key| self.versions(key)).map(|(key, _)| key);
        let gone: Vec<_> = earlier
            .filter(|key| key.2.is_some() && !later.functions.contains_key(key))
            .cloned()
            .collect();
        let gone = gone.iter().filter_map(|key| self.functions.remove(key));
        let mut stale: Vec<_> = gone.map(|old| Stale::Changed(old.name)).collect();
        stale.dedup();
        stale
    }

    /// A Rust symbol has a hash that changes with its crate's version or flags. A function takes
    /// the later symbol if, on each side, just one of its name has a symbol that the other lacks.
    /// One with namesakes never does: two runs of one build may each have reached another of them.
    fn follow_rust_symbols(&mut self, later: &Self) {
        let mut moves = Vec::new();
        let new = later.rust_functions_not_in(self);
        if new.is_empty() {
            return;
        }
        for (name, old) in self.rust_functions_not_in(later) {
            if let ([old], Some([new])) = (&old[..], new.get(name).map(Vec::as_slice))
                && !(old.has_namesakes || new.has_namesakes)
            {
                moves.push((key(old), new.symbol.clone()));
            }
        }
        for (old, symbol) in moves {
            if let Some(function) = self.functions.remove(&old) {
                self.insert(Function { symbol, ..function });
            }
        }
    }

    fn rust_functions_not_in(&self, other: &Self) -> HashMap<&str, Vec<&Function>> {
        let mut named = HashMap::<_, Vec<_>>::new();
        for (key, function) in &self.functions {
            let is_rust = function.symbol.as_deref().is_some_and(|it| Symbol::split(it).is_rust());
            if is_rust && other.versions(key).next().is_none() {
                named.entry(function.name.as_str()).or_default().push(function);
            }
        }
        named
    }
}
