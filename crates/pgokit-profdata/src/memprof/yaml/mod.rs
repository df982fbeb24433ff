//! MemProf profiles as YAML: what `show --memory` prints of an indexed one, and `merge` reads.

mod read;
mod scalars;
mod write;

use pgokit_base::text;

pub(super) use self::read::read;
pub(super) use self::write::write;

/// The first line of a raw profile's listing, which holds too little to be read.
const LISTING: &[u8] = b"MemprofProfile:";

/// What follows the comments and document markers at the start.
fn first_line(text: &[u8]) -> Option<&[u8]> {
    let lines = text::lines(text).map(|line| line.text.strip_prefix(b"---").unwrap_or(line.text));
    lines.map(<[u8]>::trim_ascii).find(|line| !line.is_empty() && !line.starts_with(b"#"))
}

/// Whether text is MemProf YAML, and not an instrumentation profile.
pub(crate) fn is_yaml(bytes: &[u8]) -> bool {
    const OPENINGS: [&[u8]; 3] = [b"HeapProfileRecords:", b"DataAccessProfiles:", LISTING];
    let text = text::decode(bytes);
    first_line(&text).is_some_and(|line| {
        OPENINGS.iter().any(|key| line.starts_with(key))
            || text.starts_with(b"---") && line.starts_with(b"{")
    })
}
