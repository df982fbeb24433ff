//! Parallel work whose results are used one at a time, in order.
//!
//! This is what keeps output independent of the thread count. There is no
//! thread set aside for using results: whichever worker completes the oldest
//! outstanding item uses it, and any that were waiting behind it.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// How many items each worker may be ahead of the oldest unused one. This bounds memory.
const LEAD_PER_THREAD: usize = 2;

/// More threads than this only wait for each other.
const MAX_THREADS: usize = 256;

/// That of the main thread, so that what can be done on one thread can be done on any.
const STACK_SIZE: usize = 8 << 20;

/// How many threads to use when `requested` are asked for; 0 asks for one on each core.
pub fn thread_count(requested: usize) -> usize {
    match requested {
        0 => thread::available_parallelism().map_or(1, usize::from),
        _ => requested,
    }
    .min(MAX_THREADS)
}

/// Locks a mutex. A panic elsewhere reaches the caller by itself, so poison is ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<T, C, E> {
    started: usize,
    consumed: usize,
    ready: BTreeMap<usize, T>,
    /// Absent while a worker is calling it.
    consume: Option<C>,
    stopped: bool,
    error: Option<E>,
}

/// Runs `produce` for each index in `0..count` on up to [`thread_count`] threads, and
/// `consume` on the results in index order, until it returns an error.
///
/// Each thread passes `produce` a scratch value of its own, such as a buffer.
pub fn for_each<S: Default, T: Send, E: Send>(
    count: usize,
    threads: usize,
    produce: impl Fn(&mut S, usize) -> T + Sync,
    consume: impl FnMut(usize, T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let threads = thread_count(threads).min(count.max(1));
    let queue = Mutex::new(Queue {
        started: 0,
        consumed: 0,
        ready: BTreeMap::new(),
        consume: Some(consume),
        stopped: false,
        error: None,
    });
    let progress = Condvar::new();

    let work = || {
        let _release_others = OnPanic(|| {
            lock(&queue).stopped = true;
            progress.notify_all();
        });
        let mut scratch = S::default();
        let mut state = lock(&queue);
        while !state.stopped && state.started < count {
            if state.started >= state.consumed + threads * LEAD_PER_THREAD {
                state = progress.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            let index = state.started;
            state.started += 1;
            drop(state);
            let item = produce(&mut scratch, index);
            state = lock(&queue);
            state.ready.insert(index, item);

            let Some(mut consume) = state.consume.take() else { continue };
            while let (next, false) = (state.consumed, state.stopped)
                && let Some(item) = state.ready.remove(&next)
            {
                drop(state);
                let result = consume(next, item);
                state = lock(&queue);
                state.consumed += 1;
                state.stopped |= result.is_err();
                state.error = result.err();
                progress.notify_all();
            }
            state.consume = Some(consume);
        }
    };

    thread::scope(|scope| {
        // Where the system refuses more threads, those that exist do the work.
        for _ in 1..threads {
            if thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).is_err() {
                break;
            }
        }
        work();
    });
    lock(&queue).error.take().map_or(Ok(()), Err)
}

/// Runs two jobs, at the same time if [`thread_count`] allows.
pub fn both<A: Send, B>(threads: usize, a: impl Fn() -> A + Sync, b: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let spawn = || thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, &a).ok();
        let other = (thread_count(threads) > 1).then(spawn).flatten();
        let second = b();
        let first = match other {
            Some(other) => other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => a(),
        };
        (first, second)
    })
}

struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn results_arrive_in_order_and_stop_at_an_error() {
        for threads in [1, 2, 7] {
            let mut seen = Vec::new();
            let result = for_each(
                100,
                threads,
                |(): &mut (), index| {
                    thread::sleep(Duration::from_micros(index as u64 * 37 % 200));
                    index * 2
                },
                |index, item| {
                    seen.push(item);
                    if index == 60 { Err("stop") } else { Ok(()) }
                },
            );
            assert_eq!(result, Err("stop"));
            assert_eq!(seen, (0..=60).map(|index| index * 2).collect::<Vec<_>>());
        }
    }
}
