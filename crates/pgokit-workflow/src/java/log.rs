//! What HotSpot's XML log says about a run, apart from the profiles in it.
//!
//! The JVM escapes `<` in text, so each one in the file opens a tag.

use memchr::memmem::{find, rfind};

use super::options::HIDE_OUTPUT;

const RULE: &[u8] = b"------------------------------------------------------------------------\n";

pub(super) struct Log<'a> {
    bytes: &'a [u8],
    /// Where the profiles start.
    dump: Option<usize>,
}

impl<'a> Log<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        // Other output has rules too, so the first block is found by its counters.
        let counter = find(bytes, b"\n  interpreter_invocation_count:");
        Self { bytes, dump: counter.and_then(|at| rfind(&bytes[..at], RULE)) }
    }

    /// Whether there is a dump, if only a cut-off one.
    pub(super) fn has_dump(&self) -> bool {
        self.dump.is_some()
    }

    /// Whether the JVM ended in an orderly way, be it after a failure to start.
    pub(super) fn is_closed(&self) -> bool {
        rfind(self.bytes, b"</tty>").is_some()
    }

    /// The JVM's options from every source, in the order it read them.
    pub(super) fn options(&self) -> String {
        text(between(self.bytes, b"<args>", b"</args>"))
    }

    /// What the JVM would have printed, had it not been told to keep the dump off the terminal.
    pub(super) fn hidden_output(&self) -> String {
        let options = self.options();
        let display = options.split_whitespace().rfind(|it| it.ends_with("DisplayVMOutput"));
        if display != Some(HIDE_OUTPUT) {
            return String::new();
        }
        let (before, dump) = self.bytes.split_at(self.dump.unwrap_or(self.bytes.len()));
        let after = between(between(dump, b"\nTotal MDO size", b"</tty>"), b"\n", b"</tty>");
        text(between(before, b"<tty>", b"</tty>")) + &text(after)
    }
}

/// What follows `open`, up to `close` or the end of a cut-off log.
fn between<'a>(bytes: &'a [u8], open: &[u8], close: &[u8]) -> &'a [u8] {
    let rest = find(bytes, open).map_or(&[][..], |at| &bytes[at + open.len()..]);
    let rest = &rest[..find(rest, close).unwrap_or(rest.len())];
    rest.strip_prefix(b"\n").unwrap_or(rest)
}

/// Drops tags, each with the line break that the JVM adds to it, and undoes the escaping.
fn text(xml: &[u8]) -> String {
    let xml = String::from_utf8_lossy(xml);
    let mut pieces = xml.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (tag, rest) in pieces.filter_map(|piece| piece.split_once('>')) {
        // JDK 21 and 25 add these to any log, though nobody asked to see them.
        if tag != "statistics type='deoptimization'" {
            text += rest.strip_prefix('\n').unwrap_or(rest);
        }
    }
    [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")]
        .into_iter()
        .fold(text, |text, (entity, character)| text.replace(entity, character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_around_the_dump_is_recovered_and_any_cut_is_safe() {
        let log = [
            b"<args>\n-XX:-DisplayVMOutput </args>\n<tty>\n<writer thread='1'/>\n&lt;a&amp;lt;\n",
            RULE,
            b"A::b()V\n  interpreter_invocation_count: 1\nTotal MDO size: 8 bytes\n",
            b"<statistics type='deoptimization'>\ntraps\n</statistics>\nlate\n</tty>\n",
        ]
        .concat();
        assert_eq!(Log::new(&log).hidden_output(), "<a&lt;\nlate\n");
        for length in 0..log.len() {
            assert!(!Log::new(&log[..length]).hidden_output().contains("writer"));
        }
    }
}
