//! Which parts of a name last from one build to the next.

use pgokit_binary::Symbol;
use xxhash_rust::xxh3::xxh3_128;

use super::v0::{self, Detail};

/// Suffixes that are followed by a hash of the module or of its path.
const HASHED_SUFFIXES: [&str; 2] = [".llvm.", ".__uniq."];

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
    pub(super) is_rust: bool,
}

impl<'a> Name<'a> {
    pub(super) fn parse(name: &'a [u8]) -> Self {
        // A path need not be UTF-8. The rest of it still serves to tell files apart.
        let valid = name.utf8_chunks().last().map_or("", |chunk| chunk.valid());
        let split = Symbol::split(valid);
        let whole = xxh3_128(name);
        if valid.len() < name.len() && split.file.is_none() {
            return Self { file: None, stem: whole, identity: whole, is_rust: false };
        }
        let bare = without_hashed_suffixes(split.mangled);
        let digest = |text: &str| xxh3_128(text.as_bytes());
        let rust = match Symbol::split(&bare).legacy() {
            Some((_, hash)) => Some((digest(&bare.replacen(hash, "", 1)), digest(&bare))),
            None => v0::digest(&bare, Detail::Lasting).zip(v0::digest(&bare, Detail::Exact)),
        };
        let (stem, identity) = rust.unwrap_or_else(|| (digest(&bare), whole));
        Self { file: split.file, stem, identity, is_rust: rust.is_some() }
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
