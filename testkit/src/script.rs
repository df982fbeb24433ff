//! A trace as the text of `perf script`, which llvm-profgen reads.

use std::fmt::Write;

use crate::Trace;
use crate::branch::{Branch, Kind};

/// The branches in one sample.
const DEPTH: usize = 32;

/// Which samples to write.
#[derive(Clone, Copy, Debug)]
pub struct ScriptOptions {
    /// Whether each sample has its call stack, from which llvm-profgen makes contexts.
    pub call_stacks: bool,
    /// The branches from one sample to the next.
    pub period: usize,
    /// The branches before the first.
    pub phase: usize,
}

impl Trace {
    /// Samples of the trace, with link-time addresses.
    pub fn perf_script(&self, options: ScriptOptions) -> String {
        let extent = self.program.extent();
        let link_time = |address: u64| {
            Some(address.wrapping_sub(self.bias))
                .filter(|it| extent.contains(it))
                .unwrap_or(address)
        };
        let mut text = String::new();
        self.sample(options, |chain, branches| {
            for &address in chain {
                let _ = writeln!(text, "\t{:16x}", link_time(address));
            }
            for branch in branches.iter().rev() {
                let (from, to) = (link_time(branch.from), link_time(branch.to));
                let _ = write!(text, " {from:#x}/{to:#x}/P/-/-/0 ");
            }
            text.push('\n');
        });
        text
    }

    /// Visits each sample's call stack, innermost first, and its branches, oldest first.
    pub(crate) fn sample(&self, options: ScriptOptions, mut visit: impl FnMut(&[u64], &[Branch])) {
        let returns = self.return_addresses();
        let (mut chain, mut calls) = (Vec::new(), Vec::new());
        for (index, branch) in self.branches.iter().enumerate() {
            match branch.kind {
                Kind::Call | Kind::IndirectCall => calls.push(returns[index]),
                Kind::Return => _ = calls.pop(),
                _ => {}
            }
            if index < DEPTH || index % options.period != options.phase {
                continue;
            }
            chain.clear();
            if options.call_stacks {
                chain.extend([&branch.to].into_iter().chain(calls.iter().rev().flatten()));
            }
            visit(&chain, &self.branches[index + 1 - DEPTH..=index]);
        }
    }

    /// For each branch that is a call, where it returned to, if it did.
    fn return_addresses(&self) -> Vec<Option<u64>> {
        let (mut returns, mut calls) = (vec![None; self.branches.len()], Vec::new());
        for (index, branch) in self.branches.iter().enumerate() {
            match branch.kind {
                Kind::Call | Kind::IndirectCall => calls.push(index),
                Kind::Return => {
                    calls.pop().into_iter().for_each(|it| returns[it] = Some(branch.to))
                }
                _ => {}
            }
        }
        returns
    }
}
