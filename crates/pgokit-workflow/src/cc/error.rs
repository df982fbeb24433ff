//! Why a build was refused, or stopped.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use pgokit_base::diagnostic::Diagnostic;

use crate::raw_versions::Mixed;

/// Why a flag is refused, and what to do instead.
pub(super) type Reason = [&'static str; 2];

/// Why a build was refused, or stopped. Each message names its file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("{program}: cannot run it: {error}")]
    Run { program: PathBuf, error: io::Error },
    /// A tool other than clang failed, or clang was killed.
    #[error("{program} failed ({status})")]
    Failed { program: PathBuf, status: ExitStatus },
    #[error("{0}: it is not clang, and only clang writes LLVM profiles")]
    NotClang(PathBuf),
    #[error("{compiler}: it is {found}, and sampling needs clang 19 to 22")]
    Version { compiler: PathBuf, found: String },
    #[error("{0}: cannot read the jobs that it prints for -###")]
    Plan(PathBuf),
    /// The clang is linked statically.
    #[error("{0}: it loads no libLLVM and has none in ../lib, and sampling needs that library")]
    NoLibrary(PathBuf),
    #[error("{library}: it is LLVM {found}, but the compiler is clang {expected}")]
    LibraryVersion { library: PathBuf, found: String, expected: String },
    #[error(
        "{file}: it is compiled for {target}, and sampling supports only ELF code for Linux and \
         the BSDs, with no offloading"
    )]
    Target { file: PathBuf, target: String },
    /// A flag would leave the code uninstrumented, unsampled or wrong.
    #[error("{file}: {flag} {}", reason[0])]
    Flag { file: PathBuf, flag: &'static str, reason: Reason },
    #[error("{0} cannot be combined with -fprofile-generate, which pgokit cc adds")]
    Conflict(String),
    #[error("{0}: this IR is instrumented already, and would be counted twice")]
    Instrumented(PathBuf),
    #[error(transparent)]
    Mixed(#[from] Mixed),
    /// The library did not load, or the transform failed on a source.
    #[error("{file}: {error}")]
    Sampling { file: PathBuf, error: pgokit_instrument::Error },
    #[error("cannot use a temporary file: {0}")]
    Scratch(io::Error),
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Run { .. } => "install it, or give its full path",
            Self::Failed { .. } => "see its messages, and add -v to see its command line",
            Self::NotClang(_) => "name a clang after `--`, such as clang-22",
            Self::Version { .. } => "use one of those, or pass --sampling off",
            Self::Plan(_) => "name clang itself, not a wrapper",
            Self::NoLibrary(_) => {
                "use a clang that has one, such as a distribution's, or pass --sampling off"
            }
            Self::LibraryVersion { .. } => {
                "install the compiler's own libLLVM, or pass --sampling off"
            }
            Self::Target { .. } => "pass --sampling off",
            Self::Flag { reason, .. } => reason[1],
            Self::Conflict(_) => "remove it",
            Self::Instrumented(_) => "compile it with plain clang and no profile flags",
            Self::Mixed(error) => return error.hint(),
            Self::Sampling { error, .. } => return error.hint(),
            Self::Scratch(_) => "set TMPDIR to a writable folder with free space",
        };
        Some(hint.into())
    }
}

impl Error {
    /// The status to exit with, which is a failed tool's own.
    pub(super) fn status(&self) -> u8 {
        match self {
            Self::Failed { status, .. } => exit_code(*status),
            _ => 1,
        }
    }
}

/// A child's status as this program's. Death by a signal is a plain failure.
pub(super) fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
