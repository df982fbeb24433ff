//! Why a run gave no profile, or less than all of it.

use std::io;
use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;

const FOREGROUND: &str = "run it in the foreground (for Gradle, with --no-daemon)";

/// Why there is no recording.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("there is no command to run")]
    NoCommand,

    #[error("HotSpot cannot record {0} types at a site")]
    Width(u32),

    #[error("a width of {asked} contradicts the JVM option -XX:TypeProfileWidth={given}")]
    WidthConflict { asked: u32, given: u32 },

    #[error("the JVM option {0} conflicts with the log that pgokit records to")]
    Conflict(String),

    #[error("cannot use a temporary folder for the JVM's log: {0}")]
    Scratch(io::Error),

    #[error("the temporary folder's path has both kinds of quote")]
    Unquotable,

    #[error("cannot catch signals: {0}")]
    Signals(io::Error),

    #[error("cannot run {}: {cause}", program.display())]
    Run { program: PathBuf, cause: io::Error },

    #[error("the command ended with status {status}, and no JVM opened pgokit's log")]
    NoJvm { status: u8 },

    #[error("the JVM ended with status {status} and no profile{}", quoted(vm_output))]
    Failed { status: u8, vm_output: String },

    #[error(
        "the JVM was killed or crashed (status {status}) before it wrote its profile{}",
        quoted(vm_output)
    )]
    Killed { status: u8, vm_output: String },

    #[error(
        "the command ended, but its JVM (process {process}) still runs, and writes a profile only \
         at exit"
    )]
    StillRunning { process: u32 },

    #[error("the JVM profiled no method{}", quoted(vm_output))]
    NothingProfiled { vm_output: String },
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoCommand => "give one, such as `java -jar app.jar`",
            Self::Width(_) => "choose a width from 1 to 8",
            Self::WidthConflict { .. } => "remove one of them",
            Self::Conflict(_) => {
                "remove it, or run the JVM yourself with -XX:+UnlockDiagnosticVMOptions \
                 -XX:+PrintMethodData and give its output to `pgokit types save`"
            }
            Self::Scratch(_) => "set TMPDIR to a writable folder",
            Self::Unquotable => "set TMPDIR to another folder",
            Self::Signals(_) => "check the limit on open files",
            Self::Run { .. } => "check its path, or add its folder to PATH",
            Self::NoJvm { .. } => {
                "fix any error above, and check that it starts a HotSpot JVM, keeps \
                 JAVA_TOOL_OPTIONS and sets no -XX:LogFile"
            }
            Self::Failed { .. } => "check that the command works without pgokit",
            Self::Killed { .. } => "let it exit, or stop it with Ctrl-C or SIGTERM, without -Xrs",
            Self::StillRunning { .. } => return Some(format!("stop it, and {FOREGROUND}")),
            Self::NothingProfiled { .. } => {
                "run a longer workload, without -Xint or -XX:TieredStopAtLevel below 3"
            }
        };
        Some(hint.into())
    }
}

/// How one JVM of a recording differs from what was asked for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("left out the JVM with process id {process}, which was killed or crashed")]
    Killed { process: u32 },

    #[error("left out the JVM with process id {process}, which still runs")]
    StillRunning { process: u32 },

    #[error(
        "the JVM with process id {process} used its own -XX:TypeProfileWidth={used}, and not a \
         width of {asked}"
    )]
    WidthOverridden { process: u32, asked: u32, used: u32 },
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Killed { .. } => "let it exit, or stop it with SIGTERM",
            Self::StillRunning { .. } => FOREGROUND,
            Self::WidthOverridden { .. } => "remove that option",
        };
        Some(hint.into())
    }
}

/// The JVM's own account of a failure went to the log, so this is the user's only sight of it.
fn quoted(vm_output: &str) -> String {
    match vm_output.trim() {
        "" => String::new(),
        output => format!("\nThe JVM said:\n{output}"),
    }
}
