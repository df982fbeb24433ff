//! Generics, closures, macros, matches and a panic that is caught.
use std::hint::black_box;

macro_rules! twice {
    ($value:expr) => {{
        black_box($value);
        black_box($value);
    }};
}

#[inline(never)]
fn count_above<T: PartialOrd + Copy>(values: &[T], limit: T) -> u32 {
    let mut count = 0;
    for &value in values { // runs 9 times
        if value > limit {
            count = black_box(count + 1);
        }
    }
    count
}

fn note(value: u32) {
    black_box(value);
}

#[inline(never)]
fn classify(value: u32) -> Option<u32> {
    match value % 5 {
        0 => note(value),
        1 | 2 => {
            twice!(value);
            note(value + 1);
        }
        _ => return None,
    }
    Some(black_box(value).checked_sub(50)? * 2)
}

#[inline(never)]
fn check(value: u32) {
    if value == 3 {
        std::panic::resume_unwind(Box::new(()));
    }
    black_box(value);
}

#[inline(never)]
fn work() {
    let mut value = 0;
    while value < black_box(100) {
        black_box(classify(value));
        value += 1;
    }
    (0..black_box(7)).for_each(|value| {
        note(value);
    });
    black_box(count_above(black_box(&[1, 5, 9]), 4));
    black_box(count_above(black_box(&[1.0, 2.0, 3.0, 4.0]), 3.5));
}

fn main() {
    work();
    for value in 0..5 { // runs 6 times
        black_box(std::panic::catch_unwind(|| check(value)).is_ok());
    }
}
