//! Computed gotos in the counted copy. The program holds the addresses of original blocks only.

use std::collections::HashMap;

use super::markers::Markers;
use crate::llvm::{Block, Builder, Module, Opcode, Value};

/// The length of the table of guesses that `pgokit.ordinal` takes.
const HINTS: usize = 1024;

/// Makes the goto at the end of `block` lead to the matching one of `targets`.
pub(super) fn translate<'c>(
    module: &Module<'c>,
    markers: &Markers<'c>,
    block: Block<'c>,
    targets: &[Block<'c>],
) {
    let goto = block.terminator();
    let (label, Some((&first, others))) = (goto.operands()[0], targets.split_first()) else {
        return;
    };
    let add_table = |labels: &[Value<'c>]| {
        let table = module.add_table("pgokit.labels", label.ty(), labels);
        table.join_group_of(block.function());
        table
    };
    let labels: Vec<_> = block.successors().into_iter().map(Block::address).collect();
    let builder = Builder::before(goto);

    // The usual case is a label from a constant table. The copy then reads a table of its own.
    let twins: HashMap<_, _> = labels.iter().zip(targets).collect();
    if let Some((place, table)) = table_of(label)
        && let Some(items) = table.constant_items()
        && let Some(items) = items.iter().map(|item| twins.get(item)).collect::<Option<Vec<_>>>()
    {
        let own = add_table(&Vec::from_iter(items.into_iter().map(|target| target.address())));
        let place = builder.copy(place);
        place.map_operands(|operand| (operand == table).then_some(own));
        let own_label = builder.load(label.ty(), place);
        goto.map_operands(|operand| (operand == label).then_some(own_label));
        let mut targets = targets.iter();
        return block.map_successors(|to| targets.next().copied().unwrap_or(to));
    }

    let int = module.int(32);
    let hints = module.add_variable("pgokit.hints", int.array(HINTS).zero());
    let count = int.constant(targets.len() as u64);
    let index = builder.call(markers.ordinal, &[label, add_table(&labels), count, hints]);
    builder.switch(index, first, others);
    goto.erase();
}

/// If a label is loaded from an array, the address of the item and that of the array.
fn table_of(label: Value) -> Option<(Value, Value)> {
    let place = *label.operands().first().filter(|_| label.opcode() == Opcode::Load)?;
    let is_item = place.opcode() == Opcode::GetElementPtr && place.block().is_some();
    is_item.then(|| (place, place.operands()[0]))
}
