//! Profiles that count machine code: BOLT's, and perf's recordings.

mod bolt;
mod chains;
mod recording;

use pgokit_binary::Address;
use pgokit_binary::code::sweep::Instruction;

use crate::code::Described;
use crate::draft::{Draft, add};
use crate::{Accuracy, Arm, Branch, Call, Function, Symbol, When};

/// How many instructions without a line are passed, to find where a branch leads.
const MAX_UNPLACED: usize = 16;

/// What a profile says of one function's instructions.
#[derive(Default)]
struct Activity {
    symbol: Symbol,
    instructions: Vec<Instruction>,
    /// For each instruction, how often it ran, or else its samples.
    counts: Vec<u64>,
    /// Whether the counts are from branch records, and so say how often it ran.
    has_branches: bool,
    entries: Option<u64>,
    /// Each branch's address, and its arms.
    branches: Vec<(Address, Arms)>,
    calls: Vec<(Address, Call)>,
}

/// The target and the count of each way out of a branch.
type Arms = Vec<(When, Address, u64)>;

impl Activity {
    fn new(symbol: Symbol, instructions: Vec<Instruction>, has_branches: bool) -> Self {
        let counts = vec![0; instructions.len()];
        Self { symbol, instructions, counts, has_branches, ..Self::default() }
    }

    /// The index of the first instruction from an address on.
    fn index_from(&self, address: Address) -> usize {
        self.instructions.partition_point(|instruction| instruction.address < address)
    }

    /// The index of the instruction that holds an address.
    fn index_at(&self, address: Address) -> Option<usize> {
        self.instructions.partition_point(|it| it.address <= address).checked_sub(1)
    }

    fn add_samples(&mut self, address: Address, count: u64) {
        self.index_at(address).into_iter().for_each(|index| add(&mut self.counts[index], count));
    }

    fn draft(self, described: &Described) -> Draft {
        let mut draft = Draft { instances: described.instances.clone(), ..Draft::default() };
        for (instruction, &count) in self.instructions.iter().zip(&self.counts) {
            let (instance, at) = described.at(instruction.address);
            if self.has_branches {
                draft.count(instance, at, count, count);
                for (instance, _) in described.chain(instruction.address) {
                    draft.instances[instance].entries.get_or_insert(count);
                }
            } else if count > 0 {
                let cell = draft.cells.entry((instance, at)).or_default();
                add(&mut cell.count, count);
                add(&mut cell.weight, count);
            }
        }
        draft.instances[0].symbol = self.symbol.clone();
        draft.instances[0].entries = self.entries;
        draft.count_entries();
        for (address, arms) in self.branches.iter().filter(|(_, arms)| arms.len() > 1) {
            let (instance, Some(at)) = described.at(*address) else { continue };
            let arm = |&(when, target, count): &(When, Address, u64)| {
                let from = self.index_from(target);
                let next = self.instructions[from..].iter().take(MAX_UNPLACED);
                let is_inside = self.instructions.get(from).is_some_and(|it| it.address == target);
                let first = next.map(|it| described.at(it.address)).find(|it| it.1.is_some());
                let to = first.filter(|_| is_inside).and_then(|it| draft.lift(it, instance)?);
                Arm { when, to, count }
            };
            let branch = Branch { arms: arms.iter().map(arm).collect(), is_select: false };
            draft.branches.push((instance, at, branch));
        }
        for (address, call) in self.calls {
            if let (instance, Some(at)) = described.at(address) {
                draft.calls.push((instance, at, call));
            }
        }
        let Self { symbol, entries, .. } = self;
        let accuracy = Accuracy::Samples;
        Draft { function: Function { symbol, accuracy, entries, ..Function::default() }, ..draft }
    }
}
