//! Finds a profile's functions in the binary, and decides which counts fit their code.

use foldhash::HashMap;
use pgokit_base::ordered;
use pgokit_binary::code::{Cfg, Flow, FunctionId, GraphOptions, Program, Transfer};
use pgokit_binary::{Address, Error};

use crate::merge::{Kind, Merged};
use crate::model::{Arrival, Cause, Counts, Position, Profile};

/// What the binary has under a function's name.
pub enum Match {
    /// Nothing.
    Gone,
    /// Code with another hash or number of blocks than the YAML gives.
    Changed,
    /// Code that the counts may fit.
    Found(Code),
}

/// A function of the binary.
pub struct Code {
    /// Where it starts.
    pub address: Address,
    /// Its size without padding.
    pub size: u64,
    /// Its name with its file, if it is local.
    pub long_name: Vec<u8>,
    /// `None` where BOLT builds no graph, or the profile's blocks cannot be found in it.
    pub cfg: Option<Cfg>,
    /// The size with the padding that follows, in which a sample may lie.
    reach: u64,
    /// Translation from a rewritten binary keeps a branch's block, but not always its offset.
    is_translated: bool,
}

/// Whether a profile's hashes and block numbers are of the kind that [`Cfg`] has.
pub fn is_comparable(merged: &Merged) -> bool {
    merged.yaml().is_none_or(|it| !it.header.dfs_order && it.header.hash_function == "xxh3")
}

/// One match for each of the profile's functions.
pub fn find(merged: &Merged, profile: &Profile, program: &Program) -> Result<Vec<Match>, Error> {
    let mut ids: HashMap<_, _> = program.functions().map(|id| (program.name(id), id)).collect();
    for id in program.functions() {
        ids.entry(program.name_with_file(id)).or_insert(id);
    }
    let mut matches = Vec::from_iter(profile.functions.iter().map(|_| Match::Gone));
    let named = profile.functions.iter().filter_map(|it| ids.get(&*it.symbol).copied());
    let mut profiled = Vec::from_iter(named);
    profiled.sort_unstable();
    // A hash can depend on BOLT's `--strict`, and YAML does not say how that was set.
    for is_strict in [true, false] {
        let options = GraphOptions { strict: is_strict, profiled: Some(&profiled), hashed: true };
        let pending = (0..matches.len())
            .filter(|&row| is_strict || matches!(matches[row], Match::Changed))
            .filter_map(|row| Some((row, *ids.get(&*profile.functions[row].symbol)?)));
        let pending = Vec::from_iter(pending);
        let batches = Vec::from_iter(pending.chunks(16));
        let decode =
            |&(row, id): &(usize, _)| decode(merged, &profile.functions[row], program, id, options);
        ordered::for_each(
            batches.len(),
            0,
            |(), batch| batches[batch].iter().map(decode).collect::<Result<Vec<_>, _>>(),
            |batch, found| {
                batches[batch].iter().zip(found?).for_each(|(&(row, _), it)| matches[row] = it);
                Ok::<(), Error>(())
            },
        )?;
    }
    Ok(matches)
}

fn decode(
    merged: &Merged,
    counts: &Counts,
    program: &Program,
    id: FunctionId,
    options: GraphOptions,
) -> Result<Match, Error> {
    let mut cfg = None;
    if is_comparable(merged) {
        cfg = program.cfg_with(id, options)?;
        let (hash, blocks) = cfg.as_ref().map_or((None, 0), |cfg| (cfg.hash, cfg.blocks.len()));
        if let Some(shape) = counts.shape
            && (shape.1 as usize != blocks || hash.is_some_and(|hash| hash != shape.0))
        {
            return Ok(Match::Changed);
        }
    }
    let (address, size) = (program.address(id), program.size(id));
    let is_inside = |offset: &u64| {
        address.0.checked_add(*offset).and_then(|at| program.function_at(Address(at))) == Some(id)
    };
    let offsets = counts.arrivals.iter().filter_map(|arrival| match arrival.at {
        Position::Offset(offset) => Some(offset),
        Position::Block(..) => None,
    });
    let last = offsets.filter(|&offset| offset >= size).filter(is_inside).max();
    Ok(Match::Found(Code {
        address,
        size,
        long_name: program.name_with_file(id),
        cfg,
        reach: last.map_or(size, |last| last.saturating_add(1)).max(1),
        is_translated: matches!(merged.kind(), Kind::Fdata { bolted: true, .. }),
    }))
}

impl Match {
    /// The code, if it was found.
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Found(code) => Some(code),
            Self::Gone | Self::Changed => None,
        }
    }
}

impl Code {
    fn offset(&self, place: Position) -> Option<u64> {
        let offset = match place {
            Position::Offset(offset) => offset,
            Position::Block(0, offset) => offset.into(),
            Position::Block(index, offset) => {
                u64::from(self.cfg.as_ref()?.blocks.get(index as usize)?.offset) + u64::from(offset)
            }
        };
        (offset < self.reach).then_some(offset)
    }

    /// The address of a place, if the function has such a place.
    pub fn address_of(&self, place: Position) -> Option<Address> {
        self.address.0.checked_add(self.offset(place)?).map(Address)
    }

    /// The block that holds a place, and whether the place is its start. Padding counts towards
    /// the block before it, as when BOLT reads fdata.
    pub fn block_of(&self, place: Position) -> Option<(usize, bool)> {
        let (offset, blocks) = (self.offset(place)?, &self.cfg.as_ref()?.blocks);
        let index = blocks.partition_point(|it| u64::from(it.offset) <= offset).checked_sub(1)?;
        Some((index, u64::from(blocks[index].offset) == offset))
    }

    /// The instruction that an edge leaves from. YAML gives only its block.
    pub fn source_of(&self, from: Position) -> Position {
        let Position::Block(index, _) = from else { return from };
        let block = self.cfg.as_ref().and_then(|cfg| cfg.blocks.get(index as usize));
        block.map_or(from, |it| {
            Position::Block(index, it.last_instruction.saturating_sub(it.offset))
        })
    }

    fn transfer(&self, offset: u64) -> Option<&Transfer> {
        let transfers = &self.cfg.as_ref()?.transfers;
        transfers.get(transfers.binary_search_by_key(&offset, |it| it.offset.into()).ok()?)
    }

    /// Whether control can come to that place in that way, whatever function it came from.
    pub fn admits(&self, arrival: &Arrival) -> bool {
        match (arrival.cause, arrival.at) {
            // The hash has vouched for the blocks.
            (_, Position::Block(..)) => true,
            (Cause::Edge(Position::Offset(from)), to) => {
                self.offset(to).is_some() && self.has_edge(from, to)
            }
            (_, at) => self.offset(at).is_some(),
        }
    }

    fn has_edge(&self, from: u64, to: Position) -> bool {
        let Some(cfg) = &self.cfg else { return from < self.reach };
        let Some(((source, _), (target, is_start))) =
            self.block_of(Position::Offset(from)).zip(self.block_of(to))
        else {
            return false;
        };
        let (block, transfer) = (&cfg.blocks[source], self.transfer(from));
        let is_taken = transfer.is_some_and(|transfer| match (transfer.flow, transfer.target) {
            (_, Some(address)) => Some(address) == self.address_of(to),
            (Flow::JumpTable, None) => is_start,
            // A return, or a jump that could go anywhere.
            (_, None) => true,
        });
        // An edge may pass over a block that only leads on, such as padding.
        let leads_on = |&next: &u32| {
            next as usize == target || cfg.blocks[next as usize].successors[..] == [target as u32]
        };
        let is_exit =
            self.is_translated || transfer.is_some() || from == u64::from(block.last_instruction);
        is_taken || is_exit && is_start && block.successors.iter().any(leads_on)
    }

    /// Whether control can leave the function at that place.
    pub fn can_call_from(&self, place: Position) -> bool {
        match place {
            Position::Block(..) => true,
            // The size of a PLT stub is not always known.
            Position::Offset(_) if self.cfg.is_none() => true,
            Position::Offset(offset) if self.is_translated => offset < self.size,
            Position::Offset(offset) => self.transfer(offset).is_some(),
        }
    }
}

/// Whether both ends of what was counted in function `row` fit the binary.
pub fn fits(matches: &[Match], row: usize, arrival: &Arrival) -> bool {
    let caller_fits = match arrival.cause {
        Cause::Entry(Some((caller, from))) => {
            matches[caller].code().is_some_and(|it| it.can_call_from(from))
        }
        _ => true,
    };
    caller_fits && matches[row].code().is_some_and(|code| code.admits(arrival))
}
