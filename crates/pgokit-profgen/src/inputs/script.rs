//! The text of `perf script --show-mmap-events -F ip,brstack`.
//!
//! ```text
//! PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 08:04 195 358]: r-xp /usr/bin/app
//! 3                                                  how often the sample was seen, if not once
//!           4005dc                                   its call chain, innermost first, if any
//!           400634
//!  0x4005c8/0x4005dc/P/-/-/0  0x40062f/0x4005b0/P/-/-/0     its branches, newest first
//! ```

use std::io::{BufRead, Read};

use memchr::memmem;
use pgokit_base::diagnostic::Boxed;

use crate::Error;

/// The longest line. A stack of 1,024 branches takes a sixteenth of it.
const MAX_LINE: u64 = 1 << 20;
/// How much of a call chain is kept. perf records 127 frames by default.
const MAX_CHAIN: usize = 8192;

/// What the text says happened.
#[derive(Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// A process mapped a file.
    Mapping(Mapping<'a>),
    /// A sample was taken.
    Sample {
        /// The call chain, innermost first. It may be empty.
        chain: &'a [u64],
        /// The source and the target of each branch, newest first.
        branches: &'a [(u64, u64)],
        /// How many such samples there were.
        count: u64,
    },
}

/// A part of a file, in a process.
#[derive(Debug, PartialEq, Eq)]
pub struct Mapping<'a> {
    /// The process; -1 is the kernel.
    pub pid: i64,
    /// Where it starts.
    pub start: u64,
    /// Its size.
    pub size: u64,
    /// Where it starts in the file.
    pub file_offset: u64,
    /// The file's build id in hexadecimal, if perf recorded it here.
    pub build_id: Option<&'a [u8]>,
    /// The file.
    pub path: &'a [u8],
}

/// The lines that were neither events nor comments.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Unknown {
    /// How many.
    pub count: usize,
    /// The number of the first.
    pub first: usize,
}

/// Passes each event to `visit`.
pub fn parse(mut input: impl BufRead, mut visit: impl FnMut(Event)) -> Result<Unknown, Boxed> {
    let (mut line, mut chain, mut branches) = (Vec::new(), Vec::new(), Vec::new());
    let (mut unknown, mut count) = (Unknown::default(), None);
    let record = memmem::Finder::new("PERF_RECORD_");
    for number in 1.. {
        line.clear();
        if input.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        } else if line.len() as u64 > MAX_LINE {
            let (expected, found) = ("a sample", "a line of more than 1 MiB".into());
            return Err(Error::Text { line: number, expected, found }.into());
        }
        let text = line.trim_ascii();
        let is_known = if let Some(address) = hexadecimal(text) {
            match decimal(line.trim_ascii_end()).filter(|_| chain.is_empty() && count.is_none()) {
                Some(times) => count = Some(times),
                None if chain.len() < MAX_CHAIN => chain.push(address),
                None => {}
            }
            continue;
        } else if let Some(at) = record.find(text) {
            let rest = &text[at + record.needle().len()..];
            !rest.starts_with(b"MMAP")
                || mapping(rest).map(|it| visit(Event::Mapping(it))).is_some()
        } else if text.is_empty() || text.starts_with(b"#") || text.starts_with(b"//") {
            true
        } else {
            let mut is_whole = stack(text, &mut branches);
            // The text may have been cut inside the last target.
            let last = text.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
            if is_whole && !line.ends_with(b"\n") && memchr::memchr_iter(b'/', last).count() < 2 {
                branches.pop();
                is_whole = false;
            }
            if !branches.is_empty() {
                visit(Event::Sample {
                    chain: &chain,
                    branches: &branches,
                    count: count.unwrap_or(1),
                });
            }
            is_whole && !branches.is_empty()
        };
        if !is_known {
            unknown.first = if unknown.count == 0 { number } else { unknown.first };
            unknown.count += 1;
        }
        chain.clear();
        count = None;
    }
    Ok(unknown)
}

/// Reads the branches that follow a line's other fields, and says whether none was broken.
fn stack(text: &[u8], branches: &mut Vec<(u64, u64)>) -> bool {
    branches.clear();
    let mut rest = text;
    while !rest.is_empty() {
        let (word, after) = rest.split_at(memchr::memchr(b' ', rest).unwrap_or(rest.len()));
        match branch(word) {
            Some(branch) => branches.push(branch),
            None if branches.is_empty() => {}
            None => return false,
        }
        rest = after.trim_ascii_start();
    }
    true
}

fn branch(word: &[u8]) -> Option<(u64, u64)> {
    let mut fields = word.splitn(3, |&byte| byte == b'/');
    let mut address = || hexadecimal(fields.next()?.strip_prefix(b"0x")?);
    Some((address()?, address()?))
}

/// Reads `MMAP2 PID/TID: [START(SIZE) @ OFFSET ...]: PROTECTION PATH`.
fn mapping(mut text: &[u8]) -> Option<Mapping<'_>> {
    let mut until = |end: &str| {
        let (field, rest) = text.split_at(memmem::find(text, end.as_bytes())?);
        text = &rest[end.len()..];
        Some(field)
    };
    let address = |text: &[u8]| hexadecimal(text.strip_prefix(b"0x").unwrap_or(text));
    let (_kind, pid, _tid) = (until(" ")?, until("/")?, until(": [")?);
    let (start, size, file, _protection) =
        (until("(")?, until(") @ ")?, until("]: ")?, until(" ")?);
    let mut file = file.split(|&byte| byte == b' ');
    Some(Mapping {
        pid: str::from_utf8(pid).ok()?.parse().ok()?,
        start: address(start)?,
        size: address(size)?,
        file_offset: address(file.next()?)?,
        build_id: file.next().and_then(|id| id.strip_prefix(b"<")?.strip_suffix(b">")),
        path: text.strip_suffix(b" (deleted)").unwrap_or(text),
    })
}

pub(super) fn hexadecimal(text: &[u8]) -> Option<u64> {
    let add = |sum: u64, &byte: &u8| Some(sum << 4 | u64::from(char::from(byte).to_digit(16)?));
    (1..=16).contains(&text.len()).then(|| text.iter().try_fold(0, add))?
}

pub(super) fn decimal(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok().filter(|_| text.iter().all(u8::is_ascii_digit))?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(text: &str) -> (Vec<String>, Unknown) {
        let mut all = Vec::new();
        let unknown = parse(text.as_bytes(), |event| {
            all.push(match event {
                Event::Mapping(Mapping { pid, start, size, file_offset, build_id, path }) => {
                    let [id, path] = [build_id.unwrap_or(b"-"), path].map(String::from_utf8_lossy);
                    format!("{pid} {start:x} {size:x} {file_offset:x} {id} {path}")
                }
                Event::Sample { chain, branches, count } => {
                    format!("{count} {chain:x?} {branches:x?}")
                }
            });
        });
        (all, unknown.unwrap())
    }

    #[test]
    fn mappings_counts_chains_and_stacks_are_read() {
        let text = "# comment\n\
            app 7 PERF_RECORD_MMAP2 7/8: [0x4000(0x1000) @ 0x2000 <ab12>]: r-xp /a b/app (deleted)\n\
            PERF_RECORD_MMAP -1/0: [0xf000(0x10) @ 0]: x [kernel.kallsyms]_text\r\n\
            \x20  4010 0x1/0x2/P/-/-/0  0x3/0x4/M/-/-/7/COND/-\n\
            \t 999\n\n12\n\t 4010\n\t 4020\n 0x5/0x6\n// 0x7/0x8\n";
        let expected = [
            "7 4000 1000 2000 ab12 /a b/app",
            "-1 f000 10 0 - [kernel.kallsyms]_text",
            "1 [] [(1, 2), (3, 4)]",
            "12 [4010, 4020] [(5, 6)]",
        ];
        assert_eq!(events(text), (expected.map(String::from).into(), Unknown::default()));
    }

    #[test]
    fn a_cut_line_keeps_its_whole_branches_and_is_reported() {
        let found = events("\nWarning: lost\n 0x1/0x2/P/-/-/0 0x3/0x4");
        assert_eq!(found, (vec!["1 [] [(1, 2)]".into()], Unknown { count: 2, first: 2 }));
    }
}
