//! Writes a report as one page.
//!
//! The data is JSON, deflated and in base64, so no byte of a profile can end its element. One block
//! has what the lists need. The rest is in blocks of [`CHUNK`] functions, which the page unpacks
//! only when it shows one of them.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashMap;
use libdeflater::{CompressionLvl, Compressor};
use pgokit_base::ordered;
use serde::Serialize;

use crate::assets;
use crate::model::{Cell, Count, Fact, Function, HeatRange, Report, Section, View, Warning};

const CHUNK: usize = 512;

/// Each array has one item for each function.
#[derive(Serialize)]
struct Index<'a> {
    title: &'a str,
    kind: &'a str,
    unit: &'a str,
    facts: &'a [Fact],
    warnings: &'a [Warning],
    total: Count,
    chunk: usize,
    names: Vec<&'a str>,
    /// Null for a function that only the baseline has.
    counts: Vec<Option<Count>>,
    groups: Coded<'a>,
    /// The empty string stands for no flag.
    flags: Coded<'a>,
    columns: Vec<Column<'a>>,
    heat: &'a [HeatRange],
    baseline: Option<Baseline<'a>>,
    views: &'a [View],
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
    facts: &'a [Fact],
    sections: &'a [Section],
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
        self.link();
        let chunks: Vec<_> = self.functions.chunks(CHUNK).collect();
        let mut blocks = String::new();
        ordered::for_each(
            1 + chunks.len(),
            0,
            |(), block| match block.checked_sub(1) {
                None => pack("index", &self.index()),
                Some(chunk) => pack("details", &Vec::from_iter(chunks[chunk].iter().map(detail))),
            },
            |_, block| block.map(|block| blocks.push_str(&block)),
        )?;
        assets::write_page(&blocks, out)
    }

    /// Of several functions with one symbol, a link leads to the hottest.
    fn link(&mut self) {
        let mut sections: Vec<_> =
            self.functions.iter_mut().map(|it| std::mem::take(&mut it.sections)).collect();
        let mut rows = HashMap::default();
        for (row, function) in self.functions.iter().enumerate() {
            let best = rows.entry(&*function.symbol).or_insert(row);
            if function.count > self.functions[*best].count {
                *best = row;
            }
        }
        let link = |label: &mut crate::model::Label| {
            label.link = label.symbol.as_deref().and_then(|symbol| rows.get(symbol).copied());
        };
        let of_views = self.views.iter_mut().flat_map(|view| &mut view.sections);
        for section in sections.iter_mut().flatten().chain(of_views) {
            match section {
                Section::Counters { .. } | Section::Text { .. } | Section::Group { .. } => {}
                Section::Bars { rows, .. } => rows.iter_mut().for_each(|bar| link(&mut bar.label)),
                Section::Table { rows, .. } => {
                    for cell in rows.iter_mut().flatten() {
                        if let Cell::Label(label) = cell {
                            link(label);
                        }
                    }
                }
            }
        }
        self.functions.iter_mut().zip(sections).for_each(|(it, sections)| it.sections = sections);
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
            names: all().map(|it| &*it.name).collect(),
            counts: all().map(|it| (!it.has_vanished).then_some(Count(it.count))).collect(),
            groups: all().map(|it| &*it.group).collect(),
            flags: all().map(|it| it.flag.unwrap_or_default()).collect(),
            columns: self.columns.iter().enumerate().map(column).collect(),
            heat: &self.heat,
            views: &self.views,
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

fn detail(function: &Function) -> Detail<'_> {
    Detail { symbol: &function.symbol, facts: &function.facts, sections: &function.sections }
}

fn pack(class: &str, value: &impl Serialize) -> io::Result<String> {
    let json = serde_json::to_vec(value)?;
    let mut compressor = Compressor::new(CompressionLvl::default());
    let mut packed = vec![0; compressor.zlib_compress_bound(json.len())];
    let length = compressor.zlib_compress(&json, &mut packed).map_err(io::Error::other)?;
    let text = STANDARD.encode(&packed[..length]);
    Ok(format!("<script type=\"text/plain\" class=\"{class}\">{text}</script>\n"))
}
