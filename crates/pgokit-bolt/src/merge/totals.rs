//! How much of a profile falls in each function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use pgokit_perf::Mode;

use super::{Kind, Merged};
use crate::fdata::Record;

/// What a profile counts in one function. Sums saturate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionTotal {
    /// Its symbol.
    pub name: Vec<u8>,
    /// The branches within it or, in a profile without branches, its samples.
    pub count: u64,
    /// How often it was entered at its start, if the profile has branches.
    pub calls: Option<u64>,
}

impl Merged {
    /// Whether it counts branches, not sampled addresses.
    pub fn has_branches(&self) -> bool {
        let (Kind::Fdata { mode, .. } | Kind::Yaml { mode }) = self.kind();
        mode == Mode::Branches
    }

    /// Every function, from the largest count down and then by name.
    pub fn totals(&self) -> Vec<FunctionTotal> {
        let mut sums = BTreeMap::<Vec<u8>, (u64, u64)>::new();
        let mut add = |name: &[u8], count: u64, calls: u64| {
            let sum = sums.entry(name.to_vec()).or_default();
            *sum = (sum.0.saturating_add(count), sum.1.saturating_add(calls));
        };
        for record in self.records().into_iter().flatten() {
            match record {
                Record::Sample(Some(site), count) => add(&site.function, count, 0),
                Record::Branch { from, to, hits } => {
                    from.iter().for_each(|from| add(&from.function, 0, 0));
                    match to {
                        Some(to) if to.offset == 0 => add(&to.function, 0, hits.count),
                        Some(to) => {
                            let is_within = from.is_some_and(|from| from.function == to.function);
                            add(&to.function, if is_within { hits.count } else { 0 }, 0);
                        }
                        None => {}
                    }
                }
                Record::Sample(None, _) | Record::Memory => {}
            }
        }
        for function in self.yaml().iter().flat_map(|profile| &profile.functions) {
            let name = function.name.as_bytes();
            add(name, 0, function.executions);
            for block in &function.blocks {
                let branches = block.successors.iter().map(|(_, hits)| hits.count);
                let branches = branches.fold(0, u64::saturating_add);
                add(name, if self.has_branches() { branches } else { block.events }, 0);
            }
        }
        let total = |(name, (count, calls))| FunctionTotal {
            name,
            count,
            calls: self.has_branches().then_some(calls),
        };
        let mut totals = Vec::from_iter(sums.into_iter().map(total));
        totals.sort_by_key(|total| Reverse(total.count));
        totals
    }
}
