#[inline(never)]
fn hot(n: u64) -> u64 {
    if n % 3 == 0 {
        std::hint::black_box(2)
    } else {
        1
    }
}

/// Returns 4,000,000.
#[inline(never)]
pub fn total() -> u64 {
    (0..3_000_000).map(hot).sum()
}
