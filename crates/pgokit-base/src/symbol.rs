//! The parts of a function's name. This is the only code that takes one apart.
//!
//! ```text
//! app.5f2c-cgu.3;_ZN3app4main17h0123456789abcdefE.llvm.42
//! └─── file ───┘ └──────────────── mangled ─────────────┘
//!                            └─ legacy hash ──┘ └ suffix ┘
//! ```
//!
//! Only a local function has a file, for which rustc gives a codegen unit. Where a format's bytes
//! depend on a rule of LLVM's or BOLT's own, a function here has just that rule.

use std::borrow::Cow;

use memchr::{memchr, memmem, memrchr};

/// What `-funique-internal-linkage-names` puts after a static function's name, before a number.
pub const UNIQUE: &str = ".__uniq.";
/// What ThinLTO puts after a local function that it exports, before a hash of the module.
const PROMOTED: &str = ".llvm.";

/// A name's file, if it has one, and the rest. Neither need be UTF-8.
pub fn split_file(name: &[u8]) -> (Option<&[u8]>, &[u8]) {
    let last = |separator| memrchr(separator, name);
    let semicolon = last(b';');
    // Before LLVM 18 the separator was a colon. A path may hold either, and so may a name that is not
    // mangled, such as `a::f` or Objective-C's `-[Class method:]`.
    let colon = last(b':').filter(|&at| {
        let is_mangled = [b"_Z", b"_R"].iter().any(|start| name[at + 1..].starts_with(*start));
        let is_in_name = name.ends_with(b"]") || name[..at].ends_with(b":");
        is_mangled || (semicolon.is_none() && !is_in_name)
    });
    match semicolon.max(colon) {
        Some(at) => (Some(&name[..at]), &name[at + 1..]),
        None => (None, name),
    }
}

/// The file and the rest as LLVM's tools have them, which cut at the first semicolon.
pub fn split_file_as_llvm(name: &[u8]) -> (&[u8], &[u8]) {
    match memchr(b';', name) {
        Some(at) if at + 1 < name.len() => (&name[..at], &name[at + 1..]),
        _ => (b"", name),
    }
}

/// `file:name`, which LLVM tries when a profile has no `file;name`.
pub fn older_spelling(name: &[u8]) -> Option<Vec<u8>> {
    let (file, rest) = split_file(name);
    Some([file?, b":", rest].concat()).filter(|older| older != name)
}

/// The crate of a codegen unit, which is named `crate.hash-cgu.N`. `None` for a source file.
pub fn crate_of_unit(file: &str) -> Option<&str> {
    file.rsplit_once("-cgu.")?.0.split('.').next()
}

/// A name that is UTF-8, cut after its file.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    /// The source file, or rustc's codegen unit.
    pub file: Option<&'a str>,
    /// The symbol, with any suffix.
    pub mangled: &'a str,
}

impl<'a> Symbol<'a> {
    /// Cuts a name as [`split_file`] does.
    pub fn split(name: &'a str) -> Self {
        let (file, rest) = split_file(name.as_bytes());
        Self { file: file.map(|it| &name[..it.len()]), mangled: &name[name.len() - rest.len()..] }
    }

    /// For a Rust name in the legacy scheme, all before its hash, and the hash with its `h`.
    pub fn legacy(self) -> Option<(&'a str, &'a str)> {
        let text = self.mangled;
        // Mach-O puts one more underscore before each symbol.
        text.strip_prefix("_ZN").or_else(|| text.strip_prefix("__ZN"))?;
        text.rmatch_indices("17h").find_map(|(at, _)| {
            let hash = text.get(at + 2..at + 20)?.strip_suffix('E')?;
            hash[1..].bytes().all(|byte| byte.is_ascii_hexdigit()).then_some((&text[..at], hash))
        })
    }

    /// Whether the name is mangled in either of Rust's schemes.
    pub fn is_rust(self) -> bool {
        self.mangled.starts_with("_R") || self.legacy().is_some()
    }

    /// A mangled name, and its suffixes. A legacy Rust name may have dots before its hash.
    pub fn split_suffixes(self) -> (&'a str, &'a str) {
        let from = self.legacy().map_or(0, |(path, _)| path.len());
        let text = self.mangled;
        text.split_at(text[from..].find('.').map_or(text.len(), |dot| from + dot))
    }
}

/// Where a symbol has [`UNIQUE`].
pub fn unique_suffix(symbol: &[u8]) -> Option<usize> {
    memmem::find(symbol, UNIQUE.as_bytes())
}

/// A symbol without [`UNIQUE`] and its number.
pub fn without_unique_suffix(symbol: &str) -> Cow<'_, str> {
    without_numbered(symbol, UNIQUE)
}

/// A symbol without the suffixes that hold a hash of its module or of that module's path.
pub fn without_hashed_suffixes(symbol: &str) -> String {
    without_unique_suffix(&without_numbered(symbol, PROMOTED)).into_owned()
}

fn without_numbered<'a>(symbol: &'a str, suffix: &str) -> Cow<'a, str> {
    let Some((before, after)) = symbol.rsplit_once(suffix) else { return symbol.into() };
    let rest = after.trim_start_matches(|character: char| character.is_ascii_digit());
    let is_number = rest.len() < after.len() && (rest.is_empty() || rest.starts_with('.'));
    if is_number { [before, rest].concat().into() } else { symbol.into() }
}

/// A function's symbol without the suffixes that LLVM adds after it has applied a profile.
pub fn without_late_suffixes(mut symbol: &[u8]) -> &[u8] {
    for suffix in [PROMOTED, ".part."] {
        if let Some(at) = memmem::rfind(symbol, suffix.as_bytes())
            && !symbol[at + suffix.len()..].contains(&b'.')
        {
            symbol = &symbol[..at];
        }
    }
    symbol
}

/// A variable's symbol as LLVM's profiles have it: with no suffix but [`UNIQUE`].
pub fn canonical_data_symbol(symbol: &[u8]) -> &[u8] {
    let kept = unique_suffix(symbol).map_or(0, |at| at + UNIQUE.len());
    match memchr(b'.', &symbol[kept..]).map(|at| kept + at) {
        None | Some(0) => symbol,
        Some(end) => &symbol[..end],
    }
}

/// The function that a fragment such as `f.cold`, `f.cold.1` or `f.warm` was split from.
pub fn parent_of_fragment(symbol: &[u8]) -> Option<&[u8]> {
    let is_suffix = |window: &[u8]| window == b".cold" || window == b".warm";
    Some(&symbol[..symbol.windows(5).rposition(is_suffix)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_separator_ends_a_file_unless_it_is_part_of_the_path_or_the_name() {
        for (name, file, mangled) in [
            ("main", None, "main"),
            ("a.c;f", Some("a.c"), "f"),
            ("a.c:f", Some("a.c"), "f"),
            (r"C:\a;b.c;f", Some(r"C:\a;b.c"), "f"),
            (r"C:\a;b.cpp:_ZL1fv", Some(r"C:\a;b.cpp"), "_ZL1fv"),
            ("a.m;-[A b:c:]", Some("a.m"), "-[A b:c:]"),
            ("-[A b:c:]", None, "-[A b:c:]"),
            ("a::f", None, "a::f"),
        ] {
            let symbol = Symbol::split(name);
            assert_eq!((symbol.file, symbol.mangled), (file, mangled));
        }
        assert_eq!(older_spelling(b"a;b.c;f").unwrap(), b"a;b.c:f");
        assert_eq!((older_spelling(b"a.c:f"), older_spelling(b"f")), (None, None));
    }

    #[test]
    fn the_dots_of_a_legacy_name_start_no_suffix() {
        let symbol = Symbol::split("app.1f-cgu.0;_ZN4a..b17h0123456789abcdefE.llvm.7");
        assert_eq!(symbol.legacy(), Some(("_ZN4a..b", "h0123456789abcdef")));
        assert_eq!(symbol.split_suffixes().1, ".llvm.7");
        assert_eq!(symbol.file.and_then(crate_of_unit), Some("app"));
    }

    #[test]
    fn only_final_suffixes_of_later_passes_are_dropped() {
        for (symbol, name) in [
            ("f.llvm.12", "f"),
            ("f.part.1.llvm.12", "f"),
            ("f.llvm.12.cold", "f.llvm.12.cold"),
            ("f.__uniq.7.llvm.12", "f.__uniq.7"),
        ] {
            assert_eq!(without_late_suffixes(symbol.as_bytes()), name.as_bytes());
        }
    }

    #[test]
    fn only_a_suffix_with_a_number_is_a_hash() {
        assert_eq!(without_hashed_suffixes("f.__uniq.12.llvm.34.cold"), "f.cold");
        assert_eq!(without_hashed_suffixes("f.llvm.x1"), "f.llvm.x1");
    }
}
