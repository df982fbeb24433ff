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
//!
//! The line has the module's path, and not the name that was looked up. Where flags or a moved
//! checkout make those differ, reports lie in a folder of their own, with a [`Naming`].

use std::fs;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use md5::{Digest, Md5};
use memchr::memmem;
use pgokit_base::symbol::{UNIQUE, split_file};
use serde::{Deserialize, Serialize};

/// The second keeps a stale function from failing a build under `-Werror`. It counts as lost.
pub(crate) const LLVM_OPTIONS: [&str; 2] = ["-pgo-trace-func-hash=", "-no-pgo-warn-mismatch"];

pub(crate) const REPORT_SUFFIX: &str = ".lookups";

const OPENING: &[u8] = b"Funcname=";
/// How rustc's messages to Cargo start.
const JSON: &[u8] = b"{\"";

/// The file in a folder of reports that holds their [`Naming`].
const NAMING: &str = "naming.json";

/// How one command's static functions are named in the profile.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Naming {
    /// How many folders are dropped from the start of a module's path.
    pub(crate) stripped_folders: u32,
    /// Whether the compiler looks for `file:symbol` alone, and not first for `file;symbol`.
    pub(crate) knows_only_colon: bool,
    /// The files that the compiler's copy of the profile has renamed, each with its former name.
    pub(crate) moved: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Naming {
    /// The folder for the reports of a command that names functions in this way.
    pub(crate) fn folder_in(&self, reports: &Path) -> io::Result<PathBuf> {
        if *self == Self::default() {
            return Ok(reports.to_owned());
        }
        let folder = tempfile::Builder::new().prefix("command-").tempdir_in(reports)?;
        fs::write(folder.path().join(NAMING), serde_json::to_vec(self)?)?;
        Ok(folder.keep())
    }

    /// That of the reports in `folder`.
    pub(crate) fn of(folder: &Path) -> io::Result<Self> {
        match fs::read(folder.join(NAMING)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            text => Ok(serde_json::from_slice(&text?)?),
        }
    }

    /// The file in the names of a module's static functions.
    pub(crate) fn file_of<'a>(&self, module: &'a [u8]) -> &'a [u8] {
        let is_separator = |at: &usize| std::path::is_separator(module[*at].into());
        let separators = (0..module.len()).filter(is_separator);
        &module[separators.take(self.stripped_folders as usize).last().map_or(0, |at| at + 1)..]
    }

    /// The names that a looked-up function may have in the profile, the likeliest first. The
    /// trace does not say whether it is static.
    pub(crate) fn names(&self, symbol: &[u8], module: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        let file = self.file_of(module);
        let former = self.moved.iter().find(|(new, _)| new == file).map(|(_, old)| old);
        let separators = [b";", b":"].into_iter().skip(self.knows_only_colon.into());
        let local = separators.map(move |separator| {
            let name = [file, separator, symbol].concat();
            former.map(|old| in_other_file(&name, old)).unwrap_or(name)
        });
        local.chain([symbol.to_vec()])
    }
}

/// The name that a static function would have in another `file`.
pub(crate) fn in_other_file(name: &[u8], file: &[u8]) -> Vec<u8> {
    let (Some(old), symbol) = split_file(name) else { return name.to_vec() };
    let mut renamed = [file, &name[old.len()..]].concat();
    // `-funique-internal-linkage-names` hashes the path, unless a prefix map has replaced that.
    if memmem::find(symbol, UNIQUE.as_bytes()).is_some() {
        let suffix = |path| format!("{UNIQUE}{}", u128::from_be_bytes(Md5::digest(path).into()));
        let [before, after] = [old, file].map(suffix);
        if let Some(at) = memmem::rfind(&renamed, before.as_bytes()) {
            renamed.splice(at..at + before.len(), after.bytes());
        }
    }
    renamed
}

/// Runs a compiler. Its lookups go to a new file in `reports`, and all else to `messages`.
pub(crate) fn record(
    compiler: &mut Command,
    reports: &Path,
    messages: &mut dyn Write,
) -> io::Result<ExitStatus> {
    let report = tempfile::Builder::new().suffix(REPORT_SUFFIX).tempfile_in(reports)?.keep()?.0;
    let mut running = crate::process::spawn(compiler.stderr(Stdio::piped()))?;
    let sifted = running.child.stderr.take().map_or(Ok(()), |stderr| {
        sift(BufReader::new(stderr), messages, &mut BufWriter::new(report))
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
        // clang ends a coloured message's last line before it turns the colour off.
        let (escapes, text) = line.split_at(length_of_escapes(&line));
        messages.write_all(escapes)?;
        let message = match unfinished {
            0 if !starts_group(text) => 0,
            _ => memmem::find(text, JSON).unwrap_or(text.len()),
        };
        let (pieces, message) = text.split_at(message);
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

/// Of the control sequences at the start of `line`.
fn length_of_escapes(line: &[u8]) -> usize {
    let mut rest = line;
    while let Some(sequence) = rest.strip_prefix(b"\x1b[")
        && let Some(end) = sequence.iter().position(|byte| (b'@'..=b'~').contains(byte))
    {
        rest = &sequence[end + 1..];
    }
    line.len() - rest.len()
}

/// Old releases of clang quote a line of source with nothing before it, and that may start alike.
fn starts_group(line: &[u8]) -> bool {
    let has = |text: &[u8]| memmem::find(line, text).is_some();
    line.starts_with(OPENING) && (has(b" in building ") || has(JSON) || !line.ends_with(b"\n"))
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
    fn colours_and_quoted_source_pass() {
        let warning = "\x1b[1ma.c:1: \x1b[0mx\nFuncname=1;\n\x1b[0;1;32m^\n\x1b[0m\x1b[K";
        let (messages, report) = sifted(&format!("{warning}Funcname=f, Hash=7 in building a.c\n"));
        assert_eq!(messages, warning);
        assert_eq!(report, b"Funcname=f, Hash=7 in building a.c\n\0");
    }

    #[test]
    fn folders_are_stripped_as_llvm_does() {
        for (stripped_folders, file) in [(0, "/a/b.c"), (1, "a/b.c"), (2, "b.c"), (9, "b.c")] {
            let naming = Naming { stripped_folders, ..Naming::default() };
            assert_eq!(naming.file_of(b"/a/b.c"), file.as_bytes());
        }
    }

    #[test]
    fn the_last_words_of_a_crash_pass() {
        assert_eq!(sifted("Funcname=fStack dump"), ("Funcname=fStack dump".into(), vec![]));
    }
}
