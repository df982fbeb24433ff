//! Reading text profiles.
//!
//! ```text
//! [main:2 @ work]:900:10     a name or a context, its total, and its calls
//!  1: 10                     a line's samples
//!  3.1: 40 foo:30 bar:10     with a discriminator, and what it called
//!  3.1: vtables _ZTV1A:30
//!  4: baz:850                an inlined call, whose lines are indented further
//!   1: 850
//!  !CFGChecksum: 1234
//! ```

use std::ops::Range;

use foldhash::HashMap;
use memchr::{memchr, memmem, memrchr};
use pgokit_base::text::{self, quote};

use super::forest::Lists;
use super::{Parsed, ReadOptions};
use crate::error::ReadError;
use crate::model::{Attributes, Frame, Line, Location, MAX_DEPTH, Target};
use crate::names::{Name, NameId};

/// What a line should have been.
type Expected = &'static str;

const FUNCTION: Expected = "'name:TOTAL:CALLS', or a line that is indented with spaces";
const CONTEXT: Expected = "'[caller:OFFSET[.NUM] @ ... @ name]', with offsets from 0 to 65535";
const BODY: Expected = "'OFFSET[.NUM]: SAMPLES[ name:NUM]...' or 'OFFSET[.NUM]: name:TOTAL'";
const PLACE: Expected = "'OFFSET[.NUM]', with an offset of 65535 at most";
const VTABLES: Expected = "'OFFSET[.NUM]: vtables name:NUM...'";
const METADATA: Expected = "'!CFGChecksum: NUM', '!Attributes: NUM' or '!Flat'";

pub(super) fn read(
    text: &[u8],
    options: ReadOptions,
    parsed: &mut Parsed,
) -> Result<(), ReadError> {
    text::lines(text).next().ok_or(ReadError::Empty)?;
    let first_zero = memchr(0, text).unwrap_or(usize::MAX);
    let mut parser = Parser {
        mask: options.mask(parsed.traits),
        parsed,
        ids: HashMap::default(),
        metadata_indent: 0,
    };
    for (number, range) in (1..).zip(text::line_ranges(text)) {
        let line = text[range.clone()].trim_ascii_end();
        let indent = line.iter().take_while(|&&byte| byte == b' ').count();
        let outcome = match &line[indent..] {
            _ if range.contains(&first_zero) => Err("text without zero bytes"),
            rest @ [b'0'..=b'9' | b'!', ..] if indent > 0 => parser.indented(indent, rest),
            rest if matches!(rest.trim_ascii_start(), [] | [b'#', ..]) => Ok(()),
            [first, ..] if first.is_ascii_whitespace() => Err("indentation by spaces, not tabs"),
            _ if indent == 0 => parser.function(line),
            _ => Err(BODY),
        };
        outcome.map_err(|expected| ReadError::Syntax {
            line: number,
            expected,
            found: quote(line),
        })?;
        if parser.parsed.forest.open.len() > MAX_DEPTH + 1 {
            return Err(ReadError::TooDeep { place: format!("line {number}") });
        }
    }
    parser.close(0);
    Ok(())
}

struct Parser<'a, 'p> {
    parsed: &'p mut Parsed,
    mask: u32,
    ids: HashMap<&'a [u8], NameId>,
    /// Metadata ends a function, so no samples may follow at this indentation.
    metadata_indent: usize,
}

impl<'a> Parser<'a, '_> {
    fn name(&mut self, text: &'a [u8]) -> NameId {
        *self.ids.entry(text).or_insert_with(|| self.parsed.names.push(Name::Text(text)))
    }

    /// Ends all but the `depth` outermost functions.
    #[inline]
    fn close(&mut self, depth: usize) {
        while self.parsed.forest.open.len() > depth {
            self.parsed.forest.close();
        }
    }

    fn function(&mut self, line: &'a [u8]) -> Result<(), Expected> {
        let (name, total, head) = heading(line).ok_or(FUNCTION)?;
        self.close(0);
        let has_context = name.starts_with(b"[");
        if !self.parsed.is_empty() && has_context != self.parsed.traits.contexts {
            return Err("a [context] for every function of the file, or for none");
        }
        self.parsed.traits.contexts = has_context;
        self.metadata_indent = 0;
        if has_context {
            let frames = self.context(name).ok_or(CONTEXT)?;
            self.parsed.forest.open_context(frames, total, head);
        } else {
            let name = self.name(name);
            self.parsed.forest.open_function(name, total, head);
        }
        Ok(())
    }

    fn context(&mut self, text: &'a [u8]) -> Option<Range<usize>> {
        let mut rest = text.strip_prefix(b"[")?.strip_suffix(b"]")?;
        let start = self.parsed.forest.frames.len();
        while let Some(end) = memmem::find(rest, b" @ ") {
            let (name, at) = frame(&rest[..end])?;
            let name = self.name(name);
            self.parsed.forest.frames.push(Frame { name, at });
            rest = &rest[end + 3..];
        }
        let name = self.name(frame(rest)?.0);
        self.parsed.forest.frames.push(Frame::last(name));
        Some(start..self.parsed.forest.frames.len())
    }

    #[inline]
    fn indented(&mut self, indent: usize, line: &'a [u8]) -> Result<(), Expected> {
        self.close(indent);
        if self.parsed.forest.open.is_empty() {
            Err("'name:TOTAL:CALLS', without indentation")
        } else if let Some(metadata) = line.strip_prefix(b"!") {
            self.metadata_indent = indent;
            self.metadata(metadata).ok_or(METADATA)
        } else if indent == self.metadata_indent {
            Err("a function's samples before its metadata")
        } else {
            self.body(line)
        }
    }

    fn metadata(&mut self, text: &[u8]) -> Option<()> {
        let Parsed { forest, traits, .. } = &mut self.parsed;
        let is_outermost = forest.open.len() == 1;
        let node = forest.open.last_mut()?;
        if let Some(checksum) = text.strip_prefix(b"CFGChecksum:") {
            node.checksum = decimal(checksum.trim_ascii())?;
            traits.probes |= is_outermost && node.checksum != 0;
        } else if let Some(bits) = text.strip_prefix(b"Attributes:") {
            node.attributes = Attributes(decimal(bits.trim_ascii())?.try_into().ok()?);
            traits.preinlined |= node.attributes.has(Attributes::SHOULD_BE_INLINED);
        } else if text != b"Flat" {
            return None;
        }
        Some(())
    }

    #[inline]
    fn body(&mut self, line: &'a [u8]) -> Result<(), Expected> {
        let (mut at, rest) = leading_location(line).ok_or(PLACE)?;
        at.discriminator &= self.mask;
        let rest = rest.strip_prefix(b":").ok_or(BODY)?.trim_ascii_start();
        if let Some((count, calls @ ([] | [b' ', ..]))) = leading_number(rest) {
            self.parsed.forest.pending.lines.push(Line { at, count });
            return self.targets(at, calls, |lists| &mut lists.calls).ok_or(BODY);
        }
        if let Some(vtables) = rest.strip_prefix(b"vtables ") {
            return self.targets(at, vtables, |lists| &mut lists.vtables).ok_or(VTABLES);
        }
        let (name, total) = counted(rest).ok_or(BODY)?;
        let name = self.name(name);
        self.parsed.forest.open_call(at, name, total);
        self.metadata_indent = 0;
        Ok(())
    }

    /// A name that is not mangled may hold spaces and colons, so it lasts up to a word that ends in
    /// a colon and a number.
    #[inline]
    fn targets(
        &mut self,
        at: Location,
        text: &'a [u8],
        list: impl Fn(&mut Lists) -> &mut Vec<Target>,
    ) -> Option<()> {
        let (mut rest, mut searched) = (text.trim_ascii_start(), 0);
        while !rest.is_empty() {
            let colon = searched + memchr(b':', &rest[searched..])?;
            searched = colon + 1;
            if let Some((count, after @ ([] | [b' ', ..]))) = leading_number(&rest[searched..]) {
                let name = self.name(Some(&rest[..colon]).filter(|name| !name.is_empty())?);
                list(&mut self.parsed.forest.pending).push(Target { at, name, count });
                (rest, searched) = (after.trim_ascii_start(), 0);
            }
        }
        Some(())
    }
}

/// A number, and what follows it.
#[inline]
fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut number, mut rest) = (0u64, text);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (number, rest) = (number.checked_mul(10)?.checked_add((digit & 15).into())?, after);
    }
    (rest.len() < text.len()).then_some((number, rest))
}

#[inline]
fn leading_location(text: &[u8]) -> Option<(Location, &[u8])> {
    let (offset, rest) = leading_number(text)?;
    let (discriminator, rest) = rest.strip_prefix(b".").map_or(Some((0, rest)), leading_number)?;
    let (offset, discriminator) = (offset.try_into().ok()?, discriminator.try_into().ok()?);
    Some((Location { offset, discriminator }, rest))
}

fn whole<T>((value, rest): (T, &[u8])) -> Option<T> {
    rest.is_empty().then_some(value)
}

fn decimal(text: &[u8]) -> Option<u64> {
    leading_number(text).and_then(whole)
}

/// `name:NUM`.
fn counted(text: &[u8]) -> Option<(&[u8], u64)> {
    let colon = memrchr(b':', text).filter(|&colon| colon > 0)?;
    Some((&text[..colon], decimal(&text[colon + 1..])?))
}

fn heading(line: &[u8]) -> Option<(&[u8], u64, u64)> {
    let (rest, head) = counted(line)?;
    counted(rest).map(|(name, total)| (name, total, head))
}

/// `name` or `name:PLACE`.
fn frame(text: &[u8]) -> Option<(&[u8], Location)> {
    let is_place = |text: &[u8]| text.first().is_some_and(|it| it.is_ascii_digit() || *it == b'-');
    let (name, at) = match memrchr(b':', text) {
        Some(colon) if is_place(&text[colon + 1..]) => {
            (&text[..colon], leading_location(&text[colon + 1..]).and_then(whole)?)
        }
        _ => (text, Location::default()),
    };
    (!name.is_empty()).then_some((name, at))
}
