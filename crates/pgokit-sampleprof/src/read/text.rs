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

use foldhash::HashMap;
use memchr::{memchr, memmem, memrchr};
use pgokit_base::text::{self, quote};

use super::{Parsed, ReadOptions};
use crate::error::ReadError;
use crate::model::{Attributes, Frame, Inlined, Line, Location, MAX_DEPTH, Samples, Target};
use crate::names::{Name, NameId};

/// What a line should have been.
type Expected = &'static str;

const FUNCTION: Expected = "'name:TOTAL:CALLS', or a line that is indented with spaces";
const BODY: Expected = "'OFFSET[.NUM]: SAMPLES[ name:NUM]...' or 'OFFSET[.NUM]: name:TOTAL'";
const PLACE: Expected = "'OFFSET[.NUM]', with an offset of 65535 at most";
const VTABLES: Expected = "'OFFSET[.NUM]: vtables name:NUM...'";
const METADATA: Expected = "'!CFGChecksum: NUM', '!Attributes: NUM' or '!Flat'";

pub(super) fn looks_like_text(bytes: &[u8]) -> bool {
    let head = text::decode(&bytes[..bytes.len().min(64)]);
    !head.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

pub(super) fn starts_with_function(head: &[u8]) -> bool {
    text::lines(&text::decode(head)).next().is_some_and(|line| heading(line.text).is_some())
}

pub(super) fn read(
    bytes: &[u8],
    options: ReadOptions,
    parsed: &mut Parsed,
) -> Result<(), ReadError> {
    let text = text::decode(bytes);
    match text::lines(&text).next() {
        None => return Err(ReadError::Empty),
        Some(line) if line.text.starts_with(b":") && heading(line.text).is_none() => {
            return Err(ReadError::WrongKind("an instrumentation profile"));
        }
        Some(_) => {}
    }
    let first_zero = memchr(0, &text).unwrap_or(usize::MAX);
    let mut parser = Parser {
        mask: options.mask(parsed.traits),
        parsed,
        ids: HashMap::default(),
        context: Box::default(),
        open: Vec::new(),
        metadata_indent: 0,
    };
    for (number, range) in (1..).zip(text::line_ranges(&text)) {
        let line = text[range.clone()].trim_ascii_end();
        let indent = line.iter().take_while(|&&byte| byte == b' ').count();
        let outcome = match line.trim_ascii_start().first() {
            _ if range.contains(&first_zero) => Err("text without zero bytes"),
            None | Some(b'#') => Ok(()),
            _ if line[indent].is_ascii_whitespace() => Err("indentation by spaces, not tabs"),
            _ if indent == 0 => parser.function(line),
            _ => parser.indented(indent, &line[indent..]),
        };
        outcome.map_err(|expected| ReadError::Syntax {
            line: number,
            expected,
            found: quote(line),
        })?;
        if parser.open.len() > MAX_DEPTH + 1 {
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
    /// That of the function being read.
    context: Box<[Frame]>,
    /// That function, and the inlined calls that the current line is in.
    open: Vec<Inlined>,
    /// Metadata ends a function, so no samples may follow at this indentation.
    metadata_indent: usize,
}

impl<'a> Parser<'a, '_> {
    fn name(&mut self, text: &'a [u8]) -> NameId {
        *self.ids.entry(text).or_insert_with(|| self.parsed.names.push(Name::Text(text)))
    }

    /// Ends all but the `depth` outermost functions.
    fn close(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(done) = self.open.pop()
        {
            match self.open.last_mut() {
                Some(caller) => caller.samples.inlined.push(done),
                None => _ = self.parsed.insert(std::mem::take(&mut self.context), done.samples),
            }
        }
    }

    fn function(&mut self, line: &'a [u8]) -> Result<(), Expected> {
        let (name, total, head) = heading(line).ok_or(FUNCTION)?;
        let is_first = self.open.is_empty();
        self.close(0);
        let has_context = name.starts_with(b"[");
        if !is_first && has_context != self.parsed.traits.contexts {
            return Err("a [context] for every function of the file, or for none");
        }
        self.parsed.traits.contexts = has_context;
        self.context = match has_context {
            true => self.context(name).ok_or("'[caller:OFFSET[.NUM] @ ... @ name]:TOTAL:CALLS'")?,
            false => Box::new([Frame::last(self.name(name))]),
        };
        let (at, name) = (Location::default(), self.context[0].name);
        self.open.push(Inlined {
            at,
            name,
            samples: Samples { total, head, ..Samples::default() },
        });
        self.metadata_indent = 0;
        Ok(())
    }

    fn context(&mut self, text: &'a [u8]) -> Option<Box<[Frame]>> {
        let mut rest = text.strip_prefix(b"[")?.strip_suffix(b"]")?;
        let mut frames = Vec::new();
        while let Some(end) = memmem::find(rest, b" @ ") {
            let (name, at) = frame(&rest[..end])?;
            frames.push(Frame { name: self.name(name), at });
            rest = &rest[end + 3..];
        }
        frames.push(Frame::last(self.name(frame(rest)?.0)));
        Some(frames.into())
    }

    fn indented(&mut self, indent: usize, line: &'a [u8]) -> Result<(), Expected> {
        self.close(indent);
        let mut owner = self.open.pop().ok_or("'name:TOTAL:CALLS', without indentation")?;
        let callee = if let Some(metadata) = line.strip_prefix(b"!") {
            self.metadata(metadata, &mut owner.samples).ok_or(METADATA)?;
            self.parsed.traits.probes |= self.open.is_empty() && owner.samples.checksum != 0;
            self.metadata_indent = indent;
            None
        } else if indent == self.metadata_indent {
            return Err("a function's samples before its metadata");
        } else {
            self.body(line, &mut owner.samples)?
        };
        self.open.push(owner);
        self.open.extend(callee);
        Ok(())
    }

    fn metadata(&mut self, text: &[u8], samples: &mut Samples) -> Option<()> {
        if let Some(checksum) = text.strip_prefix(b"CFGChecksum:") {
            samples.checksum = decimal(checksum.trim_ascii())?;
        } else if let Some(bits) = text.strip_prefix(b"Attributes:") {
            samples.attributes = Attributes(decimal(bits.trim_ascii())?.try_into().ok()?);
            self.parsed.traits.preinlined |= samples.attributes.has(Attributes::SHOULD_BE_INLINED);
        } else if text != b"Flat" {
            return None;
        }
        Some(())
    }

    /// Gives the inlined call that the line starts, if it does.
    fn body(&mut self, line: &'a [u8], samples: &mut Samples) -> Result<Option<Inlined>, Expected> {
        let (place, rest) = split_at_first(line, b':').ok_or(BODY)?;
        let mut at = location(place).ok_or(PLACE)?;
        at.discriminator &= self.mask;
        let rest = rest.trim_ascii_start();
        if let Some(vtables) = rest.strip_prefix(b"vtables ") {
            return self.targets(at, vtables, &mut samples.vtables).map(|()| None).ok_or(VTABLES);
        }
        let (first, calls) = split_at_first(rest, b' ').unwrap_or((rest, b""));
        if let Some(count) = decimal(first) {
            samples.lines.push(Line { at, count });
            return self.targets(at, calls, &mut samples.calls).map(|()| None).ok_or(BODY);
        }
        let (name, total) = counted(rest).ok_or(BODY)?;
        self.metadata_indent = 0;
        let samples = Samples { total, ..Samples::default() };
        Ok(Some(Inlined { at, name: self.name(name), samples }))
    }

    /// A name that is not mangled may hold spaces and colons, so it lasts up to a word that ends in
    /// a colon and a number.
    fn targets(&mut self, at: Location, text: &'a [u8], targets: &mut Vec<Target>) -> Option<()> {
        let (mut rest, mut searched) = (text.trim_ascii_start(), 0);
        while !rest.is_empty() {
            let end = memchr(b' ', rest.get(searched..)?).map_or(rest.len(), |at| searched + at);
            let digits = memrchr(b':', &rest[searched..end]).map(|colon| searched + colon + 1);
            match digits.and_then(|start| Some((start, decimal(&rest[start..end])?))) {
                Some((1, _)) => return None,
                Some((start, count)) => {
                    targets.push(Target { at, name: self.name(&rest[..start - 1]), count });
                    (rest, searched) = (rest[end..].trim_ascii_start(), 0);
                }
                None => searched = end + 1,
            }
        }
        Some(())
    }
}

#[inline]
fn split_at_first(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    // The fields are too short for `memchr` to pay.
    text.iter().position(|&byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

#[inline]
fn decimal(text: &[u8]) -> Option<u64> {
    let push = |number: u64, &byte: &u8| {
        byte.is_ascii_digit().then_some(number.checked_mul(10)?.checked_add((byte & 15).into())?)
    };
    text.iter().try_fold(0, push).filter(|_| !text.is_empty())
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

#[inline]
fn location(text: &[u8]) -> Option<Location> {
    let (offset, discriminator) = split_at_first(text, b'.').unwrap_or((text, b"0"));
    Some(Location {
        offset: decimal(offset)?.try_into().ok()?,
        discriminator: decimal(discriminator)?.try_into().ok()?,
    })
}

/// `name` or `name:PLACE`.
fn frame(text: &[u8]) -> Option<(&[u8], Location)> {
    let is_place = |text: &[u8]| text.first().is_some_and(|it| it.is_ascii_digit() || *it == b'-');
    let (name, at) = match memrchr(b':', text) {
        Some(colon) if is_place(&text[colon + 1..]) => {
            (&text[..colon], location(&text[colon + 1..])?)
        }
        _ => (text, Location::default()),
    };
    (!name.is_empty()).then_some((name, at))
}
