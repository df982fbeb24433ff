//! The counts of one record, and arithmetic on them.

use pgokit_profdata::{Function, MAX_COUNT, ValueCount, ValueKind};
use pgokit_shapes::{Counter, Shape};

use crate::flow::{Counts, Flow, Graph};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counted {
    pub(crate) counters: Vec<u64>,
    /// The values of each site of each kind. A value may repeat.
    pub(crate) sites: [Vec<Vec<ValueCount>>; 3],
}

/// A count that is not 0 does not become 0 unless the factor is, as that would say "never".
pub(super) fn scale(count: u64, factor: f64) -> u64 {
    match factor {
        1.0 => count,
        _ => ((count as f64 * factor).round() as u64)
            .clamp((count > 0 && factor > 0.0).into(), MAX_COUNT),
    }
}

/// `part` over `whole`, or 0.
pub(super) fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

impl Counted {
    pub(super) fn of(function: Function) -> Self {
        let sites = ValueKind::ALL.map(|kind| function.sites(kind).map(<[_]>::to_vec).collect());
        Self { counters: function.counters().to_vec(), sites }
    }

    /// Those of a function that never ran.
    pub(super) fn zero(shape: &Shape) -> Self {
        let sites = shape.value_sites.each_ref().map(|sites| vec![Vec::new(); sites.len()]);
        Self { counters: vec![0; shape.counters.len()], sites }
    }

    pub(super) fn has_run(&self) -> bool {
        self.counters.iter().any(|&count| count > 0)
    }

    /// Adds the counts of the same shape.
    pub(super) fn add(&mut self, other: &Self) {
        for (sum, &count) in self.counters.iter_mut().zip(&other.counters) {
            *sum = sum.saturating_add(count).min(MAX_COUNT);
        }
        for (all, sites) in self.sites.iter_mut().zip(&other.sites) {
            all.iter_mut().zip(sites).for_each(|(all, values)| all.extend(values));
        }
    }

    pub(super) fn scale(&mut self, factor: f64) {
        self.counters.iter_mut().for_each(|count| *count = scale(*count, factor));
        self.sites.iter_mut().flatten().for_each(|values| *values = scaled(values, factor));
    }

    /// The count of each block and edge. `graph` is that of `shape`.
    pub(super) fn flow(&self, shape: &Shape, graph: &Graph) -> Flow {
        measured(shape, graph, &self.counters).completed(graph)
    }
}

/// The blocks and edges that have counters. `graph` is that of `shape`.
pub(crate) fn measured(shape: &Shape, graph: &Graph, counters: &[u64]) -> Counts<Option<u64>> {
    let mut known = Counts::filled(graph, None);
    for (counter, &count) in shape.counters.iter().zip(counters) {
        match *counter {
            Counter::Block(block) => known.blocks[block as usize] = Some(count),
            Counter::Edge { from, successor } => {
                known.edges[graph.outgoing(from as usize).start + successor as usize] = Some(count);
            }
            Counter::Select(_) => {}
        }
    }
    known
}

pub(super) fn scaled(values: &[ValueCount], factor: f64) -> Vec<ValueCount> {
    let scaled =
        values.iter().map(|&entry| ValueCount { count: scale(entry.count, factor), ..entry });
    scaled.filter(|_| factor > 0.0).collect()
}
