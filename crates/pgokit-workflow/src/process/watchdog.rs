//! Ends processes that run past a deadline.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::processes::{self, Process};
use super::terminate;

/// How long a process has to end when told to, before it is killed.
const GRACE: Duration = Duration::from_secs(2);

/// Calls `work`. If that lasts until `deadline`, the processes that `is_watched` names are ended,
/// and the second result is true.
pub(crate) fn until<T>(
    deadline: Instant,
    is_watched: &(dyn Fn(&Process) -> bool + Sync),
    work: impl FnOnce() -> T,
) -> (T, bool) {
    let (working, ended) = mpsc::channel::<()>();
    let watch = move || {
        let outlasts = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if !outlasts(deadline.saturating_duration_since(Instant::now())) {
            return false;
        }
        let told = processes::find(is_watched);
        told.iter().for_each(|process| terminate(process.id));
        let start = Instant::now();
        while let left @ [_, ..] = &processes::find(is_watched)[..] {
            if start.elapsed() > 2 * GRACE {
                break;
            } else if start.elapsed() > GRACE {
                left.iter().for_each(|process| kill(process.id));
            }
            thread::sleep(Duration::from_millis(20));
        }
        !told.is_empty()
    };
    thread::scope(|scope| {
        let watchdog = scope.spawn(watch);
        let result = work();
        drop(working);
        (result, watchdog.join().unwrap_or(false))
    })
}

fn kill(process: u32) {
    #[cfg(unix)]
    super::signals::send(process, libc::SIGKILL);
    #[cfg(not(unix))]
    let _ = process;
}
