//! Bytes of pgokit's own after a binary profile, where no compiler looks.
//!
//! ```text
//! profile | content | its length, in 64 bits, little-endian | "pgoktail"
//! ```

const MAGIC: &[u8] = b"pgoktail";

/// Adds `content` to an encoded profile.
pub fn append(profile: &mut Vec<u8>, content: &[u8]) {
    profile.extend([content, &(content.len() as u64).to_le_bytes(), MAGIC].concat());
}

/// A file's profile, and the content of its trailer if it has one.
pub fn split(file: &[u8]) -> (&[u8], Option<&[u8]>) {
    let parts = || {
        let (rest, length) = file.strip_suffix(MAGIC)?.split_last_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
        rest.split_at_checked(rest.len().checked_sub(length)?)
    };
    parts().map_or((file, None), |(profile, content)| (profile, Some(content)))
}
