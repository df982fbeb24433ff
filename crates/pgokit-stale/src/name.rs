//! Which parts of a name last from one build to the next.

use std::fmt;

use pgokit_base::symbol::{Symbol, crate_of_unit, without_hashed_suffixes};
use xxhash_rust::xxh3::xxh3_128;

use crate::v0::{self, Detail};

/// Paths that agree in this many last components are not told apart.
pub(crate) const MAX_PATH_DEPTH: usize = 16;

/// A name, taken apart.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    /// The source file or codegen unit of a local function.
    pub(crate) file: Option<&'a str>,
    /// A digest of what a rebuild keeps. Several functions may share it.
    pub(crate) stem: u128,
    /// A digest that only the copies of one function share. A Rust symbol means the same in every
    /// codegen unit, but static functions of two C files need have nothing in common.
    pub(crate) identity: u128,
    pub(crate) mangling: Option<Mangling>,
    /// A lasting digest of the crate that made this copy, if a v0 symbol names it.
    pub(crate) instantiator: Option<u128>,
}

/// Rust's two schemes, of which neither can be turned into the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mangling {
    /// A path and a hash.
    Legacy,
    /// A path with its generic arguments.
    V0,
}

impl fmt::Display for Mangling {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Legacy { "legacy" } else { "v0" })
    }
}

impl<'a> Name<'a> {
    pub(crate) fn parse(name: &'a [u8]) -> Self {
        // A path need not be UTF-8. The rest of it still serves to tell files apart.
        let valid = name.utf8_chunks().last().map_or("", |chunk| chunk.valid());
        let split = Symbol::split(valid);
        let whole = xxh3_128(name);
        let mut parsed = Self {
            file: split.file,
            stem: whole,
            identity: whole,
            mangling: None,
            instantiator: None,
        };
        if valid.len() < name.len() && split.file.is_none() {
            return parsed;
        }
        let bare = without_hashed_suffixes(split.mangled);
        parsed.stem = xxh3_128(bare.as_bytes());
        if let Some((_, hash)) = Symbol::split(&bare).legacy() {
            let stem = xxh3_128(bare.replacen(hash, "", 1).as_bytes());
            Self { stem, identity: parsed.stem, mangling: Some(Mangling::Legacy), ..parsed }
        } else if let Some(lasting) = v0::digests(&bare, Detail::Lasting)
            && let Some(exact) = v0::digests(&bare, Detail::Exact)
        {
            let (stem, instantiator) = (lasting.item, lasting.instantiator);
            Self {
                stem,
                identity: exact.item,
                mangling: Some(Mangling::V0),
                instantiator,
                ..parsed
            }
        } else {
            parsed
        }
    }

    pub(crate) fn is_rust(&self) -> bool {
        self.mangling.is_some()
    }

    pub(crate) fn crate_name(&self) -> Option<&'a str> {
        crate_of_unit(self.file?)
    }

    /// Where a local function is from: its crate, or else the last `depth` components of the path.
    pub(crate) fn origin(&self, depth: usize) -> Option<&'a str> {
        let file = self.file?;
        let start = file.rmatch_indices(['/', '\\']).nth(depth - 1).map_or(0, |(at, _)| at + 1);
        Some(self.crate_name().unwrap_or(&file[start..]))
    }
}

/// The shortest origins that tell two names apart, if any do.
pub(crate) fn distinguishing_origins<'a>(
    a: Name<'a>,
    b: Name<'a>,
) -> Option<(Option<&'a str>, Option<&'a str>)> {
    (1..=MAX_PATH_DEPTH).map(|depth| (a.origin(depth), b.origin(depth))).find(|(a, b)| a != b)
}
