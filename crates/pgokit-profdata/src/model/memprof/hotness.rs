//! Making contexts cold at random, to test what a compiler does with them.

use std::collections::VecDeque;

use super::MemProf;
use super::block::Field;

/// glibc's `rand`, from which llvm-profdata draws on Linux: each word is the sum of those 3 and
/// 31 places before it.
struct Rand(VecDeque<u32>);

impl Rand {
    fn new(seed: u32) -> Self {
        let next =
            |&word: &i32| Some((16_807 * i64::from(word)).rem_euclid(i32::MAX.into()) as i32);
        let words = std::iter::successors(Some(seed.max(1) as i32), next);
        let mut words: VecDeque<_> = words.take(31).map(|word| word as u32).collect();
        words.rotate_left(3);
        let mut rand = Self(words);
        for _ in 0..310 {
            rand.draw();
        }
        rand
    }

    fn draw(&mut self) -> u32 {
        let word = self.0[0].wrapping_add(self.0[28]);
        self.0.pop_front();
        self.0.push_back(word);
        word >> 1
    }
}

impl MemProf {
    /// Gives each allocation the extreme of lifetime and density for cold, or for not cold.
    pub(crate) fn randomize_hotness(&mut self, seed: u32) {
        let mut rand = Rand::new(seed);
        for allocation in self.records.values_mut().flat_map(|record| &mut record.allocations) {
            let lifetime = if rand.draw() % 2 == 1 { u64::MAX } else { 0 };
            allocation.block[Field::TotalLifetime] = lifetime;
            allocation.block[Field::TotalLifetimeAccessDensity] = !lifetime;
        }
        self.stored_summary = None;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn draws_what_glibc_does() {
        let mut rand = super::Rand::new(1);
        assert_eq!([(); 3].map(|()| rand.draw()), [1_804_289_383, 846_930_886, 1_681_692_777]);
    }
}
