//! The parts of a name in a profile.

use crate::demangle;

/// A name in a profile. That of a local symbol starts with its source file.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    /// The source file, or rustc's codegen unit.
    pub file: Option<&'a str>,
    /// The symbol, with any suffix.
    pub mangled: &'a str,
}

impl<'a> Symbol<'a> {
    /// Cuts a name after its file.
    pub fn split(name: &'a str) -> Self {
        // Older compilers used a colon, which Objective-C's `-[Class method:]` holds as well.
        let older = || name.rsplit_once(':').filter(|_| !name.ends_with(']'));
        match name.rsplit_once(';').or_else(older) {
            Some((file, mangled)) => Self { file: Some(file), mangled },
            None => Self { file: None, mangled: name },
        }
    }

    /// The path and the hash of a Rust name in the legacy scheme.
    pub fn legacy(self) -> Option<(&'a str, &'a str)> {
        let rest = self.mangled.strip_prefix("_ZN")?;
        rest.rmatch_indices("17h").find_map(|(at, _)| {
            let hash = rest.get(at + 2..at + 20)?.strip_suffix('E')?;
            hash[1..].bytes().all(|byte| byte.is_ascii_hexdigit()).then_some((&rest[..at], hash))
        })
    }

    /// Whether the name is mangled in either of Rust's schemes.
    pub fn is_rust(self) -> bool {
        self.mangled.starts_with("_R") || self.legacy().is_some()
    }

    /// The function, without its file.
    pub fn demangled(self) -> String {
        demangle(self.mangled.as_bytes()).unwrap_or_else(|| self.mangled.to_owned())
    }
}
