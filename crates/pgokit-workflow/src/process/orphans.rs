//! The processes that outlive a command.
//!
//! A daemon leaves its session, closes its descriptors and may overwrite its environment. It cannot
//! escape a subreaper: Linux makes it this process's child once its own parent has gone. Other
//! systems have no such thing and no `/proc`, so there none are found.

use std::io;
use std::process::{Child, Command, ExitStatus};

use super::Supervisor;
use super::processes::{self, Process};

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
        Self { inherited: ids(is_our_child) }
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
        ids(|it| {
            it.id != std::process::id()
                && !self.inherited.contains(&it.id)
                && (is_our_child(it) || it.has_variable(|variable| variable.starts_with(setting)))
        })
    }
}

fn ids(is_wanted: impl Fn(&Process) -> bool) -> Vec<u32> {
    processes::find(is_wanted).into_iter().map(|process| process.id).collect()
}

fn is_our_child(process: &Process) -> bool {
    process.parent() == Some(std::process::id())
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
