//! How long each step of a run took.

use std::time::{Duration, Instant};

/// A build, a training, a merge or the like.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// As the user was told of it, such as "building the PGO program".
    pub name: String,
    /// From its start to that of the next.
    pub time: Duration,
    /// What pgokit and the processes that it waited for spent in their own code.
    pub user: Duration,
    /// What they spent in the kernel.
    pub system: Duration,
    /// The size of the program that it made.
    pub bytes: Option<u64>,
    /// Whether it ran a command of the user's on a program.
    pub runs_program: bool,
}

/// A step lasts until the next one starts.
#[derive(Default)]
pub(super) struct Timeline {
    done: Vec<Step>,
    current: Option<(Step, Reading)>,
}

impl Timeline {
    pub(super) fn start(&mut self, name: String) {
        self.finish();
        self.current = Some((Step { name, ..Step::default() }, Reading::now()));
    }

    pub(super) fn current(&mut self) -> Option<&mut Step> {
        self.current.as_mut().map(|(step, _)| step)
    }

    /// Ends the current step, and returns all.
    pub(super) fn finish(&mut self) -> &[Step] {
        if let Some((step, start)) = self.current.take() {
            let end = Reading::now();
            self.done.push(Step {
                time: end.time - start.time,
                user: end.user.saturating_sub(start.user),
                system: end.system.saturating_sub(start.system),
                ..step
            });
        }
        &self.done
    }
}

struct Reading {
    time: Instant,
    user: Duration,
    system: Duration,
}

impl Reading {
    fn now() -> Self {
        let (user, system) = processor_time();
        Self { time: Instant::now(), user, system }
    }
}

#[cfg(unix)]
fn processor_time() -> (Duration, Duration) {
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    let [own, children] = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(|whose| {
        // SAFETY: the struct holds only integers, and the call writes only to it.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(whose, &mut usage);
            usage
        };
        (duration(usage.ru_utime), duration(usage.ru_stime))
    });
    (own.0 + children.0, own.1 + children.1)
}

#[cfg(not(unix))]
fn processor_time() -> (Duration, Duration) {
    Default::default()
}
