//! The names of functions, and the suffixes that compilers add to them.

use memchr::{memchr2, memmem};
use pgokit_base::symbol::{canonical_data_symbol, without_late_suffixes};
use pgokit_sampleprof::{Builder, Name, NameId};

/// The pieces and copies that a compiler or BOLT makes of a function, starting with those of a
/// coroutine. A last dot stands before a number.
const SUFFIXES: [&str; 10] = [
    ".cleanup",
    ".destroy",
    ".resume",
    ".cold",
    ".warm",
    ".llvm.",
    ".part.",
    ".isra.",
    ".constprop.",
    ".lto_priv.",
];

/// Each name once, with its hash.
#[derive(Default)]
pub(crate) struct Names {
    builder: Builder,
    hashes: Vec<u64>,
}

impl Names {
    pub(crate) fn id(&mut self, name: &[u8]) -> NameId {
        let id = self.builder.name(name);
        if id.index() == self.hashes.len() {
            self.hashes.push(hash(name));
        }
        id
    }

    pub(crate) fn text(&self, id: NameId) -> &[u8] {
        match self.builder.names().get(id) {
            Name::Text(text) => text,
            Name::Hash(_) => &[],
        }
    }

    pub(crate) fn hash(&self, id: NameId) -> u64 {
        self.hashes[id.index()]
    }

    /// A profile without functions, in which these ids hold.
    pub(crate) fn into_builder(self) -> Builder {
        self.builder
    }
}

/// What LLVM calls a GUID.
pub(crate) fn hash(name: &[u8]) -> u64 {
    Name::Text(name).hash().0
}

/// The name of the function that a symbol is a piece or a copy of.
pub fn function_of_symbol(mut name: &[u8]) -> &[u8] {
    let mut last_dot = memchr::memrchr(b'.', name);
    for suffix in SUFFIXES.map(str::as_bytes) {
        if last_dot.is_some()
            && let Some(at) = memmem::rfind(name, suffix)
            && [Some(at), Some(at + suffix.len() - 1)].contains(&last_dot)
        {
            name = &name[..at];
            last_dot = memchr::memrchr(b'.', name);
        }
    }
    name
}

/// What the symbols of all the pieces and copies of a function have in common.
pub(crate) fn stem(symbol: &[u8]) -> &[u8] {
    match memchr2(b'.', b'$', symbol).map(|at| symbol[at]) {
        None => symbol,
        // Rust's legacy names have dots of their own, in escaped paths.
        Some(b'$') => function_of_symbol(without_late_suffixes(symbol)),
        Some(_) => canonical_data_symbol(symbol),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_and_copies_have_their_function_s_stem() {
        for (symbol, function, common) in [
            ("f", "f", "f"),
            ("f.resume", "f", "f"),
            ("f.llvm.12.cold", "f", "f"),
            ("f.cold.1", "f.cold.1", "f"),
            ("f.__uniq.7.llvm.12", "f.__uniq.7", "f.__uniq.7"),
            ("_ZN$LT$a..b$GT$E.llvm.3", "_ZN$LT$a..b$GT$E", "_ZN$LT$a..b$GT$E"),
        ] {
            assert_eq!(function_of_symbol(symbol.as_bytes()), function.as_bytes());
            assert_eq!(stem(symbol.as_bytes()), common.as_bytes());
        }
    }
}
