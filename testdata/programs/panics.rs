//! A match that becomes a jump table, trait objects, and panics that unwind through drops.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::panic;
use std::sync::atomic::{AtomicU32, Ordering};

static DROPS: AtomicU32 = AtomicU32::new(0);

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Ordering::Relaxed);
    }
}

#[inline(never)]
fn scramble(value: u32) -> u32 {
    black_box(value).wrapping_mul(2_654_435_761) >> 7
}

#[inline(never)]
fn step(kind: u32, value: u32) -> u32 {
    let _guard = Guard;
    match kind {
        0 => scramble(value) + 1,
        1 => value.to_string().len() as u32,
        2 => panic!("kind {} of {}", kind, value),
        3 => scramble(value + 3) ^ value,
        4 => scramble(scramble(value)),
        5 => black_box([1, 2, 3, 4, 5, 6])[value as usize],
        6 => value / (scramble(value) | 1),
        _ => value,
    }
}

fn main() {
    // The default hook reads the environment, and may print a backtrace.
    panic::set_hook(Box::new(|_| {}));
    let mut results = BTreeMap::new();
    let mut caught = 0;
    for value in 0..24 {
        match panic::catch_unwind(|| step(black_box(value % 8), value)) {
            Ok(result) => *results.entry(result % 7).or_insert(0) += 1,
            Err(_) => caught += 1,
        }
    }
    let steps: [Box<dyn Fn(u32) -> u32>; 2] = [Box::new(scramble), Box::new(move |v| v + caught)];
    let total = black_box(steps).iter().fold(1, |value, step| step(value));
    println!("{results:?} {caught} {total} {}", DROPS.load(Ordering::Relaxed));
}
