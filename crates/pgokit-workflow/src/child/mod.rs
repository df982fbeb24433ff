//! Running a user's program to its end, whatever signals arrive meanwhile.
//!
//! A profile is written as a program exits, and a server exits only when it is told to. So the
//! signal that stops it must reach the program, and must not end the process that reads the profile.

mod orphans;
#[cfg(unix)]
mod signals;

use std::io;
use std::process::{Child, Command, ExitStatus};

pub(crate) use self::orphans::Orphans;
#[cfg(unix)]
pub(crate) use self::signals::is_fatal;

/// While one of these lives, SIGINT, SIGTERM, SIGHUP and SIGQUIT do not end this process.
///
/// A signal that was ignored, or that had a handler of its own, is left as it was.
pub struct Supervisor {
    #[cfg(unix)]
    signals: signals::Catcher,
}

impl Supervisor {
    /// Starts to catch signals.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            signals: signals::Catcher::new()?,
        })
    }

    /// Runs a program, passes signals on to it, and returns its status as a shell would.
    pub fn run(&mut self, command: &mut Command) -> io::Result<u8> {
        self.run_with(command, Child::try_wait)
    }

    /// Like [`Self::run`], where `poll` says whether the program has ended, whenever a child has.
    fn run_with(
        &mut self,
        command: &mut Command,
        poll: fn(&mut Child) -> io::Result<Option<ExitStatus>>,
    ) -> io::Result<u8> {
        let mut child = command.spawn()?;
        #[cfg(unix)]
        let status = self.signals.wait_for(&mut child, poll);
        #[cfg(not(unix))]
        let status = poll(&mut child).and_then(|_| child.wait());
        status.map(exit_code)
    }

    /// How often this process has been asked to stop, during programs or between them.
    pub fn interrupts(&mut self) -> usize {
        #[cfg(unix)]
        return self.signals.interrupts();
        #[cfg(not(unix))]
        0
    }
}

/// A status as a shell reports it: 128 + N for death by signal N.
pub(crate) fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

/// Asks a process to exit. One that has gone already needs nothing.
pub(crate) fn terminate(process: u32) {
    #[cfg(unix)]
    signals::send(process, libc::SIGTERM);
    #[cfg(not(unix))]
    let _ = process;
}
