//! The processes that outlive a command.
//!
//! A daemon leaves its session, closes its descriptors and may overwrite its environment. It cannot
//! escape a subreaper: Linux makes it this process's child once its own parent has gone. Other
//! systems have no such thing and no `/proc`, so there none are found.

use std::process::{Child, Command, ExitStatus};
use std::{fs, io};

use super::Supervisor;

/// Makes this process the parent of its descendants' orphans, for the rest of its life. It must then
/// wait for no child but through [`Orphans::run`].
pub(crate) struct Orphans {
    /// The children from before an `exec`, such as the `tee` of `2> >(tee log)`.
    inherited: Vec<u32>,
}

impl Orphans {
    pub(crate) fn adopt() -> Self {
        // SAFETY: the call takes no pointers. If it fails, the environment still shows most orphans.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
        }
        Self { inherited: process_ids().filter(|&id| is_our_child(id)).collect() }
    }

    /// Like [`Supervisor::run`], and reaps the orphans that end meanwhile, as `init` would.
    pub(crate) fn run(&self, supervisor: &mut Supervisor, command: &mut Command) -> io::Result<u8> {
        supervisor.run_with(command, |child| reap(Some(child)))
    }

    /// The orphans that still run, and any process that has a variable starting with `setting`: a
    /// service manager may have started it for the command, or an earlier pgokit may have been killed.
    pub(crate) fn running(&self, setting: &[u8]) -> Vec<u32> {
        // One that ends during the search stays as a zombie, so its own new child is not missed.
        let _ = reap(None);
        let has_setting = |id| {
            let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
            variables.split(|&byte| byte == 0).any(|variable| variable.starts_with(setting))
        };
        let others =
            process_ids().filter(|id| *id != std::process::id() && !self.inherited.contains(id));
        others.filter(|&id| is_our_child(id) || has_setting(id)).collect()
    }
}

fn process_ids() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn is_our_child(id: u32) -> bool {
    let status = fs::read(format!("/proc/{id}/status")).unwrap_or_default();
    let line = format!("\nPPid:\t{}\n", std::process::id());
    memchr::memmem::find(&status, line.as_bytes()).is_some()
}

/// Reaps the children that have ended, and gives the status of `wanted` if it is among them.
#[cfg(target_os = "linux")]
fn reap(wanted: Option<&mut Child>) -> io::Result<Option<ExitStatus>> {
    let mut status = 0;
    loop {
        // SAFETY: the call writes only `status`.
        match u32::try_from(unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) }) {
            Err(_) => return Err(io::Error::last_os_error()),
            Ok(0) => return Ok(None),
            Ok(id) if wanted.as_ref().is_some_and(|child| child.id() == id) => {
                return Ok(Some(std::os::unix::process::ExitStatusExt::from_raw(status)));
            }
            Ok(_) => {}
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn reap(wanted: Option<&mut Child>) -> io::Result<Option<ExitStatus>> {
    wanted.map_or(Ok(None), Child::try_wait)
}
