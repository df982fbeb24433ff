//! A trace as BOLT's pre-aggregated text.

use std::collections::{BTreeMap, HashMap};

use crate::Trace;
use crate::branch::Kind;

/// A branch and the straight-line run after it. Addresses are link-time, and 0 outside the program.
#[derive(PartialEq, Eq, Hash)]
struct Run {
    from: u64,
    to: u64,
    end: u64,
    returns: bool,
    mispredicted: bool,
}

impl Trace {
    /// The trace as `T` records, with returns as `R` records if `typed`.
    pub fn traces_text(&self, typed: bool) -> String {
        let mut counts = BTreeMap::<_, u64>::new();
        for (run, count) in self.runs() {
            let letter = if typed && run.returns { 'R' } else { 'T' };
            *counts.entry((letter, [run.from, run.to, run.end])).or_default() += count;
        }
        let line = |((letter, addresses), count): ((char, [u64; 3]), u64)| {
            format!("{letter} {} {count}\n", addresses.map(location).join(" "))
        };
        counts.into_iter().map(line).collect()
    }

    /// The trace as `B` records for its branches, and `F`, `f` and `r` records for its runs.
    pub fn branches_text(&self) -> String {
        let mut counts = BTreeMap::<_, (u64, u64)>::new();
        for (run, count) in self.runs() {
            if !run.returns {
                let (taken, missed) = counts.entry(('B', [run.from, run.to])).or_default();
                *taken += count;
                *missed += count * u64::from(run.mispredicted);
            }
            if run.to != 0 {
                let letter = match (run.returns, run.from) {
                    (true, _) => 'r',
                    (false, 0) => 'f',
                    (false, _) => 'F',
                };
                counts.entry((letter, [run.to, run.end])).or_default().0 += count;
            }
        }
        let mut text = String::new();
        for ((letter, addresses), (count, missed)) in counts {
            text += &format!("{letter} {} {count}", addresses.map(location).join(" "));
            if letter == 'B' {
                text += &format!(" {missed}");
            }
            text.push('\n');
        }
        text
    }

    /// How often each run happened, among those whose branch touches the program.
    fn runs(&self) -> HashMap<Run, u64> {
        let extent = self.program.extent();
        let link_time = |address: u64| {
            let address = address.wrapping_sub(self.bias);
            if extent.contains(&address) { address } else { 0 }
        };
        let mut runs = HashMap::new();
        for (index, branch) in self.branches.iter().enumerate() {
            let next = self.branches.get(index + 1);
            let run = Run {
                from: link_time(branch.from),
                to: link_time(branch.to),
                end: link_time(next.map_or(branch.to, |next| next.from)),
                returns: branch.kind == Kind::Return,
                mispredicted: branch.mispredicted,
            };
            if run.from != 0 || run.to != 0 {
                *runs.entry(run).or_default() += 1;
            }
        }
        runs
    }
}

fn location(address: u64) -> String {
    match address {
        0 => "X:0".to_owned(),
        _ => format!("{address:x}"),
    }
}
