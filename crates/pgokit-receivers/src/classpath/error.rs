//! What can be wrong with a class path. Each message names its own file.

use std::io;
use std::path::{Path, PathBuf};

use pgokit_base::text::printable;

/// Manifests and wildcards bring in names that the user did not type.
fn shown(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}

/// Why an entry of a class path cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error(
        "{}: cannot read this class path entry: {cause}; correct it, or take it out of --classpath",
        shown(path)
    )]
    Unreadable { path: PathBuf, cause: io::Error },

    #[error(
        "{}: it is not a folder or a whole jar, zip or jmod file ({cause}); build or fetch it \
         again, or take it out of --classpath",
        shown(path)
    )]
    Corrupt { path: PathBuf, cause: String },

    #[error(
        "{}: a class file cannot be a class path entry; give --classpath the folder in which its \
         package starts",
        shown(path)
    )]
    LoneClass { path: PathBuf },
}

/// Why some sites got no line. Each kind comes once, with a count and its first case.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error(
        "--classpath holds none of the profile's classes, such as {}; give the class path that \
         the program ran with",
        printable(first.as_bytes())
    )]
    NoClasses { first: String },

    #[error(
        "{count} method(s) are missing from their classes on --classpath or have other code, and \
         get no source lines, such as {}; give the very classes that were profiled",
        printable(first.as_bytes())
    )]
    OtherVersion { count: usize, first: String },

    #[error(
        "{count} class(es) on --classpath lack line numbers or the name of their source file, \
         such as {}; compile them without -g:none, or with -g",
        printable(first.as_bytes())
    )]
    NoLines { count: usize, first: String },

    #[error(
        "{count} method(s) have other lines for each Java release in a multi-release jar, and get \
         none, such as {}; unpack the jar, and put the META-INF/versions/N that ran first on \
         --classpath",
        printable(first.as_bytes())
    )]
    Ambiguous { count: usize, first: String },

    #[error(
        "{count} file(s) on --classpath cannot be read, and give no source lines, such as {}; \
         build or fetch them again",
        printable(first.as_bytes())
    )]
    Unreadable { count: usize, first: String },
}
