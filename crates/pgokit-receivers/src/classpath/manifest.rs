//! The two attributes of a jar's manifest that change which classes a JVM finds.

use std::path::PathBuf;

use pgokit_base::text;

#[derive(Default)]
pub(super) struct Manifest {
    /// Absolute, or relative to the jar's folder.
    pub(super) class_path: Vec<PathBuf>,
    pub(super) multi_release: bool,
}

impl Manifest {
    pub(super) fn parse(bytes: &[u8]) -> Self {
        // Lines wrap at 72 bytes, even within a name. The main section ends at an empty line.
        let mut attributes = Vec::<Vec<u8>>::new();
        let lines = text::line_ranges(bytes).map(|range| &bytes[range]);
        for line in lines.take_while(|line| !line.is_empty()) {
            match (line.strip_prefix(b" "), attributes.last_mut()) {
                (Some(more), Some(last)) => last.extend(more),
                _ => attributes.push(line.to_vec()),
            }
        }
        let value = |name: &[u8]| {
            let found = attributes.iter().rev().find_map(|attribute| {
                let (start, value) = attribute.split_at_checked(name.len())?;
                start.eq_ignore_ascii_case(name).then_some(value.trim_ascii())
            });
            found.unwrap_or_default()
        };
        let urls = value(b"Class-Path:").split(u8::is_ascii_whitespace);
        Self {
            class_path: urls.filter_map(local_path).collect(),
            multi_release: value(b"Multi-Release:").eq_ignore_ascii_case(b"true"),
        }
    }
}

/// The path of a relative or `file:` URL. Any other gives a path that does not exist, or none.
fn local_path(url: &[u8]) -> Option<PathBuf> {
    let url = url.strip_prefix(b"file:").unwrap_or(url);
    let mut rest = match url.strip_prefix(b"//") {
        Some(host) => Some(host.strip_prefix(b"localhost").unwrap_or(host))
            .filter(|path| path.starts_with(b"/"))?,
        None => url,
    };
    let mut path = Vec::new();
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'%', high, low, rest @ ..] => ((digit(high)? << 4 | digit(low)?) as u8, rest),
            [byte, rest @ ..] => (*byte, rest),
            [] => return (!path.is_empty()).then(|| text::os_string(&path).into()),
        };
        path.push(byte);
    }
}
