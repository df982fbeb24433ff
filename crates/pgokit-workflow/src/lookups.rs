//! The functions that a compiler looks up in a profile, from the compiler's own word.
//!
//! Under [`LLVM_OPTIONS`], LLVM prints a line on standard error for each:
//!
//! ```text
//! Funcname=SYMBOL, Hash=NUMBER in building MODULE
//! ```
//!
//! It writes each piece by itself, so the pieces of rustc's threads can mingle. A *group* is the
//! text from the start of one line until no line is unfinished, and is nearly always one line. A
//! report is a file of groups, each followed by a zero byte.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use memchr::memmem;

/// The second keeps a stale function from failing a build under `-Werror`. It counts as lost.
pub(crate) const LLVM_OPTIONS: [&str; 2] = ["-pgo-trace-func-hash=", "-no-pgo-warn-mismatch"];

pub(crate) const REPORT_SUFFIX: &str = ".lookups";

const OPENING: &[u8] = b"Funcname=";
/// How rustc's messages to Cargo start.
const JSON: &[u8] = b"{\"";

/// Runs a compiler. Its lookups go to a new file in `reports`, and its other messages pass.
pub(crate) fn record(compiler: &mut Command, reports: &Path) -> io::Result<ExitStatus> {
    let report = tempfile::Builder::new().suffix(REPORT_SUFFIX).tempfile_in(reports)?.keep()?.0;
    let mut running = crate::process::spawn(compiler.stderr(Stdio::piped()))?;
    let sifted = running.child.stderr.take().map_or(Ok(()), |stderr| {
        sift(BufReader::new(stderr), &mut io::stderr(), &mut BufWriter::new(report))
    });
    let status = running.wait()?;
    sifted.map(|()| status)
}

fn sift(
    mut input: impl BufRead,
    messages: &mut dyn Write,
    report: &mut dyn Write,
) -> io::Result<()> {
    let (mut line, mut group, mut unfinished) = (Vec::new(), Vec::new(), 0);
    while input.read_until(b'\n', &mut line)? != 0 {
        let message = match unfinished {
            0 if !line.starts_with(OPENING) => 0,
            _ => memmem::find(&line, JSON).unwrap_or(line.len()),
        };
        let (pieces, message) = line.split_at(message);
        messages.write_all(message)?;
        group.extend(pieces);
        unfinished += memmem::find_iter(pieces, OPENING).count();
        if pieces.ends_with(b"\n") {
            unfinished -= 1;
            if unfinished == 0 {
                group.push(0);
                report.write_all(&group)?;
                group.clear();
            }
        }
        line.clear();
    }
    // The compiler died in mid-line, and its last words may be in there.
    messages.write_all(&group)?;
    report.flush()
}

pub(crate) enum LineGroup<'a> {
    One {
        symbol: &'a [u8],
        hash: u64,
        module: &'a [u8],
    },
    /// The pieces of several lines. Each piece is whole, and those of one line are in order.
    Mingled(&'a [u8]),
}

pub(crate) fn groups(report: &[u8]) -> impl Iterator<Item = LineGroup<'_>> {
    let groups = report.split(|&byte| byte == 0).filter(|text| !text.is_empty());
    groups.map(|text| single(text).unwrap_or(LineGroup::Mingled(text)))
}

fn single(text: &[u8]) -> Option<LineGroup<'_>> {
    fn split<'a>(text: &'a [u8], at: &str) -> Option<(&'a [u8], &'a [u8])> {
        memmem::find(text, at.as_bytes()).map(|start| (&text[..start], &text[start + at.len()..]))
    }
    let line = text.strip_prefix(OPENING)?.strip_suffix(b"\n").filter(|l| !l.contains(&b'\n'))?;
    let (symbol, rest) = split(line, ", Hash=")?;
    let (hash, module) = split(rest, " in building ")?;
    // This byte marks a name that is not to be decorated, and is no part of a profile's names.
    let symbol = symbol.strip_prefix(b"\x01").unwrap_or(symbol);
    Some(LineGroup::One { symbol, hash: str::from_utf8(hash).ok()?.parse().ok()?, module })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sifted(input: &str) -> (String, Vec<u8>) {
        let (mut messages, mut report) = (Vec::new(), Vec::new());
        sift(input.as_bytes(), &mut messages, &mut report).unwrap();
        (String::from_utf8(messages).unwrap(), report)
    }

    #[test]
    fn messages_pass_and_lookups_are_kept() {
        let warning = "a.c:1: warning: x\n  1 | puts(\"Funcname=\");\n";
        let (messages, report) =
            sifted(&format!("{warning}Funcname=f, Hash=7 in building a b.c\n"));
        assert_eq!(messages, warning);
        let groups: Vec<_> = groups(&report).collect();
        assert!(matches!(groups[..], [LineGroup::One { symbol: b"f", hash: 7, module: b"a b.c" }]));
    }

    #[test]
    fn mingled_lines_stay_together_and_a_message_among_them_passes() {
        let (before, after) =
            ("Funcname=Funcname=fg, Hash=", "1 in building a\n, Hash=2 in building b\n");
        let json = "{\"artifact\":\"x\"}\n";
        let (messages, report) = sifted(&format!("{before}{json}{after}done\n"));
        assert_eq!(messages, format!("{json}done\n"));
        let groups: Vec<_> = groups(&report).collect();
        let expected = format!("{before}{after}");
        assert!(matches!(groups[..], [LineGroup::Mingled(text)] if text == expected.as_bytes()));
    }

    #[test]
    fn the_last_words_of_a_crash_pass() {
        assert_eq!(sifted("Funcname=fStack dump"), ("Funcname=fStack dump".into(), vec![]));
    }
}
