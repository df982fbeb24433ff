//! Giving each context's counts to pseudo-probes.

use foldhash::HashMap;
use pgokit_binary::Address;
use pgokit_sampleprof::{Attributes, Location, NameId};

use super::tail_calls::TailCalls;
use super::{Contexts, shorten};
use crate::ContextOptions;
use crate::counts::{self, Counts, add};
use crate::probes::{Probe, Probes};
use crate::program::{Program, Result};
use crate::tree::{NodeId, ROOT, Tree};

struct Attribution<'a> {
    tree: Tree,
    program: &'a mut Program,
    probes: &'a Probes,
    options: &'a ContextOptions,
    tail_calls: Option<TailCalls>,
    /// The nodes under the present stack of calls, by a probe's scope and the function at its address.
    nodes: HashMap<(usize, Option<NameId>), NodeId>,
}

pub(super) fn attribute(
    program: &mut Program,
    probes: &Probes,
    contexts: &Contexts,
    options: &ContextOptions,
) -> Result<Tree> {
    let tail_calls = options.infer_frames.then(|| TailCalls::new(program, contexts, options));
    let (tree, tail_calls) = (Tree::new(&mut program.names), tail_calls.transpose()?);
    let mut all =
        Attribution { tree, program, probes, options, tail_calls, nodes: HashMap::default() };
    // The search for tail calls remembers its results, which can depend on where it started.
    let mut sorted: Vec<_> = contexts.0.iter().collect();
    sorted.sort_unstable_by_key(|(context, _)| *context);
    for (context, counted) in sorted {
        all.nodes.clear();
        all.add_blocks(context.calls(), &counted.counts)?;
        all.add_calls(context.calls(), &counted.counts)?;
    }
    Ok(all.tree)
}

impl Attribution<'_> {
    fn add_blocks(&mut self, calls: &[Address], counts: &Counts) -> Result<()> {
        let probes = self.probes;
        for (range, count) in counts.pieces(&[]).into_iter().filter(|(_, count)| *count > 0) {
            for probe in probes.within(&range, self.program)?.into_iter().filter(|it| !it.is_call) {
                let node = self.node(calls, probe)?;
                self.tree.value(node).count(probe.at, count);
                if !probe.is_entry() {
                    continue;
                }
                add(&mut self.tree.value(node).head, count);
                // An inlined call has no branch, but is made as often as its callee is entered.
                let (name, at, parent) =
                    (self.tree[node].name, self.tree[node].at, self.tree[node].parent);
                if let Some((scope, _)) =
                    probes.scopes[probe.scope].caller.filter(|_| parent != ROOT)
                {
                    let caller = self.tree.value(parent);
                    caller.checksum = probes.checksum(probes.scopes[scope].name);
                    caller.count(at, count);
                    caller.call(at, name, count);
                }
            }
        }
        // A zero says that a probe did not run. One that is missing was optimised away.
        for (&(scope, _), &node) in &self.nodes {
            probes.scopes[scope].places.iter().for_each(|&at| self.tree.value(node).count(at, 0));
        }
        Ok(())
    }

    fn add_calls(&mut self, calls: &[Address], counts: &Counts) -> Result<()> {
        for ((from, to), count) in counts::sorted(&counts.branches) {
            let Some(probe) = self.probes.call_at(from) else { continue };
            let node = self.node(calls, probe)?;
            self.tree.value(node).count(Location { discriminator: 0, ..probe.at }, count);
            if let Some(callee) = self.probes.callee_at(to, self.program)? {
                self.tree.value(node).call(probe.at, callee, count);
            }
        }
        Ok(())
    }

    fn node(&mut self, calls: &[Address], probe: &Probe) -> Result<NodeId> {
        let key = (probe.scope, self.program.part_at(probe.address)?.map(|part| part.name));
        if let Some(&node) = self.nodes.get(&key) {
            return Ok(node);
        }
        let calls = match &mut self.tail_calls {
            Some(tail_calls) => tail_calls.complete(self.program, calls, probe.address)?,
            None => calls.to_vec(),
        };
        // A call without a probe cuts the context, since the compiler could not follow it.
        let callers: Vec<_> = calls.iter().rev().map_while(|&it| self.probes.call_at(it)).collect();
        let mut frames = Vec::new();
        for probe in callers.into_iter().rev().chain([probe]) {
            self.probes.push_frames(probe, &mut frames);
        }
        shorten::context(&mut frames, self.options);

        let (node, scope) =
            (self.tree.path(&frames, &self.program.names), &self.probes.scopes[probe.scope]);
        let body = self.tree.value(node);
        body.checksum = self.probes.checksum(scope.name);
        body.attributes.0 |= scope.caller.map_or(0, |_| Attributes::WAS_INLINED.0);
        self.nodes.insert(key, node);
        Ok(node)
    }
}
