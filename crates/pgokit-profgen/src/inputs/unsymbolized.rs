//! llvm-profgen's unsymbolized profile: counts by hexadecimal address, as text.
//!
//! ```text
//! [main:2 @ foo]     a context, if the profile has them: names, or with probes `[0x7f4 @ 0x7bf]`
//!   1                the number of ranges
//!   650-691:3        the first and the last instruction of each, and its count
//!   1                the number of branches
//!   691->650:2       the source and the target of each, and its count
//! ```

use std::fmt::Write;

use memchr::memmem;
use pgokit_base::text::{self, Line, quote};
use pgokit_binary::Address;
use pgokit_perf::OUTSIDE;
use pgokit_sampleprof::{Frame, Location, MAX_DEPTH};

use super::Gathered;
use super::script::{decimal, hexadecimal};
use crate::contexts::Context;
use crate::counts::{self, Counts, Pairs};
use crate::program::Program;
use crate::{Base, Error, Options};

/// The link-time address that stands for a branch's source outside the binary.
const EXTERNAL: u64 = 1;

/// The counts of one context, or all the counts of a profile without contexts.
#[derive(Debug, PartialEq, Eq)]
pub struct Block<'a> {
    /// The context, outermost first.
    pub context: Option<Vec<Step<'a>>>,
    /// The first address, the last address and the count of each range.
    pub ranges: Vec<[u64; 3]>,
    /// The source, the target and the count of each branch.
    pub branches: Vec<[u64; 3]>,
}

/// A frame of a context.
#[derive(Debug, PartialEq, Eq)]
pub enum Step<'a> {
    /// The address of a call.
    Call(u64),
    /// A function and, unless it is the last, where it calls the next.
    Function(&'a [u8], Location),
}

/// Reads a whole file.
pub fn parse(bytes: &[u8]) -> Result<Vec<Block<'_>>, Error> {
    let lines = text::lines(bytes).map(|line| Line { text: line.text.trim_ascii(), ..line });
    let mut lines = lines.filter(|line| !line.text.is_empty()).peekable();
    let (mut blocks, mut last) = (Vec::new(), 0);
    while let Some(first) = lines.peek() {
        let has_context = first.text.starts_with(b"[");
        let mut next = |expected| match lines.next() {
            Some(line) => {
                last = line.number;
                Ok((line.text, move || Error::Text {
                    line: line.number,
                    expected,
                    found: quote(line.text),
                }))
            }
            None => {
                Err(Error::Text { line: last + 1, expected, found: "the end of the file".into() })
            }
        };
        let mut context = None;
        if has_context {
            let (text, fault) = next("a context such as '[main:2 @ foo]'")?;
            context = Some(steps(text).ok_or_else(fault)?);
        }
        let mut list = |number, entry, arrow: &str| {
            let (text, fault) = next(number)?;
            let read = |_| {
                let (text, fault) = next(entry)?;
                triple(text, arrow).filter(|it| arrow == "->" || it[0] <= it[1]).ok_or_else(fault)
            };
            (0..decimal(text).ok_or_else(fault)?).map(read).collect::<Result<Vec<_>, Error>>()
        };
        let ranges = list("the number of ranges", "an ascending range such as '650-691:3'", "-")?;
        let branches = list("the number of branches", "a branch such as '691->650:2'", "->")?;
        blocks.push(Block { context, ranges, branches });
    }
    Ok(blocks)
}

fn triple(text: &[u8], arrow: &str) -> Option<[u64; 3]> {
    let (first, rest) = text.split_at(memmem::find(text, arrow.as_bytes())?);
    let (second, count) = split_last(&rest[arrow.len()..], b':')?;
    Some([hexadecimal(first)?, hexadecimal(second)?, decimal(count)?])
}

fn split_last(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memrchr(separator, text).map(|at| (&text[..at], &text[at + 1..]))
}

fn steps(text: &[u8]) -> Option<Vec<Step<'_>>> {
    let (mut rest, mut steps) = (text.strip_prefix(b"[")?.strip_suffix(b"]")?, Vec::new());
    while !rest.is_empty() {
        let end = memmem::find(rest, b" @ ");
        let word = &rest[..end.unwrap_or(rest.len())];
        steps.push(match word.strip_prefix(b"0x") {
            Some(digits) => Step::Call(hexadecimal(digits)?),
            None if end.is_none() => Step::Function(word, Location::default()),
            None => {
                let (name, place) = split_last(word, b':')?;
                let (offset, discriminator) = split_last(place, b'.').unwrap_or((place, b"0"));
                let offset = decimal(offset)?.try_into().ok()?;
                let discriminator = decimal(discriminator)?.try_into().ok()?;
                Step::Function(name, Location { offset, discriminator })
            }
        });
        rest = end.map_or(&[], |end| &rest[end + 3..]);
    }
    Some(steps).filter(|steps| steps.len() <= MAX_DEPTH)
}

pub(super) fn read(
    bytes: &[u8],
    program: &mut Program,
    options: &Options,
) -> Result<Gathered, Error> {
    let (mut gathered, Address(base)) = (Gathered::default(), program.base(options.base));
    let address = |offset: u64| match offset.wrapping_add(base) {
        EXTERNAL => OUTSIDE,
        address => Address(address),
    };
    for Block { context, ranges, branches } in parse(bytes)? {
        let mut counts = Counts::default();
        let ranges = ranges.into_iter().map(|[first, last, n]| (address(first), address(last), n));
        ranges
            .filter(|it| it.0 <= it.1)
            .for_each(|(first, last, n)| counts.add_range(first, last, n));
        branches.into_iter().for_each(|[a, b, n]| counts.add_branch(address(a), address(b), n));
        let Some(steps) = context.filter(|_| !options.ignore_call_chains) else {
            gathered.counts.add(counts);
            continue;
        };
        let (mut calls, mut frames) = (Vec::new(), Vec::new());
        for step in steps {
            match step {
                Step::Call(offset) => calls.push(address(offset)),
                Step::Function(name, at) => frames.push(Frame { name: program.names.id(name), at }),
            }
        }
        let context = match program.has_probes {
            true if frames.is_empty() => Context::Calls(calls.into()),
            false if calls.is_empty() => Context::Frames(frames.into()),
            has_probes => return Err(Error::OtherContexts { of_probes: !has_probes }),
        };
        gathered.contexts.0.entry(context).or_default().counts.add(counts);
    }
    Ok(gathered)
}

pub(crate) fn write(gathered: &Gathered, program: &Program, base: Base) -> Vec<u8> {
    let Address(base) = program.base(base);
    let offset = |at: Address| if at == OUTSIDE { EXTERNAL } else { at.0 }.wrapping_sub(base);
    let list = |pairs: &Pairs, arrow: &str, indent: &str| {
        let mut text = format!("{indent}{}\n", pairs.len());
        for ((first, second), count) in counts::sorted(pairs) {
            // Writing to memory cannot fail.
            let _ =
                writeln!(text, "{indent}{:x}{arrow}{:x}:{count}", offset(first), offset(second));
        }
        text
    };
    let block =
        |it: &Counts, indent| list(&it.ranges, "-", indent) + &list(&it.branches, "->", indent);
    if gathered.contexts.0.is_empty() {
        return block(&gathered.counts, "").into_bytes();
    }

    let heading = |context: &Context| -> Vec<u8> {
        let steps: Vec<Vec<u8>> = match context {
            Context::Calls(calls) => {
                calls.iter().map(|&it| format!("{:#x}", offset(it)).into()).collect()
            }
            Context::Frames(frames) => {
                let step = |(frame, nth): (&Frame, usize)| {
                    let place =
                        if nth < frames.len() { format!(":{}", frame.at) } else { String::new() };
                    [program.names.text(frame.name), place.as_bytes()].concat()
                };
                frames.iter().zip(1..).map(step).collect()
            }
        };
        steps.join(&b" @ "[..])
    };
    let mut blocks: Vec<_> = gathered.contexts.0.iter().map(|(it, n)| (heading(it), n)).collect();
    blocks.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let mut text = Vec::new();
    for (heading, counted) in blocks {
        text.extend([b"[", &heading[..], b"]\n", block(&counted.counts, "  ").as_bytes()].concat());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "[a::b:2.1 @ f]\r\n  1\n  65-69:3\n  1\n  69->65:2\n[0x7f]\n0\n0\n";

    #[test]
    fn contexts_of_both_kinds_are_read() {
        let caller = Step::Function(b"a::b", Location { offset: 2, discriminator: 1 });
        let context = Some(vec![caller, Step::Function(b"f", Location::default())]);
        let expected = [
            Block { context, ranges: vec![[0x65, 0x69, 3]], branches: vec![[0x69, 0x65, 2]] },
            Block { context: Some(vec![Step::Call(0x7f)]), ranges: vec![], branches: vec![] },
        ];
        assert_eq!(parse(TEXT.as_bytes()).unwrap(), expected);
    }

    #[test]
    fn faults_name_their_line() {
        for (text, start) in [
            ("18446744073709551615\n1-2:3\n", "line 3: expected an ascending range"),
            ("1\n2-1:3\n0\n", "line 2: expected an ascending range"),
            ("0\n1\n1-2:3\n", "line 3: expected a branch"),
            ("[a @ b]\n0\n0\n", "line 1: expected a context"),
            ("0\n", "line 2: expected the number of branches, found the end"),
        ] {
            let message = parse(text.as_bytes()).unwrap_err().to_string();
            assert!(message.starts_with(start), "{message}");
        }
    }
}
