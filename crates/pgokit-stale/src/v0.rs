//! Digests of Rust symbols in the v0 scheme.
//!
//! A back-reference is a byte offset, so it changes with the length of every crate disambiguator
//! before it. Demangled text is free of that, but it also drops what tells two items of one name
//! in one function apart. So each path, type and constant is reduced to a digest of its parts, and
//! a back-reference to the digest of what it points at, which takes linear time.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

/// Deep enough for real types, and shallow enough for an unoptimised build's stack.
const MAX_DEPTH: u32 = 400;

/// What a digest covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// All that tells a function from the others of its build.
    Exact,
    /// That, without crate disambiguators and the places of `impl` blocks.
    Lasting,
}

/// The digests of a symbol's two paths.
#[derive(Clone, Copy)]
pub(crate) struct Digests {
    pub(crate) item: u128,
    /// The crate that made this copy, unless that is the item's own.
    pub(crate) instantiator: Option<u128>,
}

/// Returns `None` for anything but a v0 symbol.
pub(crate) fn digests(symbol: &str, detail: Detail) -> Option<Digests> {
    let text = symbol.strip_prefix("_R")?.as_bytes();
    let mut parser =
        Parser { text, at: 0, depth: 0, detail, parts: Vec::new(), seen: HashMap::default() };
    let item = parser.whole_path()?;
    let instantiator = if parser.peek().is_some() { Some(parser.whole_path()?) } else { None };
    (parser.at == text.len()).then_some(Digests { item, instantiator })
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    depth: u32,
    detail: Detail,
    /// The parts so far of each node that is open, the innermost last.
    parts: Vec<u8>,
    /// The digest of the node at each offset.
    seen: HashMap<usize, u128>,
}

impl Parser<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.at += 1;
        self.parts.push(byte);
        Some(byte)
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.next().is_some()
    }

    /// Passes over a number that ends in `_`.
    fn number(&mut self) -> Option<()> {
        while !self.eat(b'_') {
            self.next().filter(u8::is_ascii_alphanumeric)?;
        }
        Some(())
    }

    fn tagged_number(&mut self, tag: u8) -> Option<()> {
        if self.eat(tag) { self.number() } else { Some(()) }
    }

    fn identifier(&mut self) -> Option<()> {
        self.eat(b'u');
        let mut length = usize::from(self.next().filter(u8::is_ascii_digit)? - b'0');
        while length > 0 && self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            length = length.checked_mul(10)?.checked_add(usize::from(self.next()? - b'0'))?;
        }
        self.eat(b'_');
        self.parts.extend(self.text.get(self.at..)?.get(..length)?);
        self.at += length;
        Some(())
    }

    fn list(&mut self, item: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        while !self.eat(b'E') {
            item(self)?;
        }
        Some(())
    }

    /// Parses something that only an exact digest covers.
    fn passing(&mut self, parse: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let mark = self.parts.len();
        parse(self)?;
        if self.detail == Detail::Lasting {
            self.parts.truncate(mark);
        }
        Some(())
    }

    /// Parses a back-reference, or else the `body` that follows a tag, and leaves its digest.
    fn node(&mut self, body: fn(&mut Self, u8) -> Option<()>) -> Option<()> {
        let (start, mark) = (self.at, self.parts.len());
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
        let digest = match self.next()? {
            b'B' => {
                self.number()?;
                *self.seen.get(&base_62(&self.text[start + 1..self.at - 1])?)?
            }
            tag => {
                body(self, tag)?;
                xxh3_128(&self.parts[mark..])
            }
        };
        self.depth -= 1;
        self.seen.insert(start, digest);
        self.parts.truncate(mark);
        self.parts.extend(digest.to_le_bytes());
        Some(())
    }

    fn path(&mut self) -> Option<()> {
        self.node(Self::path_body)
    }

    fn whole_path(&mut self) -> Option<u128> {
        self.parts.clear();
        self.path()?;
        Some(xxh3_128(&self.parts))
    }

    fn ty(&mut self) -> Option<()> {
        self.node(Self::type_body)
    }

    fn constant(&mut self) -> Option<()> {
        self.node(Self::constant_body)
    }

    fn argument(&mut self) -> Option<()> {
        if self.eat(b'L') {
            self.number()
        } else if self.eat(b'K') {
            self.constant()
        } else {
            self.ty()
        }
    }

    fn path_body(&mut self, tag: u8) -> Option<()> {
        match tag {
            b'C' => {
                self.passing(|parser| parser.tagged_number(b's'))?;
                self.identifier()
            }
            b'M' | b'X' | b'Y' => {
                if tag != b'Y' {
                    self.passing(|parser| parser.tagged_number(b's').and_then(|()| parser.path()))?;
                }
                self.ty()?;
                if tag == b'M' { Some(()) } else { self.path() }
            }
            b'N' => {
                self.next()?;
                self.path()?;
                self.tagged_number(b's')?;
                self.identifier()
            }
            b'I' => self.path().and_then(|()| self.list(Self::argument)),
            _ => None,
        }
    }

    fn type_body(&mut self, tag: u8) -> Option<()> {
        match tag {
            b'a'..=b'z' => Some(()),
            b'A' => self.ty().and_then(|()| self.constant()),
            b'S' | b'P' | b'O' => self.ty(),
            b'R' | b'Q' => self.tagged_number(b'L').and_then(|()| self.ty()),
            b'T' => self.list(Self::ty),
            b'F' => {
                self.tagged_number(b'G')?;
                self.eat(b'U');
                if self.eat(b'K') && !self.eat(b'C') {
                    self.identifier()?;
                }
                self.list(Self::ty)?;
                self.ty()
            }
            b'D' => {
                self.tagged_number(b'G')?;
                self.list(|parser| {
                    parser.path()?;
                    while parser.eat(b'p') {
                        parser.identifier()?;
                        parser.argument()?;
                    }
                    Some(())
                })?;
                self.tagged_number(b'L')
            }
            _ => self.path_body(tag),
        }
    }

    fn constant_body(&mut self, tag: u8) -> Option<()> {
        match tag {
            b'p' => Some(()),
            b'a'..=b'z' => self.number(),
            b'R' | b'Q' => self.constant(),
            b'A' | b'T' => self.list(Self::constant),
            b'V' => match self.path().and_then(|()| self.next())? {
                b'U' => Some(()),
                b'T' => self.list(Self::constant),
                b'S' => self.list(|parser| {
                    parser.tagged_number(b's')?;
                    parser.identifier()?;
                    parser.constant()
                }),
                _ => None,
            },
            _ => None,
        }
    }
}

/// No digits are 0, and any others one more than they spell.
fn base_62(digits: &[u8]) -> Option<usize> {
    let spelled = digits.iter().try_fold(0usize, |value, &digit| {
        let upper = if digit.is_ascii_uppercase() { 26 } else { 0 };
        value.checked_mul(62)?.checked_add((char::from(digit).to_digit(36)? + upper) as usize)
    })?;
    spelled.checked_add(usize::from(!digits.is_empty()))
}

#[cfg(test)]
mod tests {
    use pgokit_profdata::Profile;

    use super::{Detail, MAX_DEPTH, digests};

    fn digest(symbol: &str, detail: Detail) -> Option<u128> {
        digests(symbol, detail).map(|digests| digests.item)
    }

    #[test]
    fn each_symbol_of_a_real_build_has_its_own_digest() {
        let path = "../../testdata/instr/rustc-1.95/rust-coverage.profdata";
        let profile = Profile::read(path.as_ref()).unwrap();
        let mut seen = std::collections::HashMap::new();
        for function in profile.functions() {
            let symbol = str::from_utf8(function.name()).unwrap();
            let exact = digest(symbol, Detail::Exact).expect(symbol);
            assert_eq!(*seen.entry(exact).or_insert(symbol), symbol);
            // A cut falls inside the path, or at most drops the instantiating crate.
            let cuts = (0..symbol.len()).filter_map(|end| digest(&symbol[..end], Detail::Exact));
            assert!(cuts.into_iter().all(|cut| cut == exact), "{symbol}");
        }
        assert!(seen.len() > 3);
    }

    #[test]
    fn only_crates_and_impl_blocks_lose_their_disambiguators() {
        let same = |a, b, detail| digest(a, detail).expect(a) == digest(b, detail).expect(b);
        for (a, b) in [("_RNvCs1_1a1f", "_RNvCs2_1a1f"), ("_RNvMC1ah1f", "_RNvMs_NtC1a1mh1f")] {
            assert!(same(a, b, Detail::Lasting) && !same(a, b, Detail::Exact), "{a}");
        }
        assert!(!same("_RNCNvC1a1f0", "_RNCNvC1a1fs_0", Detail::Lasting));
        assert!(!same("_RINvC1a1fKj1_E", "_RINvC1a1fKj2_E", Detail::Lasting));
    }

    #[test]
    fn depth_is_limited_and_a_reference_must_point_back() {
        let nested = |depth| format!("_RINvC1a1f{}hE", "S".repeat(depth));
        assert!(digest(&nested(MAX_DEPTH as usize - 2), Detail::Exact).is_some());
        assert_eq!(digest(&nested(1_000_000), Detail::Exact), None);
        for symbol in ["_RB_", "_RNvB_1f", "_RNvBzzzzzzzzzzzzzzzz_1f", "_RC99999999999999999999a"] {
            assert_eq!(digest(symbol, Detail::Exact), None, "{symbol}");
        }
    }
}
