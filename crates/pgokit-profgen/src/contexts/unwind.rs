//! Finding the stack of calls under which each range and branch of a sample ran.
//!
//! The call chain is the stack at the newest branch. Going back through the branches, a call pops a
//! caller and a return pushes one.

use std::mem;
use std::sync::Mutex;

use foldhash::HashMap;
use pgokit_base::diagnostic::Boxed;
use pgokit_base::ordered::lock;
use pgokit_binary::Address;
use pgokit_binary::code::sweep::Kind;
use pgokit_perf::{Hits, OUTSIDE, Origin, Trace};

use crate::Options;
use crate::counts::{Counts, add};
use crate::inputs::Gathered;
use crate::program::{Program, Result};

/// How many stacks and counts are held before recursion is collapsed in them. A recursive program
/// has ever more stacks, but few contexts.
const MAX_PENDING: usize = 1 << 18;

/// What the code says of an address.
#[derive(Clone, Copy)]
struct Site {
    /// The address itself, or [`OUTSIDE`] if no instruction starts there.
    address: Address,
    kind: Kind,
    /// The call that returns here.
    call: Option<Address>,
    /// How far execution can get from here without a recorded branch.
    barrier: Address,
}

const NO_SITE: Site = Site { address: OUTSIDE, kind: Kind::Plain, call: None, barrier: OUTSIDE };

/// An index into [`Unwinder::stacks`].
type StackId = u32;
const EMPTY: StackId = 0;

/// One thread's counts of one binary.
pub(crate) struct Unwinder<'a> {
    program: &'a Mutex<Program>,
    options: &'a Options,
    sites: HashMap<Address, Site>,
    frameless: HashMap<Address, bool>,
    /// Each stack, as the one below it and its innermost call.
    stacks: Vec<(StackId, Address)>,
    stack_ids: HashMap<(StackId, Address), StackId>,
    /// By stack, by whether it is a branch and not a range, and by the two addresses.
    pending: HashMap<(StackId, bool, Address, Address), u64>,
    calls: Vec<Address>,
    gathered: Gathered,
    error: Option<Boxed>,
}

impl<'a> Unwinder<'a> {
    pub(crate) fn new(program: &'a Mutex<Program>, options: &'a Options) -> Self {
        let (sites, frameless, stack_ids, pending, calls, gathered) = Default::default();
        let (stacks, error) = (vec![(EMPTY, OUTSIDE)], None);
        Self {
            program,
            options,
            sites,
            frameless,
            stacks,
            stack_ids,
            pending,
            calls,
            gathered,
            error,
        }
    }

    /// Adds a sample by its link-time addresses. The call chain, which may be empty, starts with
    /// the innermost frame, and the branches with the newest.
    pub(crate) fn add(&mut self, chain: &[Address], branches: &[(Address, Address)], count: u64) {
        if count == 0 || self.error.is_some() || branches.iter().all(|&it| it == (OUTSIDE, OUTSIDE))
        {
            return;
        }
        add(&mut self.gathered.recording.samples_inside, count);
        self.error = self.try_add(chain, branches, count).err();
    }

    pub(crate) fn finish(mut self) -> Result<Gathered> {
        self.error.take().map_or_else(|| self.flush(), Err)?;
        Ok(self.gathered)
    }

    fn try_add(
        &mut self,
        chain: &[Address],
        branches: &[(Address, Address)],
        count: u64,
    ) -> Result<()> {
        match chain {
            [leaf, ..] if self.is_frameless(*leaf)? => {}
            [leaf, returns @ ..] if !self.options.ignore_call_chains => {
                let stack = self.stack_of(*leaf, returns)?;
                self.unwind(stack, branches, count)?;
                if self.pending.len() + self.stacks.len() > MAX_PENDING {
                    self.flush()?;
                }
            }
            _ => {
                let mut end = None;
                for &(from, start) in branches {
                    let trace =
                        Trace { origin: Origin::Branch(from), start, end: end.replace(from) };
                    let hits = self.gathered.recording.traces.entry(trace).or_default();
                    hits.add(Hits { count, mispredicted: 0 });
                }
            }
        }
        Ok(())
    }

    fn site(&mut self, address: Address) -> Result<Site> {
        if let Some(&site) = self.sites.get(&address) {
            return Ok(site);
        }
        let mut program = lock(self.program);
        let mut site = NO_SITE;
        if let Some(instruction) = program.instruction_at(address)? {
            let call = program.instruction_before(address)?.filter(|it| it.kind == Kind::Call);
            let (call, barrier) = (call.map(|it| it.address), program.barrier_from(address)?);
            site = Site { address, kind: instruction.kind, call, barrier };
        }
        self.sites.insert(address, site);
        Ok(site)
    }

    /// Whether an instruction is one of a function's first two, a return, or the one before a
    /// return. The frame pointer is the caller's there, so the call chain lacks a frame.
    fn is_frameless(&mut self, address: Address) -> Result<bool> {
        if let Some(&known) = self.frameless.get(&address) {
            return Ok(known);
        }
        let (mut program, mut found) = (lock(self.program), false);
        if let Some(this) = program.instruction_at(address)? {
            for near in [Some(this), program.instruction_at(this.end())?].into_iter().flatten() {
                found |= near.kind == Kind::Return;
            }
            for near in [Some(this), program.instruction_before(address)?].into_iter().flatten() {
                found |= program.part_at(near.address)?.is_some_and(|it| it.start == near.address);
            }
        }
        self.frameless.insert(address, found);
        Ok(found)
    }

    fn push(&mut self, below: StackId, call: Address) -> StackId {
        *self.stack_ids.entry((below, call)).or_insert_with(|| {
            self.stacks.push((below, call));
            self.stacks.len() as StackId - 1
        })
    }

    /// The calls that a chain's return addresses follow. Frames outside the binary count as one.
    fn stack_of(&mut self, leaf: Address, returns: &[Address]) -> Result<StackId> {
        let (mut calls, mut inner) = (mem::take(&mut self.calls), self.site(leaf)?.address);
        for &address in returns {
            match self.site(address)? {
                Site { address: OUTSIDE, .. } if inner == OUTSIDE => continue,
                Site { address: OUTSIDE, .. } => inner = OUTSIDE,
                Site { call: Some(call), .. } => inner = call,
                // Some function has no frame pointer, and the rest of the chain is noise.
                Site { call: None, .. } => break,
            }
            calls.push(inner);
        }
        calls.pop_if(|outermost| *outermost == OUTSIDE);
        let stack = calls.drain(..).rev().fold(EMPTY, |below, call| self.push(below, call));
        self.calls = calls;
        Ok(stack)
    }

    fn unwind(
        &mut self,
        mut stack: StackId,
        branches: &[(Address, Address)],
        count: u64,
    ) -> Result<()> {
        // The source of the next newer branch, and whether the stack can still be followed.
        let (mut end, mut is_sound) = (None::<Site>, true);
        for &(from, to) in branches {
            let (from, to) = (self.site(from)?, self.site(to)?);
            if from.address == OUTSIDE && to.address == OUTSIDE {
                continue;
            }
            match end.replace(from).map(|end| (to.address, end.address, end.kind)) {
                None | Some((OUTSIDE, OUTSIDE, _)) => {}
                Some((OUTSIDE, ..) | (_, OUTSIDE, _)) => is_sound = false,
                Some((first, last, kind)) => {
                    let is_allowed = (first..=to.barrier).contains(&last);
                    self.gathered.fit.note(is_allowed && kind != Kind::Plain, count);
                    is_sound &= is_allowed;
                    if is_allowed {
                        add(self.pending.entry((stack, false, first, last)).or_default(), count);
                    }
                }
            }
            let (below, innermost) = self.stacks[stack as usize];
            let is_from_outside = from.address == OUTSIDE;
            if !is_sound {
                stack = EMPTY;
            } else if from.kind == Kind::Return || is_from_outside && to.call.is_some() {
                stack = self.push(stack, to.call.unwrap_or(OUTSIDE));
            } else if (from.kind == Kind::Call || is_from_outside) && innermost == from.address {
                stack = below;
            }
            if to.address != OUTSIDE {
                let stack = if is_from_outside { EMPTY } else { stack };
                add(
                    self.pending.entry((stack, true, from.address, to.address)).or_default(),
                    count,
                );
            }
        }
        Ok(())
    }

    /// Turns the stacks into contexts.
    fn flush(&mut self) -> Result<()> {
        let mut pending: Vec<_> = self.pending.drain().collect();
        pending.sort_unstable_by_key(|((stack, ..), _)| *stack);
        let mut program = lock(self.program);
        for group in pending.chunk_by(|a, b| a.0.0 == b.0.0) {
            let mut counts = Counts::default();
            for &((_, is_branch, first, second), count) in group {
                let pairs = if is_branch { &mut counts.branches } else { &mut counts.ranges };
                pairs.insert((first, second), count);
            }
            // A caller outside the binary cuts the context, since no compiler sees that call.
            let below = |&(below, _): &(StackId, Address)| Some(self.stacks[below as usize]);
            let frames = std::iter::successors(Some(self.stacks[group[0].0.0 as usize]), below);
            let mut calls: Vec<_> = frames.map(|it| it.1).take_while(|&it| it != OUTSIDE).collect();
            calls.reverse();
            self.gathered.contexts.add_stack(
                &mut program,
                &calls,
                counts,
                &self.options.contexts,
            )?;
        }
        self.stacks.truncate(1);
        self.stack_ids.clear();
        Ok(())
    }
}
