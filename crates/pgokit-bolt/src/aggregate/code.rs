//! The control-flow graphs of the functions that a recording touches.

use std::cmp::Reverse;

use foldhash::HashMap;
use pgokit_base::ordered;
use pgokit_binary::Address;
use pgokit_binary::code::{Cfg, Flow, FunctionId, GraphOptions, Program, Transfer};
use pgokit_perf::Origin;

use super::{Options, distinct};
use crate::recorded::{Error, Location, RecordedProgram};

/// Few, since a thread may run only a few batches ahead of the slowest.
const BATCHES_PER_THREAD: u64 = 12;
/// What any graph costs, as a number of bytes of code.
const FIXED_COST: u64 = 400;

pub(super) struct Code<'a> {
    binary: &'a RecordedProgram,
    graphs: HashMap<FunctionId, Graph>,
}

/// A graph, with short lists of what is searched most. The graph's own would miss the cache.
pub(super) struct Graph {
    pub(super) cfg: Cfg,
    /// The offset of each block.
    starts: Vec<u32>,
    /// The offset of each return.
    returns: Vec<u32>,
}

impl Graph {
    fn new(cfg: Cfg) -> Self {
        let starts = cfg.blocks.iter().map(|block| block.offset).collect();
        let returns = cfg.transfers.iter().filter(|transfer| transfer.flow == Flow::Return);
        Self { returns: returns.map(|transfer| transfer.offset).collect(), starts, cfg }
    }

    /// The index of the block that holds an offset.
    pub(super) fn block_at(&self, offset: u64) -> Option<usize> {
        let index =
            self.starts.partition_point(|&start| u64::from(start) <= offset).checked_sub(1)?;
        let block = &self.cfg.blocks[index];
        (offset - u64::from(block.offset) < block.size.into()).then_some(index)
    }
}

impl<'a> Code<'a> {
    pub(super) fn decode(
        binary: &'a RecordedProgram,
        functions: impl Iterator<Item = FunctionId>,
        options: Options,
    ) -> Result<Self, Error> {
        // What BOLT rewrote is known from its tables, and its new code says nothing of the old.
        let mut functions = distinct(functions);
        functions.retain(|&function| binary.fragment(function).is_none());
        let graph = GraphOptions {
            strict: options.strict,
            profiled: Some(&functions),
            hashed: options.for_yaml,
        };
        let batches = batches(binary.program(), &functions, options.threads);
        let mut graphs = HashMap::default();
        ordered::for_each(
            batches.len(),
            options.threads,
            |(): &mut (), index| {
                batches[index]
                    .iter()
                    .map(|&f| binary.program().cfg_with(f, graph).map(|cfg| cfg.map(Graph::new)))
                    .collect::<Vec<_>>()
            },
            |index, decoded| {
                for (&function, graph) in batches[index].iter().zip(decoded) {
                    graphs.extend(graph?.map(|graph| (function, graph)));
                }
                Ok::<(), Error>(())
            },
        )?;
        Ok(Self { binary, graphs })
    }

    /// The graph of a decoded function, if BOLT would build one.
    pub(super) fn graph(&self, function: FunctionId) -> Option<&Graph> {
        self.graphs.get(&function)
    }

    /// Every graph, in no fixed order.
    pub(super) fn graphs(&self) -> impl Iterator<Item = (FunctionId, &Graph)> {
        self.graphs.iter().map(|(&function, graph)| (function, graph))
    }

    /// Whether a branch was recorded as a return, or the code shows that it is one.
    pub(super) fn is_return(&self, origin: Origin) -> Result<bool, Error> {
        let Origin::Branch(address) = origin else {
            return Ok(matches!(origin, Origin::Return(_)));
        };
        let Some(Location { function, offset }) = self.binary.find(address) else {
            return Ok(false);
        };
        Ok(match self.graphs.get(&function) {
            Some(graph) => graph.returns.binary_search_by_key(&offset, |&at| at.into()).is_ok(),
            None => self.binary.program().flow_at(address)? == Some(Flow::Return),
        })
    }

    /// The call, jump or return at an offset of a function that has a graph.
    pub(super) fn transfer(cfg: &Cfg, offset: u64) -> Option<&Transfer> {
        let index = cfg.transfers.binary_search_by_key(&offset, |transfer| transfer.offset.into());
        cfg.transfers.get(index.ok()?)
    }

    /// How the instruction at an address transfers control, if it does.
    pub(super) fn flow_at(&self, address: Address) -> Result<Option<Flow>, Error> {
        let Some(location) = self.binary.find(address) else { return Ok(None) };
        Ok(match self.graph(location.function) {
            Some(Graph { cfg, .. }) => {
                Self::transfer(cfg, location.offset).map(|transfer| transfer.flow)
            }
            None => self.binary.program().flow_at(address)?,
        })
    }
}

/// Groups of about equal size. Large functions come first, so that the threads end together.
fn batches(program: &Program, functions: &[FunctionId], threads: usize) -> Vec<Vec<FunctionId>> {
    let mut functions = functions.to_vec();
    functions.sort_by_key(|&function| Reverse(program.size(function)));
    let cost = |function| program.size(function).saturating_add(FIXED_COST);
    let total = functions.iter().map(|&it| cost(it)).fold(0, u64::saturating_add);
    let share = total / (BATCHES_PER_THREAD * ordered::thread_count(threads) as u64);
    let (mut batches, mut batch, mut size) = (Vec::new(), Vec::new(), 0_u64);
    for function in functions {
        batch.push(function);
        size = size.saturating_add(cost(function));
        if size >= share {
            batches.push(std::mem::take(&mut batch));
            size = 0;
        }
    }
    batches.extend(Some(batch).filter(|batch| !batch.is_empty()));
    batches
}
