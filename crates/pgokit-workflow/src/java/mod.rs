//! Running a Java program so that HotSpot dumps its method profiles at exit.
//!
//! The dump goes to a log file, which leaves the program its own standard streams.

mod error;
mod launch;
mod log;
mod options;
mod stragglers;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

pub use self::error::{Error, Warning};
use self::launch::Launch;
use self::log::Log;
use crate::process::Supervisor;

/// What a run left behind.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recording {
    /// The command's status, as a shell would report it.
    pub status: u8,
    /// The XML log of each JVM that dumped its profiles, in order of process id. Never empty.
    pub dumps: Vec<Vec<u8>>,
    /// The `TypeProfileWidth` that every one of those JVMs was given, if there is one.
    pub width: Option<u32>,
    /// What the JVMs would have printed themselves, such as thread dumps, for the caller to show.
    pub vm_output: String,
    /// What the recording lacks.
    pub warnings: Vec<Warning>,
}

/// Runs `command` to its end, and collects the profiles of its JVMs.
///
/// Only `width` changes how a JVM profiles and compiles. A signal that would end this process goes
/// to the command instead, so that a server can be stopped and still be recorded.
pub fn record(command: &[OsString], width: Option<u32>) -> Result<Recording, Error> {
    let launch = Launch::of(command)?;
    options::check(&launch.user_options(), width)?;

    // Made first and so dropped last: no signal can leave the folder behind.
    let mut supervisor = Supervisor::new().map_err(Error::Signals)?;
    let folder = tempfile::Builder::new().prefix("pgokit-java-").tempdir();
    let folder = folder.map_err(Error::Scratch)?;
    let mut command = launch.command(&options::for_recording(folder.path(), width))?;
    let status = supervisor
        .run(&mut command)
        .map_err(|cause| Error::Run { program: command.get_program().into(), cause })?;

    let logs = logs_in(folder.path())?;
    stragglers::stop_if_interrupted(&logs, &mut supervisor);
    collect(&logs, status, width)
}

/// The log of one JVM, which may not be complete.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LogFile {
    process: u32,
    path: PathBuf,
}

fn logs_in(folder: &Path) -> Result<Vec<LogFile>, Error> {
    let mut logs = Vec::new();
    // The path is compared with the ones that the kernel reports.
    for entry in folder.canonicalize().and_then(fs::read_dir).map_err(Error::Scratch)? {
        let path = entry.map_err(Error::Scratch)?.path();
        logs.extend(options::process_of(&path).map(|process| LogFile { process, path }));
    }
    logs.sort();
    Ok(logs)
}

fn collect(files: &[LogFile], status: u8, asked: Option<u32>) -> Result<Recording, Error> {
    let (mut dumps, mut widths, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    let mut vm_output = String::new();
    for file in files {
        let (process, is_running) = (file.process, stragglers::is_running(file));
        let bytes = fs::read(&file.path).map_err(Error::Scratch)?;
        let log = Log::new(&bytes);
        vm_output += &log.hidden_output();
        if log.has_dump() {
            let used = options::width(log.options().split_whitespace());
            if let Some((asked, used)) = asked.zip(used).filter(|(asked, used)| asked != used) {
                warnings.push(Warning::WidthOverridden { process, asked, used });
            }
            widths.push(used);
            dumps.push(bytes);
        } else if is_running {
            warnings.push(Warning::StillRunning { process });
        } else if !log.is_closed() {
            warnings.push(Warning::Killed { process });
        }
    }

    let Some(&first) = widths.first() else {
        return Err(match warnings.first() {
            _ if files.is_empty() => Error::NoJvm { status },
            Some(&Warning::StillRunning { process }) => Error::StillRunning { process },
            Some(_) => Error::Killed { status, vm_output },
            None if status != 0 => Error::Failed { status, vm_output },
            None => Error::NothingProfiled { vm_output },
        });
    };
    let width = first.filter(|_| widths.iter().all(|&width| width == first));
    Ok(Recording { status, dumps, width, vm_output, warnings })
}
