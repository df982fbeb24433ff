//! Running a user's program to its end, whatever signals arrive meanwhile.
//!
//! A profile is written as a program exits, and a server exits only when it is told to. So the
//! signal that stops it must reach the program, and must not end the process that reads the profile.

use std::io;
use std::process::{Child, Command, ExitStatus};

#[cfg(unix)]
use super::signals;
use super::{exit_code, log_end, spawn};

/// While one of these lives, SIGINT, SIGTERM, SIGHUP and SIGQUIT do not end this process.
///
/// A signal that was ignored, or that had a handler of its own, is left as it was.
pub(crate) struct Supervisor {
    #[cfg(unix)]
    signals: signals::Catcher,
}

impl Supervisor {
    /// Starts to catch signals.
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            signals: signals::Catcher::new()?,
        })
    }

    /// Runs a program, passes signals on to it, and returns its status as a shell would.
    pub(crate) fn run(&mut self, command: &mut Command) -> io::Result<u8> {
        self.run_with(command, Child::try_wait)
    }

    /// Like [`Self::run`], where `poll` says whether the program has ended, whenever a child has.
    pub(super) fn run_with(
        &mut self,
        command: &mut Command,
        poll: fn(&mut Child) -> io::Result<Option<ExitStatus>>,
    ) -> io::Result<u8> {
        let mut running = spawn(command)?;
        #[cfg(unix)]
        let status = self.signals.wait_for(&mut running.child, poll);
        #[cfg(not(unix))]
        let status = poll(&mut running.child).and_then(|_| running.child.wait());
        status.inspect(|&status| log_end(&running.program, running.start, status)).map(exit_code)
    }

    /// How often this process has been asked to stop, during programs or between them.
    pub(crate) fn interrupts(&mut self) -> usize {
        #[cfg(unix)]
        return self.signals.interrupts();
        #[cfg(not(unix))]
        0
    }
}

/// Asks a process to exit. One that has gone already needs nothing.
pub(crate) fn terminate(process: u32) {
    #[cfg(unix)]
    signals::send(process, libc::SIGTERM);
    #[cfg(not(unix))]
    let _ = process;
}
