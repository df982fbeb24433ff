//! Putting back the frames that tail calls have removed from a stack.
//!
//! If a call was never seen to reach the function in the next frame, and exactly one chain of
//! recorded tail calls leads there, then that chain is taken to have run.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use pgokit_binary::Address;
use pgokit_binary::code::sweep::Kind;
use pgokit_sampleprof::{MAX_DEPTH, NameId};

use super::Contexts;
use crate::ContextOptions;
use crate::program::{Program, Result};

/// The chains of tail calls from one function to another.
#[derive(Clone)]
enum Chains {
    None,
    One(Vec<Address>),
    Many,
}

impl Chains {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, chains) | (chains, Self::None) => chains,
            _ => Self::Many,
        }
    }
}

#[derive(Default)]
pub(super) struct TailCalls {
    /// The functions that each call was seen to reach.
    callees: HashMap<Address, Vec<NameId>>,
    /// The tail calls of each function, with what they were seen to reach.
    jumps: HashMap<NameId, Vec<(Address, NameId)>>,
    tail_called: HashSet<NameId>,
    known: HashMap<(NameId, NameId), Chains>,
    /// The functions that the search is passing through.
    path: Vec<NameId>,
    max_length: usize,
}

impl TailCalls {
    pub(super) fn new(
        program: &mut Program,
        contexts: &Contexts,
        options: &ContextOptions,
    ) -> Result<Self> {
        let max_length = options.max_tail_calls.unwrap_or(usize::MAX).min(MAX_DEPTH);
        let mut all = Self { max_length, ..Self::default() };
        let branches = contexts.0.values().flat_map(|it| it.counts.branches.keys().copied());
        let mut seen = HashSet::default();
        for (from, to) in BTreeSet::from_iter(branches) {
            let Some(kind) = program.instruction_at(from)?.map(|it| it.kind) else { continue };
            let Some((caller, callee)) = program.part_at(from)?.zip(program.part_at(to)?) else {
                continue;
            };
            // A jump table may lead to several places in one function.
            if !seen.insert((from, callee.name)) {
                continue;
            }
            match kind {
                Kind::Call => all.callees.entry(from).or_default().push(callee.name),
                Kind::Jump | Kind::IndirectJump if caller.name != callee.name => {
                    all.jumps.entry(caller.name).or_default().push((from, callee.name));
                    all.tail_called.insert(callee.name);
                }
                _ => {}
            }
        }
        Ok(all)
    }

    /// A stack of calls that led to `leaf`, with the tail calls that can be inferred.
    pub(super) fn complete(
        &mut self,
        program: &mut Program,
        calls: &[Address],
        leaf: Address,
    ) -> Result<Vec<Address>> {
        let mut whole = Vec::with_capacity(calls.len());
        for (&call, &next) in calls.iter().zip(calls.iter().skip(1).chain([&leaf])) {
            whole.push(call);
            if let Some(goal) = program.part_at(next)?.map(|part| part.name)
                && self.tail_called.contains(&goal)
                && let Some(callees) =
                    self.callees.get(&call).filter(|it| !it.contains(&goal)).cloned()
                && let Chains::One(chain) =
                    callees.into_iter().fold(Chains::None, |all, it| all.or(self.search(it, goal)))
            {
                whole.extend(chain);
            }
        }
        Ok(whole)
    }

    fn search(&mut self, from: NameId, goal: NameId) -> Chains {
        if from == goal {
            return Chains::One(Vec::new());
        } else if self.path.contains(&from) {
            return Chains::None;
        } else if let Some(known) = self.known.get(&(from, goal)) {
            return known.clone();
        } else if self.path.len() == self.max_length {
            return Chains::None;
        }
        self.path.push(from);
        let mut all = Chains::None;
        for (jump, callee) in self.jumps.get(&from).cloned().unwrap_or_default() {
            let mut chains = self.search(callee, goal);
            if let Chains::One(chain) = &mut chains {
                chain.insert(0, jump);
            }
            all = all.or(chains);
            if matches!(all, Chains::Many) {
                break;
            }
        }
        self.path.pop();
        self.known.insert((from, goal), all.clone());
        all
    }
}
