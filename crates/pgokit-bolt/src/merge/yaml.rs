//! Adding up YAML profiles.
//!
//! A function's id means something only in its own file. Functions are matched by name, and
//! numbered in that order at the end. Where inputs may differ, the choice between them does not
//! depend on their order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::HashMap;
use pgokit_base::text::quote;
use pgokit_perf::Hits;

use super::{Disagreement, Error, Limit, Measure, Warning, Weight};
use crate::yaml::{Block, Call, Function, Header, Profile};

const UNKNOWN_BUILD_ID: &str = "<unknown>";

#[derive(Default)]
pub(super) struct Sum<'a> {
    first: Option<(&'a Path, Header)>,
    /// Each value, with the first input that had it.
    binary_names: BTreeMap<String, &'a Path>,
    build_ids: BTreeMap<String, &'a Path>,
    origins: BTreeSet<String>,
    events: BTreeSet<String>,
    /// Each name's index in `functions`.
    indexes: BTreeMap<String, usize>,
    functions: Vec<FunctionSum<'a>>,
}

struct FunctionSum<'a> {
    /// The first input that had it.
    path: &'a Path,
    /// All but its blocks and its id.
    function: Function,
    blocks: BTreeMap<u32, BlockSum<'a>>,
}

#[derive(Default)]
struct BlockSum<'a> {
    instructions: u32,
    /// An input may leave the hash out. This is the first that did not.
    hash: Option<(&'a Path, u64)>,
    executions: u64,
    events: u64,
    /// By offset, index of the callee if it is known, and entry point.
    calls: BTreeMap<(u32, Option<usize>, u32), Hits>,
    /// By block.
    successors: BTreeMap<u32, Hits>,
}

impl<'a> Sum<'a> {
    pub(super) fn add(
        &mut self,
        path: &'a Path,
        profile: Profile,
        weight: Weight,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(), Error> {
        self.add_header(path, profile.header, warn)?;
        let functions = profile.functions;
        let indexes: HashMap<_, _> =
            functions.iter().map(|function| (function.id, self.index_of(path, function))).collect();
        for function in functions {
            let sum = &mut self.functions[indexes[&function.id]];
            sum.add(path, &function, weight, &indexes)
                .map_err(|disagreement| Error::Stale { function: function.name, disagreement })?;
        }
        Ok(())
    }

    fn add_header(
        &mut self,
        path: &'a Path,
        header: Header,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(), Error> {
        let (first_path, first) = self.first.get_or_insert_with(|| (path, header.clone()));
        let paths = [*first_path, path];
        agree("dfs-order", paths, [first.dfs_order, header.dfs_order], bool::to_string)
            .and(agree("hash-func", paths, [&first.hash_function, &header.hash_function], |name| {
                name.to_string()
            }))
            .map_err(Error::Convention)?;

        let other_name = note("binary-name", &mut self.binary_names, header.binary_name, path);
        // One binary can have many names, so they matter only where there is no build id.
        let other = match header.build_id.as_str() {
            "" | UNKNOWN_BUILD_ID => other_name,
            _ => note("binary-build-id", &mut self.build_ids, header.build_id, path),
        };
        other.map(Warning::OtherBinary).into_iter().for_each(warn);

        for (set, list, separator) in
            [(&mut self.origins, header.origin, ';'), (&mut self.events, header.events, ',')]
        {
            let items = split_list(&list, separator).map(str::trim);
            set.extend(items.filter(|item| !item.is_empty()).map(str::to_owned));
        }
        Ok(())
    }

    fn index_of(&mut self, path: &'a Path, function: &Function) -> usize {
        // `f(*2)` is `f`, with a note that it has two names.
        let name = function.name.split("(*").next().unwrap_or_default();
        if let Some(&index) = self.indexes.get(name) {
            return index;
        }
        let Function { hash, block_count, .. } = *function;
        let function = Function { hash, block_count, ..Function::default() };
        self.indexes.insert(name.to_owned(), self.functions.len());
        self.functions.push(FunctionSum { path, function, blocks: BTreeMap::new() });
        self.functions.len() - 1
    }

    /// BOLT calls a local function `f/1`, but `f/file.c/1` in the profile of a rewritten binary.
    /// llvm-bolt would apply one of the two entries and drop the other.
    pub(super) fn check_names(&self) -> Result<(), Error> {
        let named = || self.indexes.iter().map(|(name, &index)| (name, &self.functions[index]));
        let mut short = HashMap::default();
        for (name, sum) in named() {
            if let Some((symbol, _)) = name.split_once('/').filter(|(_, rest)| !rest.contains('/'))
            {
                short.insert((symbol, sum.function.hash), (name, sum.path));
            }
        }
        for (name, sum) in named() {
            if let Some((symbol, rest)) = name.split_once('/')
                && rest.contains('/')
                && let Some(&(other, other_path)) = short.get(&(symbol, sum.function.hash))
                && other_path != sum.path
            {
                let field = format_args!("the name of {}", quote(symbol.as_bytes()));
                agree(field, [other_path, sum.path], [other, name], |name| name.to_string())
                    .map_err(Error::Renamed)?;
            }
        }
        Ok(())
    }

    /// `None` if nothing was added.
    pub(super) fn finish(self, limit: &mut Limit) -> Option<Profile> {
        let header = Header {
            binary_name: self.binary_names.into_keys().next()?,
            build_id: self.build_ids.into_keys().next().unwrap_or(UNKNOWN_BUILD_ID.to_owned()),
            origin: Vec::from_iter(self.origins).join("; "),
            events: Vec::from_iter(self.events).join(","),
            ..self.first?.1
        };
        let mut ids = vec![0; self.functions.len()];
        for (id, &index) in (1..).zip(self.indexes.values()) {
            ids[index] = id;
        }
        let sums = self.functions.into_iter().zip(&ids);
        let mut functions: Vec<_> = sums.map(|(sum, &id)| sum.finish(id, &ids, limit)).collect();
        functions.sort_unstable_by_key(|function| function.id);
        Some(Profile { header, functions })
    }
}

impl<'a> FunctionSum<'a> {
    /// `indexes` gives the function that each of the input's ids stands for.
    fn add(
        &mut self,
        path: &'a Path,
        function: &Function,
        weight: Weight,
        indexes: &HashMap<u32, usize>,
    ) -> Result<(), Disagreement> {
        let hex = |hash: &u64| format!("{hash:#X}");
        let (sum, paths) = (&mut self.function, [self.path, path]);
        agree("hash", paths, [sum.hash, function.hash], hex)?;
        agree("nblocks", paths, [sum.block_count, function.block_count], u32::to_string)?;
        if sum.name < function.name {
            sum.name.clone_from(&function.name);
        }
        let add = |sum: &mut u64, count| *sum = sum.saturating_add(weight.count(count));
        add(&mut sum.executions, function.executions);
        add(&mut sum.external_entries, function.external_entries);

        for block in &function.blocks {
            let sum = self.blocks.entry(block.index).or_default();
            if block.hash != 0 {
                let (first_path, hash) = *sum.hash.get_or_insert((path, block.hash));
                let field = format_args!("the hash of block {}", block.index);
                // Writers agree on the offset and the mnemonics. The upper half only breaks ties.
                if hash as u32 != block.hash as u32 {
                    agree(field, [first_path, path], [hash, block.hash], hex)?;
                }
            }
            // Some writers give 0, for want of the code.
            sum.instructions = sum.instructions.max(block.instructions);
            add(&mut sum.executions, block.executions);
            add(&mut sum.events, block.events);
            for call in &block.calls {
                // To llvm-bolt too, an id that the file does not list is an unknown callee.
                let callee = indexes.get(&call.callee).copied();
                sum.calls
                    .entry((call.offset, callee, call.entry))
                    .or_default()
                    .add(weight.hits(call.hits));
            }
            for &(index, hits) in &block.successors {
                sum.successors.entry(index).or_default().add(weight.hits(hits));
            }
        }
        Ok(())
    }

    /// `ids` has the new id of each function, by its index.
    fn finish(self, id: u32, ids: &[u32], limit: &mut Limit) -> Function {
        let name = self.function.name;
        let mut limit = |count| limit.apply(count, name.as_bytes());
        let blocks = self.blocks.into_iter().map(|(index, sum)| sum.finish(index, ids, &mut limit));
        Function {
            blocks: blocks.collect(),
            executions: limit(self.function.executions),
            external_entries: limit(self.function.external_entries),
            name,
            id,
            ..self.function
        }
    }
}

impl BlockSum<'_> {
    fn finish(self, index: u32, ids: &[u32], limit: &mut impl FnMut(u64) -> u64) -> Block {
        let (executions, events) = (limit(self.executions), limit(self.events));
        let mut limit =
            |hits: Hits| Hits { count: limit(hits.count), mispredicted: limit(hits.mispredicted) };

        let calls = self.calls.into_iter().map(|((offset, callee, entry), hits)| Call {
            offset,
            callee: callee.map_or(0, |index| ids[index]),
            entry,
            hits: limit(hits),
        });
        let mut calls = Vec::from_iter(calls);
        calls.sort_unstable_by_key(|call| (call.offset, call.callee, call.entry));

        // The fall-through comes last, as in BOLT. Positions in the inputs' lists cannot say so:
        // those in a merged list differ, and a merge of shards would then get another order.
        let mut successors = Vec::from_iter(self.successors);
        successors.sort_unstable_by_key(|&(to, _)| (to.checked_sub(1) == Some(index), to));
        Block {
            index,
            instructions: self.instructions,
            hash: self.hash.map_or(0, |(_, hash)| hash),
            executions,
            events,
            calls,
            successors: successors.into_iter().map(|(to, hits)| (to, limit(hits))).collect(),
        }
    }
}

fn agree<T: PartialEq>(
    field: impl ToString,
    paths: [&Path; 2],
    values: [T; 2],
    show: impl Fn(&T) -> String,
) -> Result<(), Disagreement> {
    if values[0] == values[1] {
        return Ok(());
    }
    let sides = [0, 1].map(|side| (paths[side].to_owned(), show(&values[side])));
    Err(Disagreement { field: field.to_string(), sides: Box::new(sides) })
}

/// Records a value of a field. If it is new and not the first, says how it differs from another.
fn note<'a>(
    field: &str,
    seen: &mut BTreeMap<String, &'a Path>,
    value: String,
    path: &'a Path,
) -> Option<Disagreement> {
    if seen.contains_key(&value) {
        return None;
    }
    let disagreement = seen.first_key_value().and_then(|(other, other_path)| {
        agree(field, [other_path, path], [other, &value], |value| value.to_string()).err()
    });
    seen.insert(value, path);
    disagreement
}

/// Splits at `separator`, except between slashes: `cpu/event=0xc4,umask=0x20/u` is one event.
fn split_list(list: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut inside = false;
    list.split(move |character| {
        inside ^= character == '/';
        character == separator && !inside
    })
}

/// Each function's count and name.
pub(super) fn measure(profile: &Profile, measure: Measure) -> Vec<(u64, &[u8])> {
    let count = |function: &Function| match measure {
        Measure::Executions => function.executions,
        Measure::Branches => (function.blocks.iter().flat_map(|block| &block.successors))
            .fold(0, |total, (_, hits)| hits.count.saturating_add(total)),
    };
    profile.functions.iter().map(|function| (count(function), function.name.as_bytes())).collect()
}
