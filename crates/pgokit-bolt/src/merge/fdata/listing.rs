//! Grouping the table's records by function, with the functions in order.

use std::convert::Infallible;
use std::ops::Range;

use foldhash::HashMap;
use pgokit_base::ordered;

use super::table::Records;
use crate::MAX_COUNT;
use crate::fdata::line;
use crate::merge::Limit;

pub(super) struct Listing {
    /// The shard and the position of each record.
    pub(super) records: Vec<(usize, usize)>,
    /// The part of `records` that each function has.
    pub(super) functions: Vec<Range<usize>>,
}

/// Whether records are of memory accesses, and the name that they are listed under.
type Owner<'a> = (bool, &'a [u8]);

/// Numbers owners as they come.
#[derive(Default)]
struct Numbers<'a>(HashMap<Owner<'a>, usize>);

impl<'a> Numbers<'a> {
    fn of(&mut self, owner: Owner<'a>) -> usize {
        let next = self.0.len();
        *self.0.entry(owner).or_insert(next)
    }
}

/// What one thread finds in one shard.
#[derive(Default)]
struct Survey<'a> {
    owners: Numbers<'a>,
    /// The number of each record's owner, and the record's position.
    records: Vec<(usize, usize)>,
    /// Counts past [`MAX_COUNT`], with their functions.
    too_large: Vec<(u64, &'a [u8])>,
}

impl<'a> Survey<'a> {
    fn of(records: &'a Records) -> Self {
        let mut survey = Self::default();
        for position in records.positions() {
            let (key, hits) = (records.key(position), records.hits(position));
            let name = line::owner(key);
            for count in [hits.count, hits.mispredicted] {
                survey.too_large.extend((count > MAX_COUNT).then_some((count, name)));
            }
            survey.records.push((survey.owners.of((line::is_memory(key), name)), position));
        }
        survey
    }
}

impl Listing {
    pub(super) fn new(shards: &[Records], threads: usize, limit: &mut Limit) -> Self {
        let (mut owners, mut by_shard) = (Numbers::default(), Vec::new());
        let Ok(()) = ordered::for_each(
            shards.len(),
            threads,
            |(): &mut (), shard| Survey::of(&shards[shard]),
            |_, mut survey| {
                for (count, name) in survey.too_large {
                    limit.apply(count, name);
                }
                let mut numbers = vec![0; survey.owners.0.len()];
                for (owner, number) in survey.owners.0 {
                    numbers[number] = owners.of(owner);
                }
                survey.records.iter_mut().for_each(|(number, _)| *number = numbers[*number]);
                by_shard.push(survey.records);
                Ok::<_, Infallible>(())
            },
        );

        // A counting sort: each owner's size becomes the place of its next record.
        let mut next = vec![0; owners.0.len()];
        by_shard.iter().flatten().for_each(|&(number, _)| next[number] += 1);
        let mut owners = Vec::from_iter(owners.0);
        owners.sort_unstable();
        let (mut functions, mut end) = (Vec::with_capacity(owners.len()), 0);
        for (_, number) in owners {
            let start = end;
            end += std::mem::replace(&mut next[number], start);
            functions.push(start..end);
        }
        let mut records = vec![(0, 0); end];
        for (shard, found) in by_shard.into_iter().enumerate() {
            for (number, position) in found {
                records[next[number]] = (shard, position);
                next[number] += 1;
            }
        }
        Self { records, functions }
    }
}
