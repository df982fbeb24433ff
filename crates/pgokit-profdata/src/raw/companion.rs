//! Reading a raw profile together with its [companion].

use std::io::{self, Read};
use std::path::Path;

use pgokit_base::input::{self, Buffer, companion};
use pgokit_base::kind::Kind;

use super::live::settled;
use crate::error::ReadError;
use crate::merge::Merged;
use crate::model::Profile;

/// The ordinary raw profiles that `path` and its companion add up to, if it has one.
pub(crate) fn read(path: &Path) -> Result<Option<Buffer>, ReadError> {
    let Some(mut file) = companion::open(path)? else { return Ok(None) };
    let written = match input::read(path) {
        // A server has shipped it.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Buffer::default(),
        other => other?,
    };
    if !matches!(Kind::of(&written), Kind::RawProfile | Kind::Empty) {
        return Ok(Some(written));
    }
    input::check_limit(file.metadata()?.len())?;
    let mut unwritten = Vec::new();
    file.read_to_end(&mut unwritten)?;
    drop(file);

    let mut whole = Vec::new();
    for part in [&*written, &unwritten] {
        match settled(part) {
            Err(ReadError::Empty) => {}
            other => whole.extend_from_slice(&other?),
        }
    }
    Ok(Some(input::read_all(io::Cursor::new(whole))?))
}

/// Gives each function of what [`read`] returned one record, as the next write would.
pub(crate) fn add_up(profile: Profile, path: &Path) -> Profile {
    let mut metadata = profile.metadata.clone();
    metadata.binary_ids.dedup();
    Profile { metadata, ..Merged::from_profile(profile, path, &mut drop).profile().clone() }
}
