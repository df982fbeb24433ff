use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use crate::{step, sum};

pub fn threads() -> u64 {
    let workers: Vec<_> = (0..4).map(|id| thread::spawn(move || sum(|n| step(n + id)))).collect();
    workers.into_iter().fold(0, |total, worker| total ^ worker.join().unwrap())
}

static FLUSHED: AtomicU64 = AtomicU64::new(0);

/// Runs instrumented code while its thread's storage is being torn down.
struct Tally(Cell<u64>);

impl Drop for Tally {
    fn drop(&mut self) {
        FLUSHED.fetch_add(self.0.get() ^ sum(step), Ordering::Relaxed);
    }
}

thread_local!(static TALLY: Tally = const { Tally(Cell::new(0)) });

pub fn thread_local() -> u64 {
    let work = || sum(|n| TALLY.with(|tally| tally.0.replace(tally.0.get() ^ step(n))));
    let workers = [thread::spawn(work), thread::spawn(work)];
    let totals = workers.map(|worker| worker.join().unwrap());
    assert_eq!(totals[0], totals[1]);
    totals[0] ^ FLUSHED.load(Ordering::Relaxed)
}
