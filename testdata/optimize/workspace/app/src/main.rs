#![allow(unexpected_cfgs)]

fn main() {
    let rounds: u64 = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1);
    let sum: u64 = (1..=rounds).map(engine::collatz).sum();
    println!("{sum} loud={} flagged={}", cfg!(feature = "loud"), cfg!(flagged));
}
