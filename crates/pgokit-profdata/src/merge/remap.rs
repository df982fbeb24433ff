//! Renaming functions as they are merged.

use foldhash::HashMap;
use pgokit_base::text::{self, quote};
use pgokit_shapes::Stored;

use super::shapes;
use crate::error::ReadError;
use crate::hash::NameHash;
use crate::model::memprof::MemProf;
use crate::model::{Layout, Profile};
use crate::warning::Warning;

/// New names for functions.
#[derive(Default)]
pub struct Remapping(HashMap<NameHash, (NameHash, Vec<u8>)>);

impl Remapping {
    /// Reads lines of `old_symbol new_symbol`. The first line for a symbol wins.
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let mut renames = HashMap::default();
        for line in text::lines(bytes) {
            let words = line.text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            let [old, new] = words.collect::<Vec<_>>()[..] else {
                let expected = "'old_symbol new_symbol'";
                return Err(ReadError::Syntax {
                    line: line.number,
                    expected,
                    found: quote(line.text),
                });
            };
            renames.entry(NameHash::of(old)).or_insert_with(|| (NameHash::of(new), new.to_vec()));
        }
        Ok(Self(renames))
    }

    /// Whether nothing is renamed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What a function is called from now on, if that changes.
    pub fn new_name(&self, old: NameHash) -> Option<&[u8]> {
        self.0.get(&old).map(|(_, name)| &name[..])
    }

    pub(super) fn apply(&self, layout: &mut Layout) {
        if self.is_empty() {
            return;
        }
        for index in 0..layout.records.len() {
            if let Some((hash, name)) = self.0.get(&layout.records[index].name_hash) {
                let name = layout.add_name(name);
                let record = &mut layout.records[index];
                (record.name, record.name_hash) = (name, *hash);
            }
        }
    }

    pub(super) fn rename_shapes(&self, stored: Stored, warn: &mut dyn FnMut(Warning)) -> Stored {
        if self.is_empty() {
            return stored;
        }
        shapes::renamed(&stored, |shape| self.new_name(NameHash::of(&shape.name)).into_iter(), warn)
    }

    /// How many references of a merged profile name a function that is no longer in it.
    pub(super) fn stale_targets(&self, profile: &Profile) -> usize {
        if self.is_empty() {
            return 0;
        }
        let symbols = profile.symbols();
        profile.references().filter(|t| self.0.contains_key(t) && !symbols.contains_key(t)).count()
    }
}

impl MemProf {
    /// A warning if it has records of functions that now have other names.
    pub(crate) fn stale_names(&self, is_renamed: impl Fn(NameHash) -> bool) -> Option<Warning> {
        let count = self.records.keys().filter(|&&function| is_renamed(function)).count();
        (count > 0).then_some(Warning::MemProfNotRenamed { count })
    }
}
