//! An aggregate as a YAML profile: offsets become blocks, and names become numbers.

use std::collections::BTreeMap;

use foldhash::HashMap;
use pgokit_base::bytes::hex;
use pgokit_base::text::printable;
use pgokit_binary::code::{Cfg, Flow, FunctionId, Transfer};
use pgokit_perf::{Hits, Mode};

use super::code::Graph;
use super::{Aggregate, Code, Edge};
use crate::recorded::{Error, Location};
use crate::translation::Original;
use crate::yaml::{Block, Call, Function, Header, Profile};

/// What was counted in one function.
#[derive(Default)]
struct Counts {
    /// Each branch from here: its offset, its edge and how often.
    outgoing: Vec<(u64, Edge, Hits)>,
    /// How often each offset was entered by a call.
    entries: BTreeMap<u64, u64>,
    samples: Vec<(u64, u64)>,
}

impl Aggregate<'_> {
    /// The profile as YAML, and the names of the functions that it leaves out
    /// because their hashes cannot be computed.
    pub(crate) fn to_yaml(&self, binary_name: &str) -> Result<(Profile, Vec<String>), Error> {
        let mut by_function = BTreeMap::<FunctionId, Counts>::new();
        for &(edge, hits) in &self.edges {
            if let Some(from) = edge.from {
                by_function.entry(from.function).or_default().outgoing.push((
                    from.offset,
                    edge,
                    hits,
                ));
            }
            if let Some(to) = edge.to.filter(|_| !edge.is_internal()) {
                add(
                    by_function
                        .entry(to.function)
                        .or_default()
                        .entries
                        .entry(to.offset)
                        .or_default(),
                    hits.count,
                );
            }
        }
        for &(Location { function, offset }, count) in &self.samples {
            by_function.entry(function).or_default().samples.push((offset, count));
        }
        // BOLT lists the targets of one call by name.
        for counts in by_function.values_mut() {
            for targets in counts.outgoing.chunk_by_mut(|a, b| a.0 == b.0) {
                targets.sort_by_cached_key(|(_, edge, _)| {
                    edge.to.map(|to| self.binary.name(to.function))
                });
            }
        }
        // Writing sampled addresses as fdata needs no graphs, so they have none yet.
        let sampled = Code::decode(
            self.binary,
            self.samples.iter().map(|(at, _)| at.function),
            self.options,
        )?;
        let code = if self.options.mode == Mode::Addresses { &sampled } else { &self.code };

        let (mut functions, mut unhashed) = (Vec::new(), Vec::new());
        for (&id, counts) in &by_function {
            let name = self.binary.name(id);
            let (hash, block_count, blocks) = match (self.binary.original(id), code.graph(id)) {
                (Some(original), _) => {
                    (original.hash, original.block_count, self.translated_blocks(original, counts))
                }
                (None, Some(graph @ Graph { cfg: cfg @ Cfg { hash: Some(hash), .. }, .. })) => {
                    let mut blocks = self.blocks(graph, counts);
                    if let Some(hashes) = self.binary.program().block_hashes(id, cfg)? {
                        blocks.iter_mut().for_each(|it| it.hash = hashes[it.index as usize]);
                    }
                    (*hash, cfg.blocks.len() as u32, blocks)
                }
                (None, Some(_)) => {
                    unhashed.push(printable(&name));
                    continue;
                }
                (None, None) => (0, 0, Vec::new()),
            };
            functions.push(Function {
                name: String::from_utf8_lossy(&name).into_owned(),
                id: number(id),
                hash,
                executions: counts.entries.get(&0).copied().unwrap_or(0),
                block_count,
                blocks,
                ..Function::default()
            });
        }
        let header = Header {
            binary_name: binary_name.to_owned(),
            build_id: self.binary.program().build_id().map_or("<unknown>".to_owned(), hex),
            mode: self.options.mode,
            origin: "perf data aggregator".to_owned(),
            events: Vec::from_iter(self.recording.events.iter().map(String::as_str)).join(","),
            dfs_order: false,
            hash_function: "xxh3".to_owned(),
        };
        Ok((Profile { header, functions }, unhashed))
    }

    /// The blocks of a function that was decoded.
    fn blocks(&self, graph: &Graph, counts: &Counts) -> Vec<Block> {
        let cfg = &graph.cfg;
        let mut blocks: Vec<_> = (0..)
            .zip(&cfg.blocks)
            .map(|(index, block)| Block {
                index,
                instructions: block.instructions,
                executions: block
                    .entry
                    .and_then(|_| counts.entries.get(&block.offset.into()))
                    .copied()
                    .unwrap_or(0),
                ..Block::default()
            })
            .collect();
        if self.options.mode == Mode::Addresses {
            for &(offset, count) in &counts.samples {
                // Padding counts towards the block before it, as when BOLT reads fdata.
                let index = cfg.blocks.partition_point(|block| u64::from(block.offset) <= offset);
                if let Some(block) = blocks[..index].last_mut() {
                    add(&mut block.events, count);
                }
            }
            blocks.retain(|block| block.events > 0);
            return blocks;
        }

        let mut edges = HashMap::<(usize, u32), Hits>::default();
        for &(offset, edge, hits) in &counts.outgoing {
            let Some(from) = graph.block_at(offset) else { continue };
            if let Some(to) = edge.to.filter(|_| edge.is_internal()) {
                path(graph, from, to.offset)
                    .into_iter()
                    .for_each(|step| edges.entry(step).or_default().add(hits));
            } else if let Some(call) =
                Code::transfer(cfg, offset).and_then(|t| self.call(t, edge, hits))
            {
                blocks[from]
                    .calls
                    .push(Call { offset: call.offset - cfg.blocks[from].offset, ..call });
            }
        }
        let mut reached = vec![false; blocks.len()];
        for (&(from, to), _) in edges.iter().filter(|(_, hits)| hits.count > 0) {
            (reached[from], reached[to as usize]) = (true, true);
        }
        blocks.retain_mut(|block| {
            let index = block.index as usize;
            let hits = |to: u32| edges.get(&(index, to)).copied().unwrap_or_default();
            block.successors =
                cfg.blocks[index].successors.iter().map(|&to| (to, hits(to))).collect();
            reached[index] || cfg.blocks[index].entry.is_some() || !block.calls.is_empty()
        });
        blocks
    }

    /// The call that an edge is, unless the instruction at its source cannot call.
    fn call(&self, transfer: &Transfer, edge: Edge, hits: Hits) -> Option<Call> {
        let (callee, hits) = match (transfer.flow, transfer.target) {
            (Flow::Return | Flow::ConditionalJump, _) | (Flow::Jump, Some(_)) => return None,
            // BOLT names only the function that an indirect call reaches, not its entry point.
            (_, None) => (edge.to.map(|to| Location { offset: 0, ..to }), hits),
            (Flow::ConditionalTailCall, Some(target)) => (self.binary.target(target), hits),
            // BOLT keeps no mispredictions for a call that has one target.
            (_, Some(target)) => (self.binary.target(target), Hits { mispredicted: 0, ..hits }),
        };
        (hits.count > 0).then(|| self.call_to(callee, transfer.offset, hits))
    }

    fn call_to(&self, callee: Option<Location>, offset: u32, hits: Hits) -> Call {
        let entry =
            callee.and_then(|Location { function, offset }| match self.binary.original(function) {
                Some(original) => (1..)
                    .zip(&original.secondary_entries)
                    .find(|&(_, &at)| at == offset)
                    .map(|e| e.0),
                None => {
                    let graph = self.code.graph(function)?;
                    let block = &graph.cfg.blocks[graph.block_at(offset)?];
                    block.entry.filter(|_| u64::from(block.offset) == offset)
                }
            });
        Call {
            offset,
            callee: callee.map_or(0, |to| number(to.function)),
            entry: entry.unwrap_or(0),
            hits,
        }
    }

    /// The blocks of a function that BOLT rewrote, as far as its tables describe them.
    fn translated_blocks(&self, original: &Original, counts: &Counts) -> Vec<Block> {
        let mut blocks = BTreeMap::new();
        let holder = |offset: u64| {
            original.blocks.range(..=offset).next_back().map(|(&at, &block)| (at, block))
        };
        fn block(blocks: &mut BTreeMap<u32, Block>, (index, hash): (u32, u64)) -> &mut Block {
            blocks.entry(index).or_insert_with(|| Block { index, hash, ..Block::default() })
        }
        for &(offset, count) in &counts.samples {
            holder(offset)
                .into_iter()
                .for_each(|(_, found)| add(&mut block(&mut blocks, found).events, count));
        }
        for (offset, &count) in &counts.entries {
            if let Some(&found) = original.blocks.get(offset) {
                add(&mut block(&mut blocks, found).executions, count);
            }
        }
        for &(offset, edge, hits) in &counts.outgoing {
            let Some((start, found)) = holder(offset) else { continue };
            let from = block(&mut blocks, found);
            if !edge.is_internal() {
                from.calls.push(self.call_to(edge.to, (offset - start) as u32, hits));
            } else if let Some((_, (to, _))) = edge.to.and_then(|to| holder(to.offset)) {
                from.successors.push((to, hits));
            }
        }
        blocks.into_values().collect()
    }
}

/// Numbers follow the binary's functions, so they agree between profiles of one binary.
fn number(function: FunctionId) -> u32 {
    function.0 + 1
}

fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}

/// The graph's edges that a branch from a block to an offset takes: none if it
/// fits no edge, and two if it passes a block that only leads on.
fn path(graph: &Graph, from: usize, target: u64) -> Vec<(usize, u32)> {
    let cfg = &graph.cfg;
    let Some(to) = graph.block_at(target).filter(|&to| u64::from(cfg.blocks[to].offset) == target)
    else {
        return Vec::new();
    };
    let to = to as u32;
    match cfg.blocks[from].successors[..] {
        ref successors if successors.contains(&to) => vec![(from, to)],
        [_, next] if cfg.blocks[next as usize].successors[..] == [to] => {
            vec![(from, next), (next as usize, to)]
        }
        _ => Vec::new(),
    }
}
