//! Giving counts to the places of the source, without calling contexts.

mod lines;
mod probes;

use pgokit_binary::Address;

use crate::Options;
use crate::counts::Counts;
use crate::probes::Probes;
use crate::program::{Program, Result};
use crate::tree::{ROOT, Tree};

/// A tree of inlined calls, in which each total leaves out those of the node's children.
pub(crate) fn flat(
    program: &mut Program,
    probes: Option<&Probes>,
    counts: &Counts,
    options: &Options,
) -> Result<Tree> {
    // To a compiler a zero means cold, and a place that is missing means unknown.
    let parts = match options.fill_all_functions {
        true => program.all_parts()?,
        false => program.parts_around(counts.ranges.keys().map(|&(first, _)| first))?,
    };
    let zeros: Vec<std::ops::Range<Address>> = parts.iter().map(|part| part.range()).collect();
    let pieces = counts.pieces(&zeros);

    let mut tree = Tree::new(&mut program.names);
    match probes {
        Some(probes) => probes::add(&mut tree, program, probes, &pieces, &counts.branches)?,
        None => lines::add(&mut tree, program, &pieces, &counts.branches)?,
    }
    for node in tree.breadth_first() {
        if tree[node].parent == ROOT {
            tree.value(node).raise_to_calls();
        }
        if options.update_totals {
            tree.value(node).recount();
        }
    }
    Ok(tree)
}
