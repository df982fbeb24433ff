//! Keeping a bounded sample of temporal traces.
//!
//! The choice follows llvm-profdata 22 draw for draw, so that the bytes match.

use rand_mt::Mt;

use crate::model::Traces;

/// An input claims how many traces it has seen, and each costs a draw.
const MAX_DRAWS: u64 = 1 << 22;

pub(super) struct Reservoir {
    pub(super) traces: Traces,
    capacity: usize,
    max_length: usize,
    random: Mt,
}

impl Reservoir {
    pub(super) fn new(capacity: usize, max_length: usize) -> Self {
        Self { traces: Traces::default(), capacity, max_length, random: Mt::new_unseeded() }
    }

    pub(super) fn add(&mut self, Traces { kept: mut offered, seen }: Traces) {
        offered.retain_mut(|trace| {
            trace.functions.truncate(self.max_length);
            !trace.functions.is_empty()
        });
        if offered.is_empty() {
            return;
        }
        self.traces.seen = self.traces.seen.saturating_add(seen);
        let kept = &mut self.traces.kept;
        let mut surplus = offered.split_off(offered.len().min(self.capacity - kept.len()));
        kept.append(&mut offered);

        for first in 0..surplus.len().saturating_sub(1) {
            let offset = self.random.next_u32() as usize % (surplus.len() - first);
            surplus.swap(first, first + offset);
        }
        surplus.reverse();
        for position in kept.len() as u64..seen.min(MAX_DRAWS) {
            if surplus.is_empty() {
                break;
            }
            let drawn = below(&mut self.random, position as u32 + 1) as usize;
            if let Some(replaced) = kept.get_mut(drawn)
                && let Some(trace) = surplus.pop()
            {
                *replaced = trace;
            }
        }
    }
}

/// A uniform number below `bound` by Lemire's method, which libstdc++ uses.
fn below(random: &mut Mt, bound: u32) -> u32 {
    loop {
        let product = u64::from(random.next_u32()) * u64::from(bound);
        if product as u32 >= bound.wrapping_neg() % bound {
            return (product >> 32) as u32;
        }
    }
}
