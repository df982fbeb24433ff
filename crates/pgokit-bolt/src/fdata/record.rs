//! A record of fdata, with its names unescaped.

use std::borrow::Cow;

use pgokit_perf::Hits;

use super::line::{self, Endpoint, Key};
use crate::count::stored;

/// One line of fdata. A place that is in no known function is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    /// A taken branch, or a fall-through into a block.
    Branch {
        /// Its source.
        from: Option<Site<'a>>,
        /// Its target.
        to: Option<Site<'a>>,
        /// How often.
        hits: Hits,
    },
    /// A sampled address, and how often it was seen.
    Sample(Option<Site<'a>>, u64),
    /// A sampled access to memory.
    Memory,
}

/// A place in a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site<'a> {
    /// Its name, without escapes.
    pub function: Cow<'a, [u8]>,
    /// From its start.
    pub offset: u64,
}

impl<'a> Site<'a> {
    /// A place in the function whose name fdata spells as `name`.
    pub fn from_escaped(name: &'a [u8], offset: u64) -> Self {
        Self { function: unescape(name), offset }
    }
}

impl<'a> Record<'a> {
    pub(crate) fn new(key: Key<'a>, hits: Hits) -> Self {
        let site = |place: Endpoint<'a>| {
            place.is_in_function().then(|| Site::from_escaped(place.name, place.offset))
        };
        let hits = Hits { count: stored(hits.count), mispredicted: stored(hits.mispredicted) };
        match key.to {
            _ if key.is_memory() => Self::Memory,
            Some(to) => Self::Branch { from: site(key.from), to: site(to), hits },
            None => Self::Sample(site(key.from), hits.count),
        }
    }

    /// Appends its line. A memory record has none, since its places are not kept.
    pub fn write(&self, out: &mut Vec<u8>) {
        let (from, to, mispredicted, count) = match self {
            Self::Branch { from, to, hits } => {
                (from, Some(to), Some(hits.mispredicted), hits.count)
            }
            Self::Sample(at, count) => (at, None, None, *count),
            Self::Memory => return,
        };
        let escaped = |site: &Option<Site<'a>>| {
            site.as_ref().map(|site| Site { function: escape(&site.function), ..*site })
        };
        Key { from: endpoint(&escaped(from)), to: to.map(escaped).as_ref().map(endpoint) }
            .write(out);
        line::write_counts(mispredicted, count, out);
    }
}

fn endpoint<'a>(escaped: &'a Option<Site>) -> Endpoint<'a> {
    escaped.as_ref().map_or(Endpoint::UNKNOWN, |it| Endpoint::in_function(&it.function, it.offset))
}

#[allow(clippy::ptr_arg, reason = "a borrowed name stays borrowed")]
pub(crate) fn escape<'a>(name: &Cow<'a, [u8]>) -> Cow<'a, [u8]> {
    if memchr::memchr3(b' ', b'\\', b'\n', name).is_none() {
        return name.clone();
    }
    let escaped = |&byte| b" \\\n".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    name.iter().flat_map(escaped).collect()
}

fn unescape(name: &[u8]) -> Cow<'_, [u8]> {
    if !name.contains(&b'\\') {
        return name.into();
    }
    let (mut plain, mut bytes) = (Vec::new(), name.iter().copied());
    while let Some(byte) = bytes.next() {
        plain.push(if byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte });
    }
    plain.into()
}
