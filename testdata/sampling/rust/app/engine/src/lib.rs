mod steps {
    #[inline(never)]
    pub fn collatz(n: u64) -> u64 {
        if n % 2 == 0 { n / 2 } else { 3 * n + 1 }
    }

    #[inline(never)]
    pub fn scramble(n: u64) -> u64 {
        if n % 5 == 0 { n.rotate_left(7) % 1_000_003 } else { n ^ 0x55 }
    }
}

/// Runs once for each call, so its count in a profile is exact.
///
/// ```
/// assert_eq!(engine::landmark(3), 10);
/// ```
#[inline(never)]
pub fn landmark(n: u64) -> u64 {
    steps::collatz(n)
}

#[inline(never)]
pub fn churn(rounds: u64) -> u64 {
    let steps: [fn(u64) -> u64; 2] = std::hint::black_box([steps::collatz, steps::scramble]);
    let mut total = landmark(rounds);
    for round in 0..rounds {
        total = total.wrapping_add(steps[usize::from(round % 3 == 0)](round));
    }
    total
}

#[test]
fn from_a_unit_test() {
    assert_eq!(landmark(4), 2);
}
