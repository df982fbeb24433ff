//! Generic code, closures and trait objects, inlined on many levels.

use std::collections::BTreeMap;
use std::hint::black_box;

fn main() {
    let scores: [Box<dyn Fn(&str) -> usize>; 2] =
        [Box::new(|word| word.len()), Box::new(|word| word.bytes().map(usize::from).sum())];
    let mut totals: BTreeMap<String, usize> = BTreeMap::new();
    for number in 0..black_box(150usize) {
        let word = "the quick brown fox jumps over the lazy dog"[number * number % 37..].to_owned();
        let score = black_box(&scores)[number % 2](&word);
        *totals.entry(word).or_default() += score;
    }
    let mut all: Vec<_> = totals.into_iter().filter(|(_, total)| total % 3 != 0).collect();
    all.sort_by_key(|(_, total)| *total);
    println!("{:?}", all.last());
}
