//! What can be wrong with a class path. Each message names its own file.

use std::io;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::Kind;
use pgokit_base::text::printable;

/// Manifests and wildcards bring in names that the user did not type.
fn shown(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}

/// Why an entry of a class path cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("{}: cannot read this class path entry: {cause}", shown(path))]
    Unreadable { path: PathBuf, cause: io::Error },

    #[error("{}: it is not a folder or a whole jar, zip or jmod file ({cause})", shown(path))]
    Corrupt { path: PathBuf, cause: String },

    #[error("{}: {found}, not a folder or a jar, zip or jmod file", shown(path))]
    WrongKind { path: PathBuf, found: Kind },

    #[error("{}: a class file cannot be a class path entry", shown(path))]
    LoneClass { path: PathBuf },
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Unreadable { .. } => "correct it, or take it out of the class path",
            Self::Corrupt { .. } => "build or fetch it again, or take it out of the class path",
            Self::WrongKind { .. } => "take it out of the class path",
            Self::LoneClass { .. } => "give the folder in which its package starts",
        };
        Some(hint.into())
    }
}

/// Why some sites got no line. Each kind comes once, with a count and its first case.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error(
        "the class path holds none of the profile's classes, such as {}",
        printable(first.as_bytes())
    )]
    NoClasses { first: String },

    #[error(
        "{count} method(s) are missing from their classes on the class path or have other code, \
         and get no source lines, such as {}",
        printable(first.as_bytes())
    )]
    OtherVersion { count: usize, first: String },

    #[error(
        "{count} class(es) on the class path lack line numbers or the name of their source file, \
         such as {}",
        printable(first.as_bytes())
    )]
    NoLines { count: usize, first: String },

    #[error(
        "{count} method(s) have other lines for each Java release in a multi-release jar, and get \
         none, such as {}",
        printable(first.as_bytes())
    )]
    Ambiguous { count: usize, first: String },

    #[error(
        "{count} file(s) on the class path cannot be read, and give no source lines, such as {}",
        printable(first.as_bytes())
    )]
    Unreadable { count: usize, first: String },
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoClasses { .. } => "give the class path that the program ran with",
            Self::OtherVersion { .. } => "give the very classes that were profiled",
            Self::NoLines { .. } => "compile them without -g:none, or with -g",
            Self::Ambiguous { .. } => {
                "unpack the jar, and put the META-INF/versions/N that ran first on the class path"
            }
            Self::Unreadable { .. } => "build or fetch them again",
        };
        Some(hint.into())
    }
}
