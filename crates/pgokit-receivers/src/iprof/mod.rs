//! GraalVM Native Image profiles, by the `.iprof` schemas 1.0.0 and 1.1.0.

mod convert;
mod format;
mod names;

use memchr::memmem;
use pgokit_base::text::quote;

use self::format::{File, Header};
use crate::Profile;

/// Why an `.iprof` file cannot be read. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("the .iprof file is cut off at line {0}; let the program exit, and copy it again")]
    Truncated(usize),

    #[error("not a valid .iprof file: {0}; run the instrumented image again for a new one")]
    Invalid(String),

    #[error(
        "the .iprof file has no type or method names, so its ids mean nothing outside the image \
         that wrote it; use a profile whose `types` and `methods` are filled in"
    )]
    Nameless,

    #[error(
        ".iprof version {0} is too old, and versions from 0.4 can be read; record the profile \
         with a newer GraalVM"
    )]
    TooOld(String),

    #[error(".iprof version {0} is newer than the 1.x that can be read; update pgokit")]
    TooNew(String),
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

    #[error("no receiver types were recorded; build the image with --pgo-instrument")]
    NoSites,
}

impl Error {
    fn json(error: serde_json::Error) -> Self {
        match error.is_eof() {
            true => Self::Truncated(error.line()),
            false => Self::Invalid(error.to_string()),
        }
    }
}

/// Whether this is a JSON object with two of the three required fields, as even a cut-off file has.
pub fn recognise(bytes: &[u8]) -> bool {
    let has = |key: &str, opening: &[u8]| {
        memmem::find_iter(bytes, key).any(|at| {
            let value = bytes[at + key.len()..].trim_ascii_start().strip_prefix(b":");
            value.is_some_and(|value| value.trim_ascii_start().starts_with(opening))
        })
    };
    let fields = [("\"version\"", b"\""), ("\"types\"", b"["), ("\"methods\"", b"[")];
    bytes.trim_ascii_start().starts_with(b"{")
        && fields.into_iter().filter(|(key, opening)| has(key, *opening)).nth(1).is_some()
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
