//! Why a run gave no profile, or less than all of it.

use std::io;
use std::path::PathBuf;

/// Why there is no recording.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("there is no command to run; give one, such as `java -jar app.jar`")]
    NoCommand,

    #[error("HotSpot cannot record {0} types at a site; choose a width from 1 to 8")]
    Width(u32),

    #[error(
        "--width {asked} contradicts the JVM option -XX:TypeProfileWidth={given}; remove one of them"
    )]
    WidthConflict { asked: u32, given: u32 },

    #[error(
        "the JVM option {0} conflicts with the log that pgokit records to; remove it, or run the \
         JVM yourself with -XX:+UnlockDiagnosticVMOptions -XX:+PrintMethodData and give its output \
         to `pgokit types save`"
    )]
    Conflict(String),

    #[error(
        "cannot use a temporary folder for the JVM's log: {0}; set TMPDIR to a writable folder"
    )]
    Scratch(io::Error),

    #[error("the temporary folder's path has both kinds of quote; set TMPDIR to another folder")]
    Unquotable,

    #[error("cannot catch signals: {0}; check the limit on open files")]
    Signals(io::Error),

    #[error("cannot run {}: {cause}; check its path, or add its folder to PATH", program.display())]
    Run { program: PathBuf, cause: io::Error },

    #[error(
        "the command ended with status {status}, and no JVM opened pgokit's log; fix any error \
         above, and check that it starts a HotSpot JVM, keeps JAVA_TOOL_OPTIONS and sets no \
         -XX:LogFile"
    )]
    NoJvm { status: u8 },

    #[error(
        "the JVM ended with status {status} and no profile; check that the command works without \
         pgokit{}",
        quoted(vm_output)
    )]
    Failed { status: u8, vm_output: String },

    #[error(
        "the JVM was killed or crashed (status {status}) before it wrote its profile; let it exit, \
         or stop it with Ctrl-C or SIGTERM, without -Xrs{}",
        quoted(vm_output)
    )]
    Killed { status: u8, vm_output: String },

    #[error(
        "the command ended, but its JVM (process {process}) still runs, and writes a profile only \
         at exit; stop it, and run it in the foreground (for Gradle, with --no-daemon)"
    )]
    StillRunning { process: u32 },

    #[error(
        "the JVM profiled no method; run a longer workload, without -Xint or \
         -XX:TieredStopAtLevel below 3{}",
        quoted(vm_output)
    )]
    NothingProfiled { vm_output: String },
}

/// How one JVM of a recording differs from what was asked for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error(
        "left out the JVM with process id {process}, which was killed or crashed; let it exit, or \
         stop it with SIGTERM"
    )]
    Killed { process: u32 },

    #[error(
        "left out the JVM with process id {process}, which still runs; run it in the foreground \
         (for Gradle, with --no-daemon)"
    )]
    StillRunning { process: u32 },

    #[error(
        "the JVM with process id {process} used its own -XX:TypeProfileWidth={used}; remove that \
         option for --width {asked} to apply"
    )]
    WidthOverridden { process: u32, asked: u32, used: u32 },
}

/// The JVM's own account of a failure went to the log, so this is the user's only sight of it.
fn quoted(vm_output: &str) -> String {
    match vm_output.trim() {
        "" => String::new(),
        output => format!("\nThe JVM said:\n{output}"),
    }
}
