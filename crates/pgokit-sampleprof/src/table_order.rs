//! The order in which llvm-profdata meets the functions of a profile.
//!
//! It keeps them in libstdc++'s `unordered_map`, by name hash. That order decides the order of the
//! metadata section, and which copy of a function comes first in a flattened profile. It follows
//! the history of the table, and pgokit's output must follow the content alone, or a merge of
//! shards would differ from a direct one. So this is the order for one history: a merge of a single
//! file that holds this very profile.
//!
//! Contexts have a hash that LLVM does not keep stable, even between runs. They stay as they are.

use foldhash::HashMap;
use pgokit_profdata::NameHash;

use crate::model::{Function, Profile};

/// The numbers of buckets that the table grows through, whenever it has as many entries.
const BUCKETS: [u64; 26] = [
    13, 29, 59, 127, 257, 541, 1109, 2357, 5087, 10273, 20753, 42043, 85229, 172933, 351061,
    712697, 1447153, 2938679, 5967347, 12117689, 24607243, 49969847, 101473717, 206062531,
    418451333, 849749479,
];

type Entry<'a> = (NameHash, &'a Function);

impl Profile {
    /// `functions` are the first of this profile's, or all.
    pub(crate) fn in_table_order<'a>(&self, functions: &'a [Function]) -> Vec<&'a Function> {
        if self.traits.contexts {
            return functions.iter().collect();
        }
        let entries = functions.iter().map(|it| (self.names.get(it.name()).hash(), it)).collect();
        // The reader has a table, which is then added to that of the merge.
        fill(fill(entries)).into_iter().map(|(_, function)| function).collect()
    }
}

/// The order of a table after these insertions. Growing inserts its entries again, in its order.
fn fill(mut entries: Vec<Entry>) -> Vec<Entry> {
    for buckets in BUCKETS {
        let full = entries.len().min(buckets as usize);
        arrange(&mut entries[..full], buckets);
        if full == entries.len() {
            break;
        }
    }
    entries
}

/// An entry goes before the others of its bucket, and a bucket's first entry before all others.
fn arrange(entries: &mut [Entry], buckets: u64) {
    let mut first_use = HashMap::default();
    for (index, (hash, _)) in entries.iter().enumerate() {
        first_use.entry(hash.0 % buckets).or_insert(index);
    }
    entries.sort_by_cached_key(|(hash, _)| first_use[&(hash.0 % buckets)]);
    entries.reverse();
}
