//! The control-flow graphs of the functions that a recording touches.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use pgokit_base::ordered;
use pgokit_binary::Address;
use pgokit_binary::code::{Cfg, Flow, FunctionId, GraphOptions, Program, Transfer};

use super::Options;
use crate::recorded::{Error, RecordedProgram};

/// Few, since a thread may run only a few batches ahead of the slowest.
const BATCHES_PER_THREAD: u64 = 4;

pub(super) struct Code<'a> {
    binary: &'a RecordedProgram,
    graphs: HashMap<FunctionId, Cfg>,
}

impl<'a> Code<'a> {
    pub(super) fn decode(
        binary: &'a RecordedProgram,
        functions: impl Iterator<Item = FunctionId>,
        options: Options,
    ) -> Result<Self, Error> {
        // What BOLT rewrote is known from its tables, and its new code says nothing of the old.
        let distinct: HashSet<_> = functions.collect();
        let mut functions: Vec<_> =
            distinct.into_iter().filter(|&f| binary.fragment(f).is_none()).collect();
        functions.sort_unstable();
        let graph = GraphOptions { strict: options.strict, profiled: Some(&functions) };
        let batches = batches(binary.program(), &functions, options.threads);
        let mut graphs = HashMap::default();
        ordered::for_each(
            batches.len(),
            options.threads,
            |(): &mut (), index| {
                batches[index]
                    .iter()
                    .map(|&f| binary.program().cfg_with(f, graph))
                    .collect::<Vec<_>>()
            },
            |index, decoded| {
                for (&function, cfg) in batches[index].iter().zip(decoded) {
                    graphs.extend(cfg?.map(|cfg| (function, cfg)));
                }
                Ok::<(), Error>(())
            },
        )?;
        Ok(Self { binary, graphs })
    }

    /// The graph of a decoded function, if BOLT would build one.
    pub(super) fn cfg(&self, function: FunctionId) -> Option<&Cfg> {
        self.graphs.get(&function)
    }

    /// The call, jump or return at an offset of a function that has a graph.
    pub(super) fn transfer(cfg: &Cfg, offset: u64) -> Option<&Transfer> {
        let index = cfg.transfers.binary_search_by_key(&offset, |transfer| transfer.offset.into());
        cfg.transfers.get(index.ok()?)
    }

    /// How the instruction at an address transfers control, if it does.
    pub(super) fn flow_at(&self, address: Address) -> Result<Option<Flow>, Error> {
        let Some(location) = self.binary.find(address) else { return Ok(None) };
        Ok(match self.cfg(location.function) {
            Some(cfg) => Self::transfer(cfg, location.offset).map(|transfer| transfer.flow),
            None => self.binary.program().flow_at(address)?,
        })
    }
}

/// Groups of about equal size. Large functions come first, so that the threads end together.
fn batches(program: &Program, functions: &[FunctionId], threads: usize) -> Vec<Vec<FunctionId>> {
    let mut functions = functions.to_vec();
    functions.sort_by_key(|&function| Reverse(program.size(function)));
    let total = functions.iter().map(|&it| program.size(it)).fold(0, u64::saturating_add);
    let share = total / (BATCHES_PER_THREAD * ordered::thread_count(threads) as u64);
    let (mut batches, mut batch, mut size) = (Vec::new(), Vec::new(), 0_u64);
    for function in functions {
        batch.push(function);
        size = size.saturating_add(program.size(function));
        if size >= share {
            batches.push(std::mem::take(&mut batch));
            size = 0;
        }
    }
    batches.extend(Some(batch).filter(|batch| !batch.is_empty()));
    batches
}

/// The index of the block that holds an offset.
pub(super) fn block_at(cfg: &Cfg, offset: u64) -> Option<usize> {
    let index =
        cfg.blocks.partition_point(|block| u64::from(block.offset) <= offset).checked_sub(1)?;
    let block = &cfg.blocks[index];
    (offset - u64::from(block.offset) < block.size.into()).then_some(index)
}
