//! Why an instrumented build stopped.

use std::io;
use std::path::{Path, PathBuf};

use crate::process;
use crate::toolchain::RustcError;

/// Why an instrumented build stopped. Each message ends with the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments hold no Cargo command.
    #[error("no Cargo command was given; put build, run, test or bench after `--`")]
    NoCommand,
    /// The Cargo command is not one that builds or runs programs in the target folder.
    #[error("`cargo {0}` cannot be instrumented; use build, run, test or bench")]
    OtherCommand(String),
    /// A flag, profile setting or target would make the build wrong or uninstrumented.
    #[error("{subject} {cause}; {remedy}")]
    Refused {
        /// What the user asked for.
        subject: String,
        /// What is wrong with it.
        cause: &'static str,
        /// What to do.
        remedy: &'static str,
    },
    /// A program did not start.
    #[error("cannot run {}: {cause}; check that it is installed and on PATH", program.display())]
    Run {
        /// The program.
        program: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// Cargo or rustc failed to describe the project or itself.
    #[error("`{command}` failed; repair what it reports:\n{report}")]
    Query {
        /// The question.
        command: String,
        /// The program's diagnostics, or what was wrong with its answer.
        report: String,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}; check the path, its permissions and the free space", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// Cargo's configuration is not valid.
    #[error("cannot read Cargo's configuration in {origin}: {cause}; correct it")]
    Config {
        /// The file or `--config` argument.
        origin: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A file that the build made earlier makes no sense.
    #[error("{}: {cause}; delete target/pgokit, and build again", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// rustc's LLVM cannot run the transform.
    #[error(
        "cannot sample with this rustc: {0}; use a rustup toolchain built on LLVM 19 to 22, or \
         pass --sampling off"
    )]
    Toolchain(String),
    /// The transform failed.
    #[error("{}: {cause}", path.display())]
    Transform {
        /// The bitcode, or the library that could not be loaded.
        path: PathBuf,
        /// The transform's reason.
        cause: pgokit_sampling::Error,
    },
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
