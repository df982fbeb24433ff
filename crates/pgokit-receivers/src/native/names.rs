//! Gives each value of a site a short name that no other value there has.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use pgokit_base::symbol::Symbol;
use pgokit_binary::demangle_or_keep;
use pgokit_profdata::{NameHash, Symbols, ValueCount};

use super::Warning;
use super::type_name::type_name;
use super::warning::counted;
use crate::SiteKind;
use crate::model::nameless_vtable;

pub(super) struct Names<'a> {
    symbols: HashMap<NameHash, &'a str>,
    /// How many symbols of the program share each [`stem`]. Going by the program, and not by what
    /// a site saw, gives a symbol the same name in every run.
    namesakes: HashMap<&'a str, usize>,
    /// The stems of Rust functions that have a copy in several codegen units.
    copied: HashSet<&'a str>,
    short: HashMap<NameHash, String>,
    vtables: BTreeMap<String, String>,
    nameless_vtables: HashSet<NameHash>,
    hidden_types: usize,
    sites_with_unknowns: usize,
    pub(super) targets: HashMap<String, Option<String>>,
}

/// The part of a symbol that shows in its short name.
fn stem(symbol: Symbol<'_>) -> &str {
    symbol.legacy().map_or(symbol.mangled, |(path, _)| path)
}

fn is_shared(namesakes: &HashMap<&str, usize>, symbol: Symbol<'_>) -> bool {
    namesakes.get(stem(symbol)).is_some_and(|&count| count > 1)
}

impl<'a> Names<'a> {
    pub(super) fn new(symbols: Symbols<'a>) -> Self {
        let text = |(hash, name)| Some((hash, str::from_utf8(name).ok()?));
        let symbols: HashMap<_, _> = symbols.into_iter().filter_map(text).collect();
        let (mut namesakes, mut copied, mut rust) =
            (HashMap::new(), HashSet::new(), HashSet::new());
        for symbol in symbols.values().map(|name| Symbol::split(name)) {
            // Each codegen unit may have its own copy of one Rust function.
            if !symbol.is_rust() || rust.insert(symbol.mangled) {
                *namesakes.entry(stem(symbol)).or_default() += 1;
            } else {
                copied.insert(stem(symbol));
            }
        }
        Self {
            symbols,
            namesakes,
            copied,
            short: HashMap::new(),
            vtables: BTreeMap::new(),
            nameless_vtables: HashSet::new(),
            hidden_types: 0,
            sites_with_unknowns: 0,
            targets: HashMap::new(),
        }
    }

    /// Whether this is a Rust function whose demangled name another symbol of the program has too.
    pub(super) fn has_rust_namesakes(&self, name: &str) -> bool {
        let symbol = Symbol::split(name);
        symbol.is_rust()
            && (is_shared(&self.namesakes, symbol) || self.copied.contains(stem(symbol)))
    }

    pub(super) fn short_name(&mut self, kind: SiteKind, hash: NameHash) -> String {
        let Some(symbol) = self.symbols.get(&hash).map(|name| Symbol::split(name)) else {
            if kind != SiteKind::Vtable {
                return format!("<function {:#018x}>", hash.0);
            }
            self.nameless_vtables.insert(hash);
            return nameless_vtable(hash.0);
        };
        let name = self.short.entry(hash).or_insert_with(|| {
            let is_shared = is_shared(&self.namesakes, symbol);
            let legacy_hash = symbol.legacy().map(|(_, hash)| hash);
            self.hidden_types += usize::from(is_shared && legacy_hash.is_some());
            match legacy_hash.or(symbol.file).filter(|_| is_shared) {
                Some(mark) => format!("{} [{mark}]", type_name(symbol)),
                None => type_name(symbol),
            }
        });
        if kind == SiteKind::Vtable {
            self.vtables.entry(nameless_vtable(hash.0)).or_insert_with(|| name.clone());
        }
        name.clone()
    }

    /// The vtables that have been named so far, for [`crate::Profile::name_vtables`].
    pub(super) fn take_vtables(&mut self) -> BTreeMap<String, String> {
        std::mem::take(&mut self.vtables)
    }

    /// The names and counts of one site.
    pub(super) fn rows(&mut self, kind: SiteKind, values: &[ValueCount]) -> Vec<(String, u64)> {
        let seen = values.iter().filter(|value| value.count > 0);
        let (mut unknown, known): (Vec<&ValueCount>, Vec<_>) = seen.partition(|v| v.value == 0);
        let mut rows: Vec<_> =
            known.iter().map(|v| (self.short_name(kind, NameHash(v.value)), v.count)).collect();

        // Two methods of one Rust type differ when written in full; two C++ destructors do not.
        let in_full = |name: &str, _: &str| demangle_or_keep(Symbol::split(name).mangled);
        let with_symbol = |name: &str, shown: &str| format!("{shown} [{name}]");
        for lengthen in [in_full, with_symbol] {
            for row in clashes(&rows, &known) {
                if let Some(name) = self.symbols.get(&NameHash(known[row].value)) {
                    rows[row].0 = lengthen(name, &rows[row].0);
                }
            }
        }

        for ((name, _), value) in rows.iter().zip(known).filter(|_| kind == SiteKind::CallTarget) {
            let symbol = self.symbols.get(&NameHash(value.value)).map(|&symbol| symbol.to_owned());
            let known = self.targets.entry(name.clone()).or_insert_with(|| symbol.clone());
            known.take_if(|known| Some(&*known) != symbol.as_ref());
        }

        // Each was another address, so adding them up would make the site look narrower.
        unknown.sort_by_key(|value| Reverse(value.count));
        self.sites_with_unknowns += usize::from(!unknown.is_empty());
        rows.extend((1..).zip(unknown).map(|(nth, v)| (format!("<unknown {nth}>"), v.count)));
        rows
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = Warning> {
        counted([
            (self.nameless_vtables.len(), Warning::NamelessVtables),
            (self.hidden_types, Warning::LegacyMangling),
            (self.sites_with_unknowns, Warning::UnknownAddresses),
        ])
    }
}

/// The rows whose name another value has too.
fn clashes(rows: &[(String, u64)], values: &[&ValueCount]) -> Vec<usize> {
    let clash = |a: usize, b: usize| values[a].value != values[b].value && rows[a].0 == rows[b].0;
    (0..rows.len()).filter(|&a| (0..rows.len()).any(|b| clash(a, b))).collect()
}
