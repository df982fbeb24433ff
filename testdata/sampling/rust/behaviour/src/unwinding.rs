use std::backtrace::Backtrace;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::{step, sum, ROUNDS};

struct Guard<'a>(&'a Cell<u64>);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

#[inline(never)]
fn risky(n: u64) -> u64 {
    if n % 101 == 0 {
        panic::panic_any(n);
    }
    step(n)
}

pub fn panics() -> u64 {
    panic::set_hook(Box::new(|_| {}));
    let drops = Cell::new(0);
    let indirect: fn(u64) -> u64 = std::hint::black_box(risky);
    let total = sum(|n| {
        let attempt = AssertUnwindSafe(|| {
            let _guard = Guard(&drops);
            indirect(n)
        });
        panic::catch_unwind(attempt).unwrap_or_else(|payload| *payload.downcast().unwrap())
    });
    assert_eq!(drops.get(), ROUNDS);
    total
}

#[inline(never)]
fn traced(n: u64) -> u64 {
    // The first round runs in a counted copy, and the last most likely in an uncounted one.
    if n == 0 || n == ROUNDS - 1 {
        let (trace, line) = (Backtrace::force_capture().to_string(), line!());
        assert!(trace.contains("traced"), "{trace}");
        assert!(trace.contains(&format!("src/unwinding.rs:{line}:")), "{trace}");
        assert!(trace.contains("src/main.rs:"), "{trace}");
    }
    step(n)
}

pub fn backtrace() -> u64 {
    sum(traced)
}
