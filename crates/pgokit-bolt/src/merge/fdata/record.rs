//! A merged record of fdata, as other crates see it.

use std::borrow::Cow;

use super::line::{self, Key, Place};
use crate::recording::{Hits, stored};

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

impl<'a> Record<'a> {
    pub(super) fn new(key: Key<'a>, text: &[u8], hits: Hits) -> Self {
        let site = |place: Place<'a>| {
            let site = || Site { function: unescape(place.name), offset: place.offset };
            place.is_in_function().then(site)
        };
        let hits = Hits { count: stored(hits.count), mispredicted: stored(hits.mispredicted) };
        match key.to {
            _ if line::is_memory(text) => Self::Memory,
            Some(to) => Self::Branch { from: site(key.from), to: site(to), hits },
            None => Self::Sample(site(key.from), hits.count),
        }
    }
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
