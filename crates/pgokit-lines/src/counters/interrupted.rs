//! Finds the functions that a call did not return to.
//!
//! Most counts are not measured. They follow from the rule that control leaves every block that it
//! enters. `exit`, `longjmp` and an exception break that rule in each caller that they pass, unless
//! the compiler has given the call an edge for it.

use foldhash::HashMap;
use pgokit_profdata::Symbols;
use pgokit_shapes::{Block, Call};

use super::Solved;
use super::function::targets_of;
use crate::draft::total;

/// The ways to leave a function without returning. They are bits.
const UNWINDS: u8 = 1;
const JUMPS: u8 = 2;

/// Parts of the names of the library functions that throw. Others that never return are like `exit`.
const THROWERS: [&str; 5] = ["throw", "panic", "nwind", "_fail", "_bad_"];

struct Site {
    caller: usize,
    count: u64,
    /// The ways that it lets pass.
    passes: u8,
    /// Whether its block is known to end with it.
    is_last: bool,
}

/// One answer for each function.
pub(super) fn find(functions: &[Option<Solved>], names: &Symbols) -> Vec<bool> {
    let solved = || functions.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
    let by_name = HashMap::from_iter(solved().map(|(index, it)| (it.record.name(), index)));
    let mut sites = Vec::from_iter(functions.iter().map(|_| Vec::new()));
    let (mut ways, mut is_interrupted) = (vec![0; functions.len()], vec![false; functions.len()]);
    for (caller, function) in solved() {
        let (shape, counts) = (function.shape, function.executions.blocks());
        let indirect = shape.value_sites[0].iter().map(|it| (it.block as usize, it.instruction));
        let indirect = HashMap::from_iter(indirect.zip(0..));
        for (id, (block, &count)) in shape.blocks.iter().zip(counts).enumerate() {
            if count > 0 && ends_in(block, "resume") {
                ways[caller] |= UNWINDS;
            }
            for call in &block.calls {
                let is_invoke = call.instruction as usize + 1 == block.opcodes.len();
                let passes = if is_invoke { JUMPS } else { JUMPS | UNWINDS };
                let is_last = is_last(block, call);
                let direct = call.callee.as_deref().map(|name| (name, count));
                let site = indirect.get(&(id, call.instruction));
                let targets = site.into_iter().flat_map(|&it| targets_of(function, it, names));
                for (name, count) in direct.into_iter().chain(targets) {
                    let never_returns = is_last
                        || is_invoke
                            && block.successors.first().is_some_and(|next| {
                                let next = &shape.blocks[next.block as usize];
                                next.opcodes.len() == 1 && ends_in(next, "unreachable")
                            });
                    if let Some(&callee) = by_name.get(name) {
                        sites[callee].push(Site { caller, count, passes, is_last });
                    } else if never_returns && count > 0 {
                        ways[caller] |= way_of(name) & passes;
                        is_interrupted[caller] |= way_of(name) & passes != 0 && !is_last;
                    }
                }
            }
        }
    }

    let mut pending = Vec::from_iter((0..functions.len()).filter(|&it| ways[it] != 0));
    while let Some(callee) = pending.pop() {
        // The count of 0 may itself be wrong, unless the other calls explain every entry.
        let entries = functions[callee].as_ref().map_or(0, |it| it.executions.blocks()[0]);
        let is_explained = total(sites[callee].iter().map(|site| site.count)) >= entries.max(1);
        for site in sites[callee].iter().filter(|site| site.count > 0 || !is_explained) {
            let passing = ways[callee] & site.passes;
            is_interrupted[site.caller] |= passing != 0 && !site.is_last;
            if passing & !ways[site.caller] != 0 {
                ways[site.caller] |= passing;
                pending.push(site.caller);
            }
        }
    }
    is_interrupted
}

fn ends_in(block: &Block, operation: &str) -> bool {
    block.opcodes.last().is_some_and(|opcode| opcode.name() == operation)
}

fn is_last(block: &Block, call: &Call) -> bool {
    call.instruction as usize + 2 == block.opcodes.len() && ends_in(block, "unreachable")
}

fn way_of(callee: &[u8]) -> u8 {
    let name = String::from_utf8_lossy(callee);
    if THROWERS.iter().any(|part| name.contains(part)) { UNWINDS } else { JUMPS }
}
