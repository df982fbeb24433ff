//! GraalVM Native Image profiles, by the `.iprof` schemas 1.0.0 and 1.1.0.

mod convert;
mod format;
mod names;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::text::quote;

use self::format::{File, Header};
use crate::Profile;

/// Why an `.iprof` file cannot be read. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("the .iprof file is cut off at line {0}")]
    Truncated(usize),

    #[error("not a valid .iprof file: {0}")]
    Invalid(String),

    #[error(
        "the .iprof file has no type or method names, so its ids mean nothing outside the image \
         that wrote it"
    )]
    Nameless,

    #[error(".iprof version {0} is too old, and versions from 0.4 can be read")]
    TooOld(String),

    #[error(".iprof version {0} is newer than the 1.x that can be read")]
    TooNew(String),
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Truncated(_) => "let the program exit, and copy it again",
            Self::Invalid(_) => "run the instrumented image again for a new one",
            Self::Nameless => "use a profile whose `types` and `methods` are filled in",
            Self::TooOld(_) => "record the profile with a newer GraalVM",
            Self::TooNew(_) => "update pgokit",
        };
        Some(hint.into())
    }
}

/// Something that the profile leaves out.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error(
        "left out {0} type record(s) with a negative bytecode index; they are in code that the \
         compiler made, and need no action"
    )]
    Synthetic(usize),

    #[error("no receiver types were recorded")]
    NoSites,
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoSites => "build the image with --pgo-instrument",
            Self::Synthetic(_) => return None,
        };
        Some(hint.into())
    }
}

impl Error {
    fn json(error: serde_json::Error) -> Self {
        match error.is_eof() {
            true => Self::Truncated(error.line()),
            false => Self::Invalid(error.to_string()),
        }
    }
}

/// Reads a file in UTF-8.
pub fn read(bytes: &[u8]) -> Result<(Profile, Vec<Warning>), Error> {
    // Other versions have other fields, so the version is read by itself.
    let Header { version } = serde_json::from_slice(bytes).map_err(Error::json)?;
    check_version(version)?;
    convert::profile(&serde_json::from_slice::<File>(bytes).map_err(Error::json)?)
}

/// A new minor version only adds optional fields.
fn check_version(version: String) -> Result<(), Error> {
    let numbers: Option<Vec<u32>> = version.split('.').map(|part| part.parse().ok()).collect();
    match numbers.as_deref() {
        Some([0, ..4, _]) => Err(Error::TooOld(version)),
        Some([0 | 1, _, _]) => Ok(()),
        Some([_, _, _]) => Err(Error::TooNew(version)),
        _ => Err(Error::Invalid(format!(
            "its version is {}, not three numbers",
            quote(version.as_bytes())
        ))),
    }
}
