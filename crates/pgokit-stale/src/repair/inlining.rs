//! Finding the calls that the other side has inlined, or has written out in the source.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::Side;
use super::blocks::Matching;
use super::body::{Body, Part, Place};

/// The share of a callee's features that the other side must have to spare.
const FOUND: f32 = 0.55;
/// A body may grow to this many times the blocks of the larger side, and some more.
const GROWTH: usize = 2;
const SPARE_BLOCKS: usize = 64;
/// How many of the functions that only the other side has are looked into.
const MOST_UNPAIRED: usize = 32;

/// Which callees to consider.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Callees {
    /// Those that only one side has, which are the likeliest to have been inlined on the other.
    Unpaired,
    All,
}

/// The calls in a node of functions that have a record, each with the key of its instance.
fn calls(side: &Side, body: &Body, node: usize) -> Vec<(u64, Part)> {
    let mut calls = Vec::new();
    for piece in &body.nodes[node].pieces {
        let shape = side.program.records[body.parts[piece.part].record].shape;
        for call in &shape.blocks[piece.block].calls {
            let place = Place {
                part: piece.part,
                block: piece.block,
                instruction: call.instruction as usize,
            };
            if let Some(name) =
                call.callee.as_ref().filter(|_| piece.range.contains(&place.instruction))
                && let Some(record) = side.program.target(name).record
            {
                calls.push((side.keys(name).0, Part { record, call: Some(place) }));
            }
        }
    }
    calls
}

/// The callees to put into the body of side `this`: those that it calls more often than the other
/// does, and whose instructions the other has instead. `counts` are those of its blocks.
pub(super) fn missing(
    sides: &[Side; 2],
    bodies: [&Body; 2],
    matching: &Matching,
    this: usize,
    callees: Callees,
    counts: &[u64],
) -> Vec<Part> {
    let other = 1 - this;
    let calls = [0, 1].map(|side| {
        Vec::from_iter(
            (0..bodies[side].nodes.len()).map(|node| calls(&sides[side], bodies[side], node)),
        )
    });
    let (mut extra_calls, mut spare) =
        (HashMap::<u64, i64>::default(), HashMap::<u64, i64>::default());
    for (side, sign) in [(this, 1), (other, -1)] {
        calls[side]
            .iter()
            .flatten()
            .for_each(|&(key, _)| *extra_calls.entry(key).or_default() += sign);
    }
    for (node, partner) in bodies[other].nodes.iter().zip(&matching.partners[other]) {
        for (feature, count) in node.bag.iter() {
            let used = partner.map_or(0, |it| bodies[this].nodes[it].bag.count(feature));
            *spare.entry(feature).or_default() += i64::from(count.saturating_sub(used));
        }
    }

    // Code can move from a callee that is gone to one that is new.
    let (mut pending, mut seen) =
        (Vec::from_iter(calls[other].iter().flatten().map(|it| it.1.record)), HashSet::default());
    let (program, mut blocks) = (&sides[other].program, bodies[other].nodes.len());
    while let Some(record) = pending.pop().filter(|_| callees == Callees::Unpaired) {
        let function = program.records[record].function;
        if sides[other].keys[function].is_none()
            && seen.len() < MOST_UNPAIRED
            && seen.insert(function)
        {
            program.bag(function).iter().for_each(|(feature, count)| {
                *spare.entry(feature).or_default() += i64::from(count)
            });
            pending.extend(
                program.functions[function]
                    .callees
                    .iter()
                    .map(|it| program.functions[it.function].copies[0]),
            );
            blocks += program.records[record].shape.blocks.len();
        }
    }
    let own = sides[this].program.records[bodies[this].parts[0].record].shape.blocks.len();
    let mut room =
        (GROWTH * own.max(blocks) + SPARE_BLOCKS).saturating_sub(bodies[this].nodes.len());
    let (program, mut parts) = (&sides[this].program, Vec::new());
    // If the other side has a callee's code fewer times than this side calls it, the hot calls get it.
    let mut nodes = Vec::from_iter(calls[this].iter().enumerate());
    nodes.sort_by_key(|&(node, _)| Reverse(counts[node]));
    for (node, all) in nodes {
        let twins = matching.partners[this][node].map_or(&[][..], |twin| &calls[other][twin]);
        for &(key, part) in all {
            let callee = &program.records[part.record];
            let is_gone = extra_calls[&key] > 0 && twins.iter().all(|twin| twin.0 != key);
            let is_wanted = callees == Callees::All || sides[this].keys[callee.function].is_none();
            if !is_wanted
                || !is_gone
                || part.record == bodies[this].parts[0].record
                || callee.shape.blocks.len() > room
            {
                continue;
            }
            let bag = program.bag(callee.function);
            let found = bag.iter().map(|(feature, count)| {
                spare.get(&feature).map_or(0, |&left| left.clamp(0, count.into()))
            });
            // Its `ret` is never found.
            if found.sum::<i64>() as f32 >= FOUND * bag.len().saturating_sub(2).max(1) as f32 {
                bag.iter().for_each(|(feature, count)| {
                    *spare.entry(feature).or_default() -= i64::from(count)
                });
                extra_calls.entry(key).and_modify(|calls| *calls -= 1);
                room -= callee.shape.blocks.len();
                parts.push(part);
            }
        }
    }
    parts.sort_by_key(|part| part.call);
    parts.dedup_by_key(|part| part.call);
    parts
}
