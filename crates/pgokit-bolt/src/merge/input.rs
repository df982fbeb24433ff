//! Telling what one input is from its content, and reading it.

use std::fmt;

use pgokit_base::input::Stream;
use pgokit_base::kind::Kind as FileKind;
use pgokit_base::text::{self, line_ranges, quote};
use pgokit_perf::Mode;

use super::source::Source;
use super::{InputError, Weight, fdata};
use crate::fdata::Header;
use crate::yaml::Profile;

const WANTED: &str = "a profile for BOLT";

/// How the first line of a YAML profile can begin.
const YAML_STARTS: [&[u8]; 4] = [b"---", b"%YAML", b"header:", b"functions:"];

/// What inputs must have in common to be merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// fdata.
    Fdata {
        /// What it counts.
        mode: Mode,
        /// Whether it was recorded from a binary that BOLT had rewritten.
        bolted: bool,
    },
    /// YAML.
    Yaml {
        /// What it counts.
        mode: Mode,
    },
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Fdata { mode: Mode::Branches, .. } => "branch fdata",
            Self::Fdata { mode: Mode::Addresses, .. } => "no_lbr fdata",
            Self::Yaml { mode: Mode::Branches } => "branch YAML",
            Self::Yaml { mode: Mode::Addresses } => "sample YAML",
        })?;
        match self {
            Self::Fdata { bolted: true, .. } => f.write_str(" marked boltedcollection"),
            _ => Ok(()),
        }
    }
}

/// What is left to do with an input once it has been read.
pub(super) enum Content {
    /// Its records have been added already.
    Fdata(Header),
    Yaml {
        profile: Profile,
        is_finished: bool,
    },
}

impl Content {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Fdata(header) => Kind::Fdata { mode: header.mode, bolted: header.bolted },
            Self::Yaml { profile, .. } => Kind::Yaml { mode: profile.header.mode },
        }
    }
}

/// The memory that a thread keeps from one input to the next.
#[derive(Default)]
pub(super) struct Scratch {
    storage: Vec<u8>,
    batch: fdata::Batch,
}

/// Reads an input, adding it to `sum` if it is fdata. `None` if it holds no counts.
pub(super) fn read(
    stream: Stream,
    weight: Weight,
    sum: &fdata::Sum,
    scratch: &mut Scratch,
) -> Result<Option<Content>, InputError> {
    let mut source = Source::new(stream, &mut scratch.storage);
    match source.kind() {
        // A first line that is damaged, or that follows many comments, is judged below.
        FileKind::Fdata
        | FileKind::BoltYaml
        | FileKind::Yaml
        | FileKind::Text
        | FileKind::Empty => {}
        other => return Err(other.instead_of(WANTED).into()),
    }
    let mut header = Header::default();
    let Some(first) = read_header(&mut source, &mut header)? else { return Ok(None) };
    match &first[..] {
        _ if header != Header::default() => {}
        [b'0'..=b'9', b' ' | b'\t', ..] => {}
        _ if FileKind::of(&first) == FileKind::Preaggregated => {
            return Err(FileKind::Preaggregated.instead_of(WANTED).into());
        }
        _ if YAML_STARTS.iter().any(|start| first.starts_with(start)) => {
            return read_yaml(&mut source);
        }
        _ => {
            let line = source.lines_consumed() + 1;
            return Err(InputError::Unrecognised { line, found: quote(&first) });
        }
    }
    while sum.add(&mut source, header.mode, weight, &mut scratch.batch)? {}
    Ok(Some(Content::Fdata(header)))
}

/// Consumes blank lines, comments and fdata's header. Returns the line after them, unconsumed.
fn read_header(source: &mut Source, header: &mut Header) -> Result<Option<Vec<u8>>, InputError> {
    loop {
        let piece = source.peek()?;
        if piece.is_empty() {
            return Ok(None);
        }
        let first = text::lines(piece).find(|line| !header.absorb(line.text));
        let Some(first) = first else {
            let (bytes, lines) = (piece.len(), line_ranges(piece).count());
            source.consume(bytes, lines);
            continue;
        };
        let (lines, text) = (first.number - 1, first.text.to_vec());
        let bytes = line_ranges(piece).nth(lines).map_or(0, |line| line.start);
        source.consume(bytes, lines);
        return Ok(Some(text));
    }
}

fn read_yaml(source: &mut Source) -> Result<Option<Content>, InputError> {
    let skipped = source.lines_consumed();
    let text = source.rest()?;
    let profile = Profile::parse(&text).map_err(|mut error| {
        if let crate::yaml::ReadError::Malformed { line: Some(line), .. } = &mut error {
            *line += skipped;
        }
        error
    })?;
    // YAML that is cut short is often still YAML. BOLT writes both marks, and people often neither.
    let is_finished = !text.starts_with(b"---")
        || text::lines(&text).last().is_some_and(|line| line.text == b"...");
    Ok((!profile.functions.is_empty()).then_some(Content::Yaml { profile, is_finished }))
}
