//! JVMs that outlive the command that started them.
//!
//! A script without `exec` dies of a signal at once, while its JVM has not heard of it, or has yet
//! to write the dump.

use std::time::Duration;
use std::{fs, thread};

use super::LogFile;
use crate::process::{self, Supervisor};

/// Whether the JVM still has its log open. A live process id alone might be a stranger's by now.
/// Without `/proc` the answer is no.
pub(super) fn is_running(log: &LogFile) -> bool {
    let Ok(files) = fs::read_dir(format!("/proc/{}/fd", log.process)) else { return false };
    files.flatten().any(|file| fs::read_link(file.path()).is_ok_and(|target| target == log.path))
}

/// After an interrupt, stops the JVMs and waits for them, or for another interrupt.
pub(super) fn stop_if_interrupted(logs: &[LogFile], supervisor: &mut Supervisor) {
    let interrupts = supervisor.interrupts();
    if interrupts == 0 {
        return;
    }
    // A JVM that is shutting down already takes no notice of this.
    logs.iter().filter(|log| is_running(log)).for_each(|log| process::terminate(log.process));
    while logs.iter().any(is_running) && supervisor.interrupts() == interrupts {
        thread::sleep(Duration::from_millis(20));
    }
}
