//! Why a binary could not be used.

use std::io;
use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::Kind;

use crate::locate;

/// A failure to read a binary. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("cannot read the binary: {0}")]
    Unreadable(io::Error),
    #[error("not an ELF, Mach-O or PE file, but {0}")]
    NotABinary(Kind),
    #[error("not an ELF file")]
    NotElf,
    #[error("a universal binary")]
    Universal,
    #[error("an object file that is not linked")]
    NotLinked,
    #[error("the binary is {0}")]
    UnsupportedArchitecture(String),
    #[error("the file has no code section with contents")]
    NoCode,
    #[error("the binary is truncated or corrupt ({0})")]
    Corrupt(String),
    #[error("cannot decompress section {section}: {cause}")]
    Compression { section: String, cause: String },
    #[error("the debug info is corrupt ({0})")]
    Dwarf(String),
    #[error("could not find section ({section})")]
    MissingSection { section: &'static str, advice: &'static str },
    #[error("debug-info correlation needs an ELF or Mach-O file")]
    UnsupportedDebugInfo,
    #[error("could not find any profile data metadata in debug info")]
    NoProbes,
    #[error(
        "could not find any profile data metadata in debug info, which is split into .dwo files"
    )]
    SplitDwarf,
    #[error("cannot read {path}: {cause}")]
    SplitUnit { path: String, cause: String },
    #[error(transparent)]
    Locate(#[from] locate::Error),
    #[error("its debug file {}: {cause}", path.display())]
    DebugFile { path: PathBuf, cause: Box<Error> },
}

impl Diagnostic for Error {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        match self {
            Self::Locate(error) => Some(error),
            _ => None,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Unreadable(error) => match error.raw_os_error() {
                Some(_) => "check the path and its permissions",
                None => return error.hint(),
            },
            Self::NotABinary(kind @ (Kind::Xz | Kind::Bzip2 | Kind::Zip | Kind::Tar)) => {
                return kind.instead_of("a binary").hint();
            }
            Self::NotABinary(_) => "name the instrumented program, or the one that was profiled",
            Self::NotElf => "name the program or shared library that was profiled",
            Self::Universal => "extract the architecture that ran with `lipo -thin`",
            Self::NotLinked => "name the program or shared library that ran",
            Self::UnsupportedArchitecture(_) => {
                "name a 64-bit little-endian binary for x86-64 or AArch64"
            }
            Self::NoCode => {
                "name the binary that ran, not its separate debug file or a copy without section headers"
            }
            Self::Corrupt(_) | Self::Compression { .. } | Self::Dwarf(_) => {
                "copy or build it again"
            }
            Self::MissingSection { advice, .. } => advice,
            Self::UnsupportedDebugInfo => {
                "on Windows build with `-mllvm -profile-correlate=binary`, and correlate by sections"
            }
            Self::NoProbes => {
                "name an unstripped binary or .dSYM bundle built with \
                 `-g -mllvm -profile-correlate=debug-info`"
            }
            Self::SplitDwarf => "build without -gsplit-dwarf",
            Self::SplitUnit { .. } => "restore that file, or build without -gsplit-dwarf",
            Self::Locate(error) => return error.hint(),
            Self::DebugFile { .. } => "replace or remove the debug file",
        };
        Some(hint.into())
    }
}

// Conversions by `From` would make the parsers' versions part of the interface.
impl Error {
    /// Whether the file is sound, and only its code is of a kind that is not read here.
    pub fn is_unsupported_code(&self) -> bool {
        matches!(self, Self::NotElf | Self::UnsupportedArchitecture(_) | Self::NoCode)
    }

    pub(crate) fn object(error: object::Error) -> Self {
        Self::Corrupt(error.to_string())
    }

    pub(crate) fn dwarf(error: gimli::Error) -> Self {
        Self::Dwarf(error.to_string())
    }
}
