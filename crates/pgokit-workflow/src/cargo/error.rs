//! Why an instrumented build stopped.

use std::io;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;

use crate::process;
use crate::toolchain::RustcError;

/// Why an instrumented build stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("no Cargo command was given")]
    NoCommand,
    #[error("`cargo {0}` cannot be instrumented")]
    OtherCommand(String),
    /// A flag, profile setting or target would make the build wrong or uninstrumented.
    #[error("{subject} {cause}")]
    Refused { subject: String, cause: &'static str, remedy: &'static str },
    #[error("cannot run {program}: {cause}")]
    Run { program: PathBuf, cause: io::Error },
    /// Cargo or rustc failed to describe the project or itself.
    #[error("`{command}` failed:\n{report}")]
    Query { command: String, report: String },
    #[error("{path}: {cause}")]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot read Cargo's configuration in {origin}: {cause}")]
    Config { origin: String, cause: String },
    /// A file that the build made earlier makes no sense.
    #[error("{path}: {cause}")]
    Damaged { path: PathBuf, cause: String },
    #[error("cannot sample with this rustc: {0}")]
    Toolchain(String),
    /// The path is of the bitcode, or of the library that could not be loaded.
    #[error("{path}: {cause}")]
    Transform { path: PathBuf, cause: pgokit_instrument::Error },
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoCommand => "put build, run, test or bench after `--`",
            Self::OtherCommand(_) => "use build, run, test or bench",
            Self::Refused { remedy, .. } => remedy,
            Self::Run { .. } => "check that it is installed and on PATH",
            Self::Query { .. } => "repair what it reports",
            Self::File { .. } => "check the path, its permissions and the free space",
            Self::Config { .. } => "correct it",
            Self::Damaged { .. } => "delete target/pgokit, and build again",
            Self::Toolchain(_) => {
                "use a rustup toolchain built on LLVM 19 to 22, or pass --sampling off"
            }
            Self::Transform { cause, .. } => return cause.hint(),
        };
        Some(hint.into())
    }
}

impl From<process::Error> for Error {
    fn from(error: process::Error) -> Self {
        match error {
            process::Error::Run { program, cause } => Self::Run { program, cause },
            process::Error::Failed { command, report } => Self::Query { command, report },
        }
    }
}

impl From<RustcError> for Error {
    fn from(error: RustcError) -> Self {
        match error {
            RustcError::Process(error) => error.into(),
            RustcError::Target(target) => Self::refused(
                format!("the target {target}"),
                "is not a Unix system with ELF objects, which sampling needs",
                "choose another target, or pass --sampling off",
            ),
            RustcError::Llvm(cause) => Self::Toolchain(cause),
            RustcError::Load { path, cause } => Self::Transform { path, cause },
        }
    }
}

impl Error {
    pub(super) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }

    pub(super) fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(super) fn refused(
        subject: impl Into<String>,
        cause: &'static str,
        remedy: &'static str,
    ) -> Self {
        Self::Refused { subject: subject.into(), cause, remedy }
    }
}
