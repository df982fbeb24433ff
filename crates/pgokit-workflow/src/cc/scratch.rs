//! A folder for intermediate files, which goes away even when the build is interrupted.

use std::io;
use std::path::Path;

use tempfile::TempDir;

pub(super) struct Scratch {
    // Fields are dropped in order, so the watch lasts as long as the folder.
    folder: TempDir,
    #[cfg(unix)]
    _watch: signals::Watch,
}

impl Scratch {
    pub(super) fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("pgokit-cc-").tempdir()?;
        Ok(Self {
            #[cfg(unix)]
            _watch: signals::Watch::new(folder.path().to_owned())?,
            folder,
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[cfg(unix)]
mod signals {
    use std::path::PathBuf;
    use std::thread::{self, JoinHandle};
    use std::{fs, io};

    use libc::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::{Handle, Signals};

    use crate::process::is_fatal;

    /// A thread that removes a folder on a signal, and then lets that signal end the process.
    pub(super) struct Watch {
        handle: Handle,
        thread: Option<JoinHandle<()>>,
    }

    impl Watch {
        pub(super) fn new(folder: PathBuf) -> io::Result<Self> {
            let fatal = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| is_fatal(signal));
            let mut signals = Signals::new(fatal)?;
            let handle = signals.handle();
            let thread = thread::Builder::new().spawn(move || {
                let signal = signals.forever().next();
                if let Some(signal) = signal.or_else(|| signals.pending().next()) {
                    // The process is ending, and can do nothing about a failure of either.
                    let _ = fs::remove_dir_all(folder);
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            })?;
            Ok(Self { handle, thread: Some(thread) })
        }
    }

    impl Drop for Watch {
        /// Waits, so that an interrupt which also killed clang is not taken for a compile error.
        fn drop(&mut self) {
            self.handle.close();
            let _ = self.thread.take().map(JoinHandle::join);
        }
    }
}
