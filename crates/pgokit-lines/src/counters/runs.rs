//! The instructions of a block, as runs that share a line.

use pgokit_shapes::{Block, LocationId, Shape};

pub(super) struct Run {
    pub(super) location: Option<LocationId>,
    pub(super) instructions: u64,
    /// Whether the compiler may have moved it here from an earlier block: it only computes values.
    pub(super) is_movable: bool,
}

/// Two kinds of instruction have a line that says nothing of how often that line ran. A plain jump
/// may have that of a `do` or of an `} else {`, and a landing pad has the function's last. They
/// count for the instruction before them.
pub(super) fn of(shape: &Shape, block: &Block) -> Vec<Run> {
    if block.lines.is_empty() {
        return shared(block);
    }
    let is_pad = block.opcodes.first().is_some_and(|first| first.name() == "landingpad");
    let jump_is_filler = block.successors.len() == 1 || belongs_to_condition(shape, block);
    let mut runs = Vec::<Run>::new();
    for (index, (opcode, &location)) in block.opcodes.iter().zip(&block.lines).enumerate() {
        let operation = opcode.name();
        let is_filler = operation == "br" && jump_is_filler
            || is_pad && location == block.lines[0] && !matches!(operation, "call" | "invoke");
        let is_movable = index + 1 < block.opcodes.len()
            && !matches!(operation, "store" | "atomicrmw" | "cmpxchg");
        match runs.last_mut() {
            Some(run) if is_filler => run.instructions += 1,
            Some(run) if run.location == location => {
                run.instructions += 1;
                run.is_movable &= is_movable;
            }
            _ => runs.push(Run {
                location: location.filter(|_| !is_filler),
                instructions: 1,
                is_movable,
            }),
        }
    }
    runs
}

/// Whether a block ends in a comparison and a branch that clang has put on another line. That may be
/// above, as for the `while` of a `do`, or that of an `&&` which starts the condition's next line.
fn belongs_to_condition(shape: &Shape, block: &Block) -> bool {
    let ([.., compare, _], &[.., Some(condition), Some(branch)]) =
        (&block.opcodes[..], &block.lines[..])
    else {
        return false;
    };
    let [condition, branch] = [condition, branch].map(|id| &shape.locations[id as usize]);
    let goes_on = |next: &Block| {
        let shares_a_target = next.successors.iter().any(|it| block.successors.contains(it));
        next.successors.len() == 2
            && shares_a_target
            && next.locations.first().copied() == block.end
    };
    let mut successors = block.successors.iter().take(2).map(|it| &shape.blocks[it.block as usize]);
    compare.name().get(1..4) == Some("cmp")
        && (&condition.file, condition.inlined_at) == (&branch.file, branch.inlined_at)
        && (branch.line < condition.line || successors.any(goes_on))
}

/// Shapes of version 1 have only the lines of a whole block, which then share its instructions.
fn shared(block: &Block) -> Vec<Run> {
    let (size, parts) = (block.opcodes.len(), block.locations.len().max(1));
    let run = |nth| Run {
        location: block.locations.get(nth).copied(),
        instructions: (size / parts + usize::from(nth < size % parts)) as u64,
        is_movable: false,
    };
    (0..parts).map(run).collect()
}
