//! Keeping a bounded sample of temporal traces, in which every run has the same chance.
//!
//! llvm-profdata 22 draws as if each input were the only one, so it never samples a raw file once
//! the reservoir is full. Where it is fair, in one input that holds all of its traces, the draws
//! here are the same, so that the bytes match.

use rand_mt::Mt;

use crate::model::{Trace, Traces};

#[derive(Clone)]
pub(super) struct Reservoir {
    pub(super) traces: Traces,
    capacity: usize,
    max_length: usize,
}

impl Reservoir {
    pub(super) fn new(capacity: usize, max_length: usize) -> Self {
        Self { traces: Traces::default(), capacity, max_length }
    }

    pub(super) fn add(&mut self, Traces { kept: mut offered, seen }: Traces) {
        let is_complete = seen <= offered.len() as u64;
        offered.retain_mut(|trace| {
            trace.functions.truncate(self.max_length);
            !trace.functions.is_empty()
        });
        if offered.is_empty() {
            return;
        }
        let Traces { kept, seen: total } = &mut self.traces;
        let before = (*total).max(kept.len() as u64);
        *total = total.saturating_add(seen);
        let room = self.capacity - kept.len();
        if offered.len() <= room {
            return kept.append(&mut offered);
        }
        // With one seed, a sum that grows by one merge after another would make the same draw each time.
        let mut random = Mt::new(Mt::DEFAULT_SEED.wrapping_add(before as u32));
        if is_complete {
            let surplus = offered.split_off(room);
            kept.append(&mut offered);
            replace(kept, before.saturating_add(room as u64), surplus, &mut random);
        } else {
            let samples = [(std::mem::take(kept), before), (offered, seen)];
            *kept = combine(samples, self.capacity, &mut random);
        }
    }
}

/// Vitter's algorithm R: after `seen` others, a trace replaces one of the `kept` by chance.
fn replace(kept: &mut [Trace], seen: u64, mut surplus: Vec<Trace>, random: &mut Mt) {
    for first in 0..surplus.len() - 1 {
        let offset = random.next_u32() as usize % (surplus.len() - first);
        surplus.swap(first, first + offset);
    }
    let draws = 1..=surplus.len() as u64;
    let mut surplus = surplus.into_iter();
    for nth in draws {
        let drawn = usize::try_from(below(random, seen.saturating_add(nth)));
        if let Some(replaced) = drawn.ok().and_then(|drawn| kept.get_mut(drawn))
            && let Some(trace) = surplus.next()
        {
            *replaced = trace;
        }
    }
}

/// Draws `count` traces from two samples, each in proportion to the runs that it stands for.
fn combine(mut samples: [(Vec<Trace>, u64); 2], count: usize, random: &mut Mt) -> Vec<Trace> {
    let draw = |_| {
        let [a, b] = samples.each_ref().map(|(left, runs)| if left.is_empty() { 0 } else { *runs });
        let side = usize::from(b > 0 && below(random, a.saturating_add(b)) >= a);
        let (left, runs) = &mut samples[side];
        *runs -= 1;
        left.swap_remove(below(random, left.len() as u64) as usize)
    };
    (0..count).map(draw).collect()
}

/// A uniform number below `bound` by Lemire's method, which libstdc++ uses.
fn below(random: &mut Mt, bound: u64) -> u64 {
    let Ok(bound) = u32::try_from(bound) else {
        return ((u128::from(random.next_u64()) * u128::from(bound)) >> 64) as u64;
    };
    loop {
        let product = u64::from(random.next_u32()) * u64::from(bound);
        if product as u32 >= bound.wrapping_neg() % bound {
            return product >> 32;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::hash::NameHash;

    fn run(number: u64) -> Traces {
        Traces { kept: vec![Trace { weight: 1, functions: vec![NameHash(number)] }], seen: 1 }
    }

    fn merge(inputs: impl IntoIterator<Item = Traces>) -> Traces {
        let mut reservoir = Reservoir::new(100, 10);
        inputs.into_iter().for_each(|traces| reservoir.add(traces));
        reservoir.traces
    }

    #[test]
    fn each_quarter_of_the_runs_gets_about_a_quarter_of_the_sample() {
        let shard = |runs: Range<u64>| merge(runs.map(run));
        let direct = shard(0..2000);
        let sharded = merge([0..150, 150..1500, 1500..1550, 1550..2000].map(shard));
        let growing = (0..2000).fold(Traces::default(), |sum, number| merge([sum, run(number)]));
        for Traces { kept, seen } in [direct, sharded, growing] {
            assert_eq!((kept.len(), seen), (100, 2000));
            let mut quarters = [0; 4];
            kept.iter().for_each(|trace| quarters[trace.functions[0].0 as usize / 500] += 1);
            // That is three standard deviations to each side.
            assert!(quarters.iter().all(|count| (12..=38).contains(count)), "{quarters:?}");
        }
    }

    #[test]
    fn an_absurd_number_of_runs_costs_no_more_draws() {
        let many = Traces { seen: u64::MAX, ..merge((0..100).map(run)) };
        assert_eq!(merge([many.clone(), many, run(0)]).kept.len(), 100);
    }
}
