//! How many bytes of code each function took in the profiled build, in each place that it was inlined.

use foldhash::{HashMap, HashSet};
use pgokit_sampleprof::{Frame, Location};

use crate::names::Names;
use crate::probes::Probes;
use crate::program::{Part, Program, Result, probe_index};
use crate::tree::{NodeId, ROOT, Tree, key};

/// A tree that is upside down: under each function are the ones that it was inlined in.
pub(super) struct Sizes(Tree<u64>);

impl Sizes {
    pub(super) fn measure(
        program: &mut Program,
        probes: Option<&Probes>,
        parts: &[Part],
    ) -> Result<Self> {
        let (mut sizes, mut frames) = (Self(Tree::new(&mut program.names)), Vec::new());
        for part in parts {
            for instruction in program.instructions(part.range())? {
                program.frames(instruction.address, &mut frames)?;
                for Frame { at, .. } in frames.iter_mut().filter(|_| probes.is_some()) {
                    *at = Location { offset: probe_index(at.discriminator), discriminator: 0 };
                }
                sizes.add(frames.iter().rev().copied(), instruction.size.into(), &program.names);
            }
        }

        // A call that was optimised away leaves its probes, and is known to cost nothing. As in
        // LLVM, only a function's last record is looked at, and only if its parts have that name.
        let named: HashSet<_> = parts.iter().map(|part| part.name).collect();
        let scopes = probes.map_or(&[][..], |probes| &probes.scopes);
        let outermost = scopes.iter().zip(0..).filter(|(scope, _)| scope.caller.is_none());
        let last: HashMap<_, usize> = outermost.map(|(scope, index)| (scope.name, index)).collect();
        let mut is_last = false;
        for (index, scope) in scopes.iter().enumerate() {
            if scope.caller.is_none() {
                is_last = last[&scope.name] == index && named.contains(&scope.name);
            }
            if is_last && !scope.places.is_empty() {
                let chain = std::iter::successors(Some((index, 0)), |&(it, _)| scopes[it].caller);
                let frame = |(it, offset): (usize, u16)| Frame {
                    name: scopes[it].name,
                    at: Location { offset, discriminator: 0 },
                };
                sizes.add(chain.map(frame), 0, &program.names);
            }
        }
        Ok(sizes)
    }

    fn add(&mut self, innermost_first: impl Iterator<Item = Frame>, size: u64, names: &Names) {
        let mut node = ROOT;
        for Frame { name, at } in innermost_first {
            node = self.0.child(
                node,
                if node == ROOT { Location::default() } else { at },
                name,
                names,
            );
        }
        *self.0.value(node) += size;
    }

    /// The size of a context's function: under as many of its callers as are known, or else
    /// under others.
    pub(super) fn of(&self, contexts: &Tree, mut context: NodeId, names: &Names) -> u64 {
        let (mut node, mut at, mut size) = (ROOT, Location::default(), None);
        while context != ROOT
            && let Some(&next) = self.0[node].children.get(&key(at, contexts[context].name, names))
        {
            (node, size) = (next, self.0[next].value.or(size));
            (at, context) = (contexts[context].at, contexts[context].parent);
        }
        while size.is_none()
            && let Some(&next) = self.0[node].children.values().next()
        {
            (node, size) = (next, self.0[next].value);
        }
        size.unwrap_or(0)
    }
}
