//! Finds the local functions that share a name, and so would share an entry in a sample profile.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use pgokit_base::symbol::{unique_suffix, without_late_suffixes};
use pgokit_profgen::probes;

use crate::autofdo::reports::PROBE_DESCRIPTIONS;
use crate::optimize::Error;

/// The symbols of the programs and libraries of a build with pseudo-probes.
#[derive(Default)]
pub(super) struct Linked {
    /// For each function that has probes, whether each of its definitions is local.
    defined: BTreeMap<Vec<u8>, Vec<bool>>,
    undefined: BTreeSet<Vec<u8>>,
}

impl Linked {
    pub(super) fn add(&mut self, path: &Path) -> Result<(), Error> {
        let bytes = fs::read(path).map_err(Error::file(path))?;
        let Ok(file) = object::File::parse(&*bytes) else { return Ok(()) };
        let section = file.section_by_name(PROBE_DESCRIPTIONS).and_then(|it| it.data().ok());
        let (mut probed, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let read = probes::descriptions(section.unwrap_or_default(), |it| probed.extend([it.name]));
        crate::logged(path, read);
        for symbol in file.symbols() {
            let name = symbol.name_bytes().unwrap_or_default();
            if symbol.is_undefined() {
                self.undefined.insert(name.to_vec());
                continue;
            }
            let name = before_lto(name);
            let is_own = symbol.kind() == SymbolKind::Text && probed.contains(name);
            if is_own && unique_suffix(name).is_none() && seen.insert((name, symbol.address())) {
                self.defined.entry(name.to_vec()).or_default().push(symbol.is_local());
            }
        }
        Ok(())
    }

    pub(super) fn first_shared_name(&self) -> Option<String> {
        let (name, _) =
            self.defined.iter().find(|(_, all)| all.len() > 1 && all.contains(&true))?;
        Some(pgokit_binary::demangle_or_keep(&String::from_utf8_lossy(name)))
    }

    /// Whether it lacks a function that `earlier` has. A library links even so.
    pub(super) fn has_lost_any_of(&self, earlier: &Self) -> bool {
        self.undefined.difference(&earlier.undefined).any(|it| earlier.defined.contains_key(it))
    }
}

/// LTO tells such functions apart by a number.
fn before_lto(symbol: &[u8]) -> &[u8] {
    let symbol = without_late_suffixes(symbol);
    let digits = symbol.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    symbol[..symbol.len() - digits].strip_suffix(b".").unwrap_or(symbol)
}
