//! Demangling on another thread, so that the caller can stop waiting for it.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use pgokit_base::ordered::lock;

/// A real name takes less than a millisecond.
const DEADLINE: Duration = Duration::from_secs(1);

/// A thread cannot be stopped, so each name that misses the deadline keeps one busy. After this
/// many, no more names are tried.
const MAX_ABANDONED: usize = 2;

static ABANDONED: Mutex<Vec<String>> = Mutex::new(Vec::new());

type Demangler = fn(&str) -> Option<String>;

/// The two ends of a thread that lives as long as they do.
type Worker = (Sender<(String, Demangler)>, Receiver<Option<String>>);

thread_local! {
    static WORKER: Cell<Option<Worker>> = const { Cell::new(None) };
}

/// What `demangler` makes of `symbol`, or `None` if it takes too long.
pub(super) fn run(symbol: &str, demangler: Demangler) -> Option<String> {
    let abandoned = lock(&ABANDONED);
    if abandoned.len() >= MAX_ABANDONED || abandoned.iter().any(|name| name == symbol) {
        return None;
    }
    drop(abandoned);

    let (requests, replies) = WORKER.take().or_else(start)?;
    requests.send((symbol.to_owned(), demangler)).ok()?;
    let Ok(text) = replies.recv_timeout(DEADLINE) else {
        lock(&ABANDONED).push(symbol.to_owned());
        return None;
    };
    WORKER.set(Some((requests, replies)));
    text
}

fn start() -> Option<Worker> {
    let (requests, queue) = mpsc::channel::<(String, Demangler)>();
    let (results, replies) = mpsc::channel();
    let work = move || queue.iter().try_for_each(|(name, work)| results.send(work(&name)));
    thread::Builder::new().spawn(work).ok()?;
    Some((requests, replies))
}
