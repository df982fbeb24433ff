#[inline(never)]
pub fn total() -> u64 {
    common::total()
}
