#[inline(never)]
pub fn collatz(mut value: u64) -> u64 {
    let mut steps = 0;
    while value != 1 {
        value = if value % 2 == 1 { 3 * value + 1 } else { value / 2 };
        steps += 1;
    }
    steps
}
