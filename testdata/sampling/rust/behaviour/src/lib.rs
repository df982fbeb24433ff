pub mod foreign;
pub mod futures;
pub mod machine;
pub mod threads;
pub mod unwinding;

/// Enough for every loop to switch many times between its counted and uncounted copies.
const ROUNDS: u64 = 2_000_000;

#[inline(never)]
fn step(n: u64) -> u64 {
    match n % 7 {
        0 => n / 7,
        1 | 2 => n.rotate_left(9),
        _ => n.wrapping_mul(31) % (n | 1),
    }
}

fn sum(mut each: impl FnMut(u64) -> u64) -> u64 {
    (0..std::hint::black_box(ROUNDS)).fold(0, |total: u64, n| total.rotate_left(1) ^ each(n))
}

/// Does its work, says so, and waits to be killed.
pub fn serve() -> u64 {
    println!("{}", sum(step));
    loop {
        std::thread::park();
    }
}
