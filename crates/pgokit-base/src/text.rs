//! Text files as editors and shells save them.

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::Range;

/// A line that is neither blank nor a `#` comment, without white space at its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// The line's number in the file, from 1.
    pub number: usize,
    /// What the line says.
    pub text: &'a [u8],
}

/// Where each line is, without its LF, CRLF or CR.
#[inline]
pub fn line_ranges(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let line = start..start + length;
        start = line.end + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 };
        Some(line)
    })
}

/// The lines of decoded text that say something.
pub fn lines(text: &[u8]) -> impl Iterator<Item = Line<'_>> {
    (1..)
        .zip(line_ranges(text).map(|line| text[line].trim_ascii()))
        .map(|(number, text)| Line { number, text })
        .filter(|line| line.text.first().is_some_and(|&first| first != b'#'))
}

/// Splits at white space, with GNU's quotes and backslashes. `None` if a quote is left open.
pub fn words(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => word.push(byte),
            b'"' | b'\'' => quote = Some(byte),
            _ if byte.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    quote.is_none().then_some(words)
}

/// Quotes untrusted bytes for a message: on one line, and shortened if long.
pub fn quote(bytes: &[u8]) -> String {
    const LONGEST: usize = 60;
    let more = if bytes.len() > LONGEST { "..." } else { "" };
    format!("'{}{more}'", printable(&bytes[..bytes.len().min(LONGEST)]))
}

/// Makes untrusted bytes safe for a terminal, by escaping control characters.
pub fn printable(bytes: &[u8]) -> String {
    escape_controls(&String::from_utf8_lossy(bytes), &[])
}

/// The same for text of several lines, whose line feeds and tabs stay.
pub fn printable_lines(text: &str) -> String {
    escape_controls(text, &['\n', '\t'])
}

fn escape_controls(text: &str, spared: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !spared.contains(&character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// A writer for terminals. It escapes every control character but line feeds and tabs, and
/// replaces what is not UTF-8. It holds back an unfinished line until it is flushed.
pub struct Escaped<W> {
    sink: W,
    line: Vec<u8>,
}

impl<W: Write> Escaped<W> {
    /// Wraps a terminal.
    pub fn new(sink: W) -> Self {
        Self { sink, line: Vec::new() }
    }

    fn pass_on(&mut self, length: usize) -> io::Result<()> {
        let text = printable_lines(&String::from_utf8_lossy(&self.line[..length]));
        self.line.drain(..length);
        self.sink.write_all(text.as_bytes())
    }
}

impl<W: Write> Write for Escaped<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let held = self.line.len();
        self.line.extend_from_slice(bytes);
        if let Some(end) = memchr::memrchr(b'\n', bytes) {
            self.pass_on(held + end + 1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on(self.line.len())?;
        self.sink.flush()
    }
}

/// Turns bytes from a text file into a path or an argument.
pub fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec());
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_lines() {
        let clean = "a b\n\n# comment\né\n";
        let utf16: Vec<u8> =
            format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let variants = [
            clean.into(),
            clean.replace('\n', "\r\n").into_bytes(),
            clean.replace('\n', "\r").into_bytes(),
            clean.replace('\n', " \t\n").into_bytes(),
            clean.trim_end().into(),
            format!("\u{feff}{clean}").into_bytes(),
            utf16,
        ];
        for variant in variants {
            let decoded = crate::input::from_memory(&variant).unwrap();
            let found: Vec<_> = lines(&decoded).map(|line| (line.number, line.text)).collect();
            assert_eq!(found, [(1, &b"a b"[..]), (4, "é".as_bytes())]);
        }
    }

    #[test]
    fn quotes_and_backslashes_keep_words_whole() {
        let found = words(b"-o 'a b'\r\n\tc\\ d e\"'f\"g").unwrap();
        assert_eq!(found, [&b"-o"[..], b"a b", b"c d", b"e'fg"]);
        assert_eq!(words(b"it's"), None);
    }

    #[test]
    fn a_terminal_gets_no_control_character_however_the_bytes_are_split() {
        let mut shown = Vec::new();
        let mut terminal = Escaped::new(&mut shown);
        for byte in "é\x1b[2J\t\u{9b}\n\r".bytes().chain([0x9b]) {
            terminal.write_all(&[byte]).unwrap();
        }
        terminal.flush().unwrap();
        assert_eq!(shown, "é\\u{1b}[2J\t\\u{9b}\n\\r\u{fffd}".as_bytes());
    }

    #[test]
    fn quoting_defuses_escape_sequences() {
        assert_eq!(quote(b"a\x1b[2J\n"), r"'a\u{1b}[2J\n'");
    }
}
