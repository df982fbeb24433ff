use std::future::{poll_fn, Future};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::{step, ROUNDS};

async fn pause_sometimes(n: u64) -> u64 {
    let mut ready = n % 3 != 0;
    poll_fn(|_| if std::mem::replace(&mut ready, true) { Poll::Ready(()) } else { Poll::Pending })
        .await;
    step(n)
}

async fn task() -> u64 {
    let mut total = 0u64;
    for n in 0..ROUNDS {
        total = total.rotate_left(1) ^ pause_sometimes(n).await;
    }
    total
}

pub fn drive() -> u64 {
    let mut task = pin!(task());
    let mut polls = 0;
    loop {
        polls += 1;
        if let Poll::Ready(total) = task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return total ^ polls;
        }
    }
}
