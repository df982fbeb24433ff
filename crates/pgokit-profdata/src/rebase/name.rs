//! Which parts of a name last from one build to the next.

use pgokit_binary::Symbol;
use xxhash_rust::xxh3::xxh3_128;

use super::v0::{self, Detail};

/// Suffixes that are followed by a hash of the module or of its path.
const HASHED_SUFFIXES: [&str; 2] = [".llvm.", ".__uniq."];

/// Paths that agree in this many last components are not told apart.
pub(super) const MAX_PATH_DEPTH: usize = 16;

/// A name, taken apart.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    /// The source file or codegen unit of a local function.
    pub(super) file: Option<&'a str>,
    /// A digest of what a rebuild keeps. Several functions may share it.
    pub(super) stem: u128,
    /// A digest that only the copies of one function share. A Rust symbol means the same in every
    /// codegen unit, but static functions of two C files need have nothing in common.
    pub(super) identity: u128,
    pub(super) mangling: Option<Mangling>,
    /// A lasting digest of the crate that made this copy, if a v0 symbol names it.
    pub(super) instantiator: Option<u128>,
}

/// Rust's two schemes, of which neither can be turned into the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mangling {
    /// A path and a hash.
    Legacy,
    /// A path with its generic arguments.
    V0,
}

impl<'a> Name<'a> {
    pub(super) fn parse(name: &'a [u8]) -> Self {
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

    pub(super) fn is_rust(&self) -> bool {
        self.mangling.is_some()
    }

    /// The crate of a codegen unit named `crate.hash-cgu.N`.
    pub(super) fn crate_name(&self) -> Option<&'a str> {
        Some(self.file?.rsplit_once("-cgu.")?.0.split_once('.')?.0)
    }

    /// The crate, or else the last `depth` components of the path.
    pub(super) fn place(&self, depth: usize) -> Option<&'a str> {
        let file = self.file?;
        let start = file.rmatch_indices(['/', '\\']).nth(depth - 1).map_or(0, |(at, _)| at + 1);
        Some(self.crate_name().unwrap_or(&file[start..]))
    }
}

/// The shortest places that tell two names apart, if any do.
pub(super) fn parting_places<'a>(
    a: Name<'a>,
    b: Name<'a>,
) -> Option<(Option<&'a str>, Option<&'a str>)> {
    (1..=MAX_PATH_DEPTH).map(|depth| (a.place(depth), b.place(depth))).find(|(a, b)| a != b)
}

fn without_hashed_suffixes(symbol: &str) -> String {
    let mut symbol = symbol.to_owned();
    for suffix in HASHED_SUFFIXES {
        if let Some((before, after)) = symbol.rsplit_once(suffix) {
            let rest = after.trim_start_matches(|character: char| character.is_ascii_digit());
            if rest.len() < after.len() && (rest.is_empty() || rest.starts_with('.')) {
                symbol = [before, rest].concat();
            }
        }
    }
    symbol
}
