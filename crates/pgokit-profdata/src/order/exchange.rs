//! Improves one cut by exchanging functions between its sides.

use rand_mt::Mt;

use super::graph::Function;

const MAX_ROUNDS: usize = 40;

/// Leaving some moves out keeps two sides from trading places for ever.
const SKIP_PROBABILITY: f32 = 0.1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Left,
    Right,
}

/// `n * log2(n + 1)` for each number of functions `n`.
pub(super) struct Entropy(Vec<f32>);

impl Entropy {
    pub(super) fn up_to(functions: usize) -> Self {
        // The logarithm is taken in double precision and the product in single.
        Self((0..=functions).map(|n| n as f32 * ((n + 1) as f64).log2() as f32).collect())
    }

    /// The cost of a window, which is lowest with all its functions on one side.
    fn cost(&self, left: usize, right: usize) -> f32 {
        -(self.0[left] + self.0[right])
    }

    /// What a window gains when one of its functions leaves the left side, and
    /// when one leaves the right.
    fn gains(&self, [left, right]: [usize; 2]) -> [f32; 2] {
        let now = self.cost(left, right);
        [
            left.checked_sub(1).map_or(0.0, |left| now - self.cost(left, right + 1)),
            right.checked_sub(1).map_or(0.0, |right| now - self.cost(left + 1, right)),
        ]
    }
}

/// A division of a group of functions into two sides.
pub(super) struct Cut<'a> {
    group: &'a [Function],
    entropy: &'a Entropy,
    sides: Vec<Side>,
    /// How many functions each window has on each side.
    tallies: Vec<[usize; 2]>,
}

impl<'a> Cut<'a> {
    /// Puts the first half of `group` on the left, with the odd function if any.
    pub(super) fn in_the_middle(
        group: &'a [Function],
        windows: usize,
        entropy: &'a Entropy,
    ) -> Self {
        let mut sides = vec![Side::Left; group.len().div_ceil(2)];
        sides.resize(group.len(), Side::Right);
        let mut tallies = vec![[0; 2]; windows];
        for (function, &side) in group.iter().zip(&sides) {
            function.windows.iter().for_each(|&window| tallies[window][side as usize] += 1);
        }
        Self { group, entropy, sides, tallies }
    }

    /// Runs rounds of exchanges, and returns the side each function ends on.
    pub(super) fn improve(mut self, seed: u32) -> Vec<Side> {
        let mut random = Mt::new(seed);
        for _ in 0..MAX_ROUNDS {
            if !self.round(&mut random) {
                break;
            }
        }
        self.sides
    }

    /// Exchanges the pairs that looked worthwhile when the round began, and
    /// returns whether anything moved.
    fn round(&mut self, random: &mut Mt) -> bool {
        let window_gains: Vec<_> = self.tallies.iter().map(|&t| self.entropy.gains(t)).collect();
        let candidate = |at: usize| {
            let side = self.sides[at] as usize;
            let windows = self.group[at].windows.iter();
            (windows.fold(0.0, |sum, &window| sum + window_gains[window][side]), at)
        };
        let mut candidates: Vec<(f32, usize)> = (0..self.group.len()).map(candidate).collect();
        let (left, right) = partition(&mut candidates, |&(_, at)| self.sides[at] == Side::Left);
        // Sums that start from +0 are never -0 or NaN, so this is the numeric order.
        left.sort_by(|a, b| b.0.total_cmp(&a.0));
        right.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut moved = false;
        for (a, b) in left.iter().zip(right.iter()).take_while(|(a, b)| a.0 + b.0 > 0.0) {
            for at in [a.1, b.1] {
                if unit_interval(random) > SKIP_PROBABILITY {
                    self.switch_side(at);
                    moved = true;
                }
            }
        }
        moved
    }

    fn switch_side(&mut self, at: usize) {
        let from = self.sides[at];
        let to = if from == Side::Left { Side::Right } else { Side::Left };
        self.sides[at] = to;
        for &window in &self.group[at].windows {
            self.tallies[window][from as usize] -= 1;
            self.tallies[window][to as usize] += 1;
        }
    }
}

/// One draw, scaled as libstdc++'s `uniform_real_distribution<float>` does.
fn unit_interval(random: &mut Mt) -> f32 {
    random.next_u32() as f32 / (1u64 << 32) as f32
}

/// Hoare's partition, which swaps misplaced items in pairs from the two ends.
/// It is not stable, and the order it leaves decides between equal gains, so it
/// has to be the scheme of `std::partition`.
fn partition<T>(items: &mut [T], in_front: impl Fn(&T) -> bool) -> (&mut [T], &mut [T]) {
    let boundary = items.iter().filter(|item| in_front(item)).count();
    let (front, back) = items.split_at_mut(boundary);
    let to_back = front.iter_mut().filter(|item| !in_front(item));
    let to_front = back.iter_mut().rev().filter(|item| in_front(item));
    to_back.zip(to_front).for_each(|(a, b)| std::mem::swap(a, b));
    (front, back)
}
