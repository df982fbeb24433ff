//! The kinds of line in a dump.
//!
//! ```text
//! ------------------------------------------------------------------------
//! static Sites::test(Ljava/lang/Object;)I
//!   interpreter_invocation_count:       44960
//!    1 instanceof 8 <Sites$Shape>
//!   0    bci: 1    ReceiverTypeData   flags(1) count(8941) entries(1)
//!                                     'java/lang/String'(13411 0.33)
//! ```
//!
//! Columns differ between releases and run together when a number is wide, so none is relied on.

use memchr::{memchr, memmem, memrchr};

use super::bytecode::Instruction;

/// What follows a method's name, in every release.
pub(super) const OPENING: &[u8] = b"interpreter_invocation_count:";
const RULE: [u8; 72] = [b'-'; 72];

pub(super) enum Line<'a> {
    /// The dashes before and after each method.
    Rule,
    /// The first counter of a method.
    Opening(Option<u64>),
    Instruction(Instruction<'a>),
    /// The data of the instruction before it, and where in the method's data it starts.
    Record {
        offset: u32,
        index: u32,
        record: Record,
    },
    /// One of a site's types, as HotSpot spells it.
    Row {
        name: &'a [u8],
        count: u64,
    },
    /// The second line of a branch.
    NotTaken(u64),
    /// A further line of a switch.
    Arm(u64),
    /// The last line of a dump.
    End,
    /// A method's name, a line of no interest, or the program's own output.
    Other,
}

pub(super) enum Record {
    Types(Types),
    Branch {
        taken: u64,
    },
    Jump {
        taken: u64,
    },
    Switch {
        default: u64,
    },
    /// A kind that holds nothing of interest.
    Other,
    /// A known kind that lacks a field.
    Damaged,
}

/// The first line of a call or a type check.
#[derive(Clone, Copy)]
pub(super) struct Types {
    pub(super) null_seen: bool,
    pub(super) count: u64,
    /// Only up to JDK 21.
    pub(super) nonprofiled: Option<u64>,
    pub(super) rows: u32,
}

/// Classifies a line that has no white space at its ends.
pub(super) fn classify(text: &[u8]) -> Line<'_> {
    let known = match text.first() {
        Some(b'0'..=b'9') => numbered(text),
        Some(b'\'' | b'{') => row(text),
        Some(b'n') => last_field(&mut &*text, b"not taken").map(Line::NotTaken),
        Some(b'c') => count_before_displacement(text, b"count").map(Line::Arm),
        Some(b'i') => text.strip_prefix(OPENING).map(|n| Line::Opening(number(n.trim_ascii()))),
        Some(b'T') => text.starts_with(b"Total MDO size").then_some(Line::End),
        _ => None,
    };
    // The first rule goes on the program's last line, if that was not ended.
    known.unwrap_or(if text.ends_with(&RULE) { Line::Rule } else { Line::Other })
}

fn number(digits: &[u8]) -> Option<u64> {
    let value = |sum: u64, digit: &u8| {
        sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    };
    digits.iter().try_fold(0, value).filter(|_| !digits.is_empty())
}

/// The number that `text` starts with, and what follows it and any spaces.
pub(super) fn leading_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
    Some((number(digits)?.try_into().ok()?, rest.trim_ascii_start()))
}

fn numbered(text: &[u8]) -> Option<Line<'_>> {
    let (first, rest) = leading_number(text)?;
    let Some(rest) = rest.strip_prefix(b"bci:") else {
        return Instruction::parse(first, rest).map(Line::Instruction);
    };
    let (index, rest) = leading_number(rest.trim_ascii_start())?;
    Some(Line::Record { offset: first, index, record: record(rest).unwrap_or(Record::Damaged) })
}

/// Fields are taken from the end, since a trap before them can name any method.
fn record(text: &[u8]) -> Option<Record> {
    Some(match text.split(|&byte| byte == b' ').next()? {
        b"VirtualCallData" | b"ReceiverTypeData" => Record::Types(types(text)?),
        b"BranchData" => Record::Branch { taken: count_before_displacement(text, b"taken")? },
        b"JumpData" => Record::Jump { taken: count_before_displacement(text, b"taken")? },
        b"MultiBranchData" => {
            Record::Switch { default: count_before_displacement(text, b"default_count")? }
        }
        b"CounterData" | b"BitData" | b"RetData" => Record::Other,
        _ => return None,
    })
}

fn types(mut text: &[u8]) -> Option<Types> {
    let rows = last_field(&mut text, b"entries")?.try_into().ok()?;
    let nonprofiled = last_field(&mut text, b"nonprofiled_count");
    let count = last_field(&mut text, b"count")?;
    let flags = memmem::rfind(text, b"flags(").and_then(|at| leading_number(&text[at + 6..]));
    let null_seen = flags.is_some_and(|(flags, _)| flags & 1 == 1);
    Some(Types { null_seen, count, nonprofiled, rows })
}

/// Splits `before(inside)`.
fn last_parentheses(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = text.strip_suffix(b")")?;
    memrchr(b'(', text).map(|at| (&text[..at], &text[at + 1..]))
}

/// Takes `name(number)` off the end of `text`.
fn last_field(text: &mut &[u8], name: &[u8]) -> Option<u64> {
    let (before, inside) = last_parentheses(text)?;
    let (rest, value) = (before.strip_suffix(name)?, number(inside)?);
    *text = rest.trim_ascii_end();
    Some(value)
}

fn count_before_displacement(text: &[u8], name: &[u8]) -> Option<u64> {
    let before = last_parentheses(text)?.0.strip_suffix(b"displacement")?;
    last_field(&mut before.trim_ascii_end(), name)
}

/// The ratio after the count is of no use: it can be negative or infinite.
fn row(text: &[u8]) -> Option<Line<'_>> {
    let (name, inside) = last_parentheses(text)?;
    let count = number(&inside[..memchr(b' ', inside)?])?;
    Some(Line::Row { name, count })
}

/// Undoes the escapes of the XML log, using `buffer` if there are any.
pub(super) fn unescape<'a>(mut text: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    const ESCAPES: [(&[u8], u8); 5] =
        [(b"&lt;", b'<'), (b"&gt;", b'>'), (b"&apos;", b'\''), (b"&quot;", b'"'), (b"&amp;", b'&')];
    buffer.clear();
    while let Some(at) = memchr(b'&', text) {
        let known = ESCAPES.into_iter().find(|(escape, _)| text[at..].starts_with(escape));
        let (escape, byte) = known.unwrap_or((b"&", b'&'));
        buffer.extend_from_slice(&text[..at]);
        buffer.push(byte);
        text = &text[at + escape.len()..];
    }
    if buffer.is_empty() {
        return text;
    }
    buffer.extend_from_slice(text);
    buffer
}
