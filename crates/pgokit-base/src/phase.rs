//! Timing the phases of a command, for the debug log.

use std::fmt::Display;
use std::time::Instant;

/// Logs how long it has lived, when it is dropped.
#[must_use]
pub struct Phase(Option<(String, Instant)>);

impl Phase {
    /// `name` says what is being done, such as "merging".
    pub fn start(name: impl Display) -> Self {
        Self(log::log_enabled!(log::Level::Debug).then(|| (name.to_string(), Instant::now())))
    }

    /// Times one call.
    pub fn time<T>(name: impl Display, work: impl FnOnce() -> T) -> T {
        let _phase = Self::start(name);
        work()
    }
}

impl Drop for Phase {
    fn drop(&mut self) {
        if let Some((name, start)) = &self.0 {
            log::debug!("{name} took {:.3} s", start.elapsed().as_secs_f64());
        }
    }
}
