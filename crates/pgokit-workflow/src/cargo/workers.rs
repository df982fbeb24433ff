//! Runs conversions side by side, within Cargo's limit on jobs.

use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use super::Error;

/// LLVM recurses deeply on large functions, far beyond a thread's default stack.
const STACK_SIZE: usize = 64 << 20;

pub(super) struct Workers {
    jobserver: Option<jobserver::Client>,
}

impl Workers {
    /// Adopts the jobserver that Cargo passed down. Without one, work is done in turn.
    pub(super) fn inherit() -> Self {
        // SAFETY: this process has opened no file yet, so the descriptors that the environment
        // names are either inherited or closed, and the call checks that they are pipes.
        Self { jobserver: unsafe { jobserver::Client::from_env_ext(true) }.client.ok() }
    }

    /// The result of `work` on each item, in order. Work stops at the first error.
    pub(super) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let queue = Mutex::new(items.iter().enumerate());
        let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let (finished, results) = mpsc::channel();
        let drain = || loop {
            let Some((index, item)) = queue().next() else { break };
            let result = work(item);
            if result.is_err() {
                queue().by_ref().for_each(drop);
            }
            let _ = finished.send((index, result));
        };

        thread::scope(|scope| {
            let worker = || thread::Builder::new().stack_size(STACK_SIZE);
            let (granted, tokens) = mpsc::channel();
            let helper = self.jobserver.clone().and_then(|jobserver| {
                jobserver.into_helper_thread(move |token| drop(granted.send(token))).ok()
            });
            helper.iter().for_each(|helper| (1..items.len()).for_each(|_| helper.request_token()));
            // This thread runs on the token that Cargo gave to rustc. Its end closes `tokens`.
            let first = worker().spawn_scoped(scope, move || {
                drain();
                drop(helper);
            });
            if first.is_err() {
                drain();
            }
            for token in tokens.into_iter().flatten() {
                // If no thread can be had, the others do its share.
                let _ = worker().spawn_scoped(scope, move || {
                    drain();
                    drop(token);
                });
            }
        });

        let mut results: Vec<_> = results.try_iter().collect();
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn one_spare_token_gives_two_threads_and_is_returned() {
        let jobserver = jobserver::Client::new(1).unwrap();
        let workers = Workers { jobserver: Some(jobserver.clone()) };
        let (running, pair) = (AtomicUsize::new(0), Barrier::new(2));
        let results = workers.map(&[1, 2, 3, 4, 5, 6], |item| {
            let others = running.fetch_add(1, Ordering::SeqCst);
            pair.wait();
            running.fetch_sub(1, Ordering::SeqCst);
            Ok((*item, others < 2))
        });
        assert_eq!(results.unwrap(), [1, 2, 3, 4, 5, 6].map(|item| (item, true)));
        assert_eq!(jobserver.available().unwrap(), 1);
    }

    #[test]
    fn work_stops_at_an_error() {
        let calls = AtomicUsize::new(0);
        let result = Workers { jobserver: None }.map(&[(); 3], |()| {
            calls.fetch_add(1, Ordering::SeqCst);
            Err::<(), _>(Error::NoCommand)
        });
        assert!(result.is_err());
        assert_eq!(calls.into_inner(), 1);
    }
}
