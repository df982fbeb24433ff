//! Why a build was refused, or stopped.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

/// Why a build was refused, or stopped. Each message names its file and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// The compiler, or a tool in its plan, did not start.
    #[error("{program}: cannot run it: {error}; install it, or give its full path")]
    Run { program: PathBuf, error: io::Error },
    /// A tool other than clang failed, or clang was killed.
    #[error("{program} failed ({status}); see its messages, and add -v to see its command line")]
    Failed { program: PathBuf, status: ExitStatus },
    /// The compiler is something else, such as GCC.
    #[error(
        "{0}: it is not clang, and only clang writes LLVM profiles; name a clang after `--`, \
         such as clang-22"
    )]
    NotClang(PathBuf),
    /// The transform does not know this clang's bitcode.
    #[error(
        "{compiler}: it is {found}, and sampling needs clang 19 to 22; use one of those, or pass \
         --sampling off"
    )]
    Version { compiler: PathBuf, found: String },
    /// The plan has a form that no known clang prints.
    #[error("{0}: cannot read the jobs that it prints for -###; name clang itself, not a wrapper")]
    Plan(PathBuf),
    /// The clang is linked statically.
    #[error(
        "{0}: it loads no libLLVM and has none in ../lib, and sampling needs that library; use a \
         clang that has one, such as a distribution's, or pass --sampling off"
    )]
    NoLibrary(PathBuf),
    /// The library belongs to another clang.
    #[error(
        "{library}: it is LLVM {found}, but the compiler is clang {expected}; install the \
         compiler's own libLLVM, or pass --sampling off"
    )]
    LibraryVersion { library: PathBuf, found: String, expected: String },
    /// Sampling does not know the target.
    #[error(
        "{file}: it is compiled for {target}, and sampling supports only ELF code for Linux and \
         the BSDs, with no offloading; pass --sampling off"
    )]
    Target { file: PathBuf, target: String },
    /// A flag would leave the code uninstrumented, unsampled or wrong.
    #[error("{file}: {flag} {reason}")]
    Flag { file: PathBuf, flag: &'static str, reason: &'static str },
    /// The driver rejects a flag of the user's beside the one that is added.
    #[error("{0} cannot be combined with -fprofile-generate, which pgokit cc adds; remove it")]
    Conflict(String),
    /// An IR source has counters already.
    #[error(
        "{0}: this IR is instrumented already, and would be counted twice; compile it with plain \
         clang and no profile flags"
    )]
    Instrumented(PathBuf),
    #[error(transparent)]
    Mixed(#[from] crate::raw_versions::Mixed),
    /// The library did not load, or the transform failed on a source.
    #[error("{file}: {error}")]
    Sampling { file: PathBuf, error: pgokit_sampling::Error },
    /// There is no room for the intermediate files.
    #[error("cannot use a temporary file: {0}; set TMPDIR to a writable folder with free space")]
    Scratch(io::Error),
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
