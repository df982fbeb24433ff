//! Catching the signals that would end this process, and passing them on.

use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{io, mem, ptr};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int, siginfo_t};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// A handler cannot be uninstalled, so it stands in for the default action while nobody catches.
#[derive(Default)]
struct Handlers {
    installed: Vec<c_int>,
    catchers: usize,
    idle: Arc<AtomicBool>,
}

fn handlers() -> MutexGuard<'static, Handlers> {
    static HANDLERS: LazyLock<Mutex<Handlers>> = LazyLock::new(Mutex::default);
    HANDLERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Catcher {
    signals: SignalsInfo<WithRawSiginfo>,
    interrupts: usize,
}

impl Catcher {
    pub(super) fn new() -> io::Result<Self> {
        let mut handlers = handlers();
        handlers.idle.store(handlers.catchers == 0, Ordering::SeqCst);
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&it| is_fatal(it)) {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&handlers.idle))?;
            handlers.installed.push(signal);
        }
        let signals = SignalsInfo::new(handlers.installed.iter().chain(&[SIGCHLD]))?;
        handlers.catchers += 1;
        handlers.idle.store(false, Ordering::SeqCst);
        Ok(Self { signals, interrupts: 0 })
    }

    pub(super) fn wait_for(
        &mut self,
        child: &mut Child,
        poll: fn(&mut Child) -> io::Result<Option<ExitStatus>>,
    ) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = poll(child)? {
                return Ok(status);
            }
            for signal in self.signals.wait() {
                self.interrupts += usize::from(is_interrupt(&signal));
                // The child has not been reaped, so its id is still its own.
                if signal.si_signo != SIGCHLD && !is_from_keyboard(&signal) {
                    send(child.id(), signal.si_signo);
                }
            }
        }
    }

    pub(super) fn interrupts(&mut self) -> usize {
        self.interrupts += self.signals.pending().filter(is_interrupt).count();
        self.interrupts
    }
}

impl Drop for Catcher {
    fn drop(&mut self) {
        let mut handlers = handlers();
        handlers.catchers -= 1;
        handlers.idle.store(handlers.catchers == 0, Ordering::SeqCst);
    }
}

/// SIGQUIT is not one, since it only makes a JVM print its threads.
fn is_interrupt(signal: &siginfo_t) -> bool {
    matches!(signal.si_signo, SIGHUP | SIGINT | SIGTERM)
}

/// The terminal signals the child too, and many programs take a second Ctrl-C as "skip cleanup".
fn is_from_keyboard(signal: &siginfo_t) -> bool {
    // Linux marks what a process sent with a code of zero or less. Elsewhere, assume the usual.
    let from_process = cfg!(target_os = "linux") && signal.si_code <= 0;
    matches!(signal.si_signo, SIGINT | SIGQUIT) && !from_process
}

pub(super) fn send(process: u32, signal: c_int) {
    // Zero and negative ids would name whole groups.
    if let Ok(process @ 1..) = libc::pid_t::try_from(process) {
        // SAFETY: the call takes no pointers.
        unsafe { libc::kill(process, signal) };
    }
}

/// Under `nohup`, or in the background of a script, a signal is ignored and must stay so.
pub(crate) fn is_fatal(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid sigaction, and with no new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_DFL
    }
}
