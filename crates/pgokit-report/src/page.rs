//! Writes a report as one page.
//!
//! The data is JSON, deflated and in base64, so no byte of a profile can end its element. The index
//! and the names are what the lists need. The page unpacks the rest only when it shows it: details
//! in blocks of [`CHUNK`] functions, a block for each source file, and the flame graph.

use std::io::{self, Write};
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use libdeflater::Compressor;
use pgokit_base::ordered;
use serde::Serialize;

use crate::assets;
use crate::links::Linker;
use crate::model::{Count, Describe, Fact, HeatRange, Report, Section, View, Warning};
use crate::source::{Lines, Listing};

const CHUNK: usize = 512;
/// Names are most of what the lists need. In blocks of this many, they are packed on every core.
const NAMES: usize = 8192;

/// Each array has one item for each function.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Index<'a> {
    title: &'a str,
    kind: &'a str,
    unit: &'a str,
    facts: &'a [Fact],
    warnings: &'a [Warning],
    total: Count,
    chunk: usize,
    /// Null for a function that only the baseline has.
    counts: Vec<Option<Count>>,
    groups: Coded<'a>,
    /// The empty string stands for no flag.
    flags: Coded<'a>,
    columns: Vec<Column<'a>>,
    heat: &'a [HeatRange],
    baseline: Option<Baseline<'a>>,
    views: &'a [View],
    lines: Option<&'a Lines>,
    without_lines: &'a str,
    files: Vec<&'a str>,
}

/// Strings that repeat, each given by its index in `names`.
#[derive(Default, Serialize)]
struct Coded<'a> {
    names: Vec<&'a str>,
    of: Vec<usize>,
}

#[derive(Serialize)]
struct Column<'a> {
    label: &'a str,
    values: Vec<Option<Count>>,
}

#[derive(Serialize)]
struct Baseline<'a> {
    title: &'a str,
    total: Count,
    overlap: f64,
    facts: &'a [Fact],
    /// Null for a function that the baseline lacks.
    counts: Vec<Option<Count>>,
}

#[derive(Serialize)]
struct Detail<'a> {
    symbol: &'a str,
    facts: Vec<Fact>,
    sections: Vec<Section>,
    #[serde(skip_serializing_if = "Option::is_none")]
    listing: Option<&'a Listing>,
}

/// One element of data.
enum Block {
    Index,
    Names(Range<usize>),
    Details(Range<usize>),
    File(usize),
    Flame,
}

impl<'a> FromIterator<&'a str> for Coded<'a> {
    fn from_iter<T: IntoIterator<Item = &'a str>>(strings: T) -> Self {
        let (mut coded, mut codes) = (Self::default(), HashMap::default());
        for string in strings {
            coded.of.push(*codes.entry(string).or_insert_with(|| {
                coded.names.push(string);
                coded.names.len() - 1
            }));
        }
        coded
    }
}

impl Report {
    /// Writes the page.
    pub fn write(mut self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(lines) = &mut self.lines {
            lines.attach(std::mem::take(&mut self.notes));
        }
        let linker = Linker::new(&self.functions, self.lines.as_ref());
        self.views.iter_mut().for_each(|view| linker.link_sections(&mut view.sections));
        self.flame.iter_mut().flat_map(|it| &mut it.labels).for_each(|label| linker.link(label));
        let describe = self.details.as_ref().map(|details| details.describer());

        let files = self.lines.as_ref().map_or(&[][..], |lines| &lines.files);
        let count = self.functions.len();
        let ranges = |size| (0..count).step_by(size).map(move |at| at..count.min(at + size));
        let mut blocks = vec![Block::Index];
        blocks.extend(ranges(NAMES).map(Block::Names));
        blocks.extend(ranges(CHUNK).map(Block::Details));
        blocks.extend((0..files.len()).map(Block::File));
        blocks.extend(self.flame.is_some().then_some(Block::Flame));
        let mut packed = String::new();
        ordered::for_each(
            blocks.len(),
            0,
            |packer: &mut Packer, block| match &blocks[block] {
                Block::Index => packer.pack("index", &self.index()),
                Block::Names(rows) => {
                    let names = self.functions[rows.clone()].iter().map(|it| &it.name);
                    packer.pack("names", &Vec::from_iter(names))
                }
                Block::Details(rows) => {
                    let details =
                        rows.clone().map(|it| self.detail(it, describe.as_ref(), &linker));
                    packer.pack("details", &Vec::from_iter(details))
                }
                Block::File(number) => packer.pack("file", &files[*number]),
                Block::Flame => packer.pack("flame", &self.flame),
            },
            |_, block| block.map(|block| packed.push_str(&block)),
        )?;
        assets::write_page(&packed, out)
    }

    fn detail(&self, row: usize, describe: Option<&Describe>, linker: &Linker) -> Detail<'_> {
        let function = &self.functions[row];
        let describe = describe.filter(|_| !function.has_vanished);
        let (mut facts, mut sections) = describe.map(|describe| describe(row)).unwrap_or_default();
        facts.extend_from_slice(&function.facts);
        sections.extend_from_slice(&function.sections);
        linker.link_sections(&mut sections);
        let listing = self.lines.as_ref().and_then(|lines| lines.listings.get(&row));
        Detail { symbol: &function.symbol, facts, sections, listing }
    }

    fn index(&self) -> Index<'_> {
        let all = || self.functions.iter();
        let column = |(at, &label): (usize, _)| Column {
            label,
            values: all()
                .map(|it| it.figures.get(at).copied().flatten().map(Count::from))
                .collect(),
        };
        Index {
            title: &self.title,
            kind: &self.kind,
            unit: self.unit,
            facts: &self.facts,
            warnings: &self.warnings,
            total: Count(self.total()),
            chunk: CHUNK,
            counts: all().map(|it| (!it.has_vanished).then_some(Count(it.count))).collect(),
            groups: all().map(|it| &*it.group).collect(),
            flags: all().map(|it| it.flag.unwrap_or_default()).collect(),
            columns: self.columns.iter().enumerate().map(column).collect(),
            heat: &self.heat,
            views: &self.views,
            lines: self.lines.as_ref(),
            without_lines: &self.without_lines,
            files: self.lines.iter().flat_map(|it| &it.files).map(|file| &*file.path).collect(),
            baseline: self.baseline.as_ref().map(|baseline| Baseline {
                title: &baseline.title,
                total: Count(baseline.total),
                overlap: baseline.overlap,
                facts: &baseline.facts,
                counts: all().map(|it| it.before.map(Count)).collect(),
            }),
        }
    }
}

/// What a thread keeps from one block to the next.
#[derive(Default)]
struct Packer {
    compressor: Compressor,
    json: Vec<u8>,
    packed: Vec<u8>,
}

impl Packer {
    fn pack(&mut self, class: &str, value: &impl Serialize) -> io::Result<String> {
        let Self { compressor, json, packed } = self;
        json.clear();
        serde_json::to_writer(&mut *json, value)?;
        packed.resize(compressor.zlib_compress_bound(json.len()), 0);
        let length = compressor.zlib_compress(json, packed).map_err(io::Error::other)?;
        let text = STANDARD.encode(&packed[..length]);
        Ok(format!("<script type=\"text/plain\" class=\"{class}\">{text}</script>\n"))
    }
}
