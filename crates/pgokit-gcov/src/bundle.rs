//! A whole profile in one file. All numbers are little-endian, and a string follows its length.
//!
//! ```text
//! "pgokgcov"  version: u32  root: string  units: u64  (name: string  .gcda file: string)…
//! ```

use std::path::{Component, Path, PathBuf};

use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::kind::Kind;
use pgokit_base::text::os_string;

use crate::{Error, Profile, gcda};

const MAGIC: &[u8] = b"pgokgcov";
const VERSION: u32 = 1;

/// Reads a whole file.
pub fn parse(bytes: &[u8]) -> Result<Profile, Error> {
    if !bytes.starts_with(MAGIC) {
        return Err(Kind::of(bytes).instead_of("a profile of GCC's").into());
    }
    let mut cursor = Cursor::new(bytes, ByteOrder::Little);
    cursor.take(MAGIC.len() as u64)?;
    match cursor.u32()? {
        VERSION => {}
        version => return Err(Error::TooNew(format!("version {version}"))),
    }
    let root = path(&mut cursor)?;
    let root = (root != Path::new("")).then_some(root);
    let (mut profile, mut zeros_left) = (Profile { root, ..Profile::default() }, gcda::MOST_ZEROS);
    for _ in 0..cursor.u64()? {
        let offset = cursor.offset();
        let corrupt = |what| Error::Corrupt { offset, what };
        let name = path(&mut cursor)?;
        // A name may become a path to write to.
        let is_inside = name.components().all(|it| matches!(it, Component::Normal(_)));
        if !is_inside || name.file_name().is_none() {
            return Err(corrupt("a name leads out of its folder"));
        }
        let unit = match gcda::parse_within(string(&mut cursor)?, &mut zeros_left) {
            Err(Error::Truncated { .. }) => Err(corrupt("the counts of an object end early")),
            Err(Error::Corrupt { what, .. }) => Err(corrupt(what)),
            other => other,
        };
        if profile.units.insert(name, unit?).is_some() {
            return Err(corrupt("two objects have one name"));
        }
    }
    let offset = cursor.offset();
    cursor
        .is_empty()
        .then_some(profile)
        .ok_or(Error::Corrupt { offset, what: "data follows the end" })
}

fn string<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8], Error> {
    let length = cursor.u64()?;
    Ok(cursor.take(length)?)
}

fn path(cursor: &mut Cursor) -> Result<PathBuf, Error> {
    Ok(os_string(string(cursor)?).into())
}

/// The bytes of the file.
pub fn write(profile: &Profile) -> Vec<u8> {
    let put = |out: &mut Vec<u8>, string: &[u8]| {
        ByteOrder::Little.put_u64(out, string.len() as u64);
        out.extend_from_slice(string);
    };
    let mut out = MAGIC.to_vec();
    ByteOrder::Little.put_u32(&mut out, VERSION);
    put(&mut out, profile.root.clone().unwrap_or_default().as_os_str().as_encoded_bytes());
    ByteOrder::Little.put_u64(&mut out, profile.units.len() as u64);
    for (name, unit) in &profile.units {
        put(&mut out, name.as_os_str().as_encoded_bytes());
        put(&mut out, &gcda::write(unit));
    }
    out
}
