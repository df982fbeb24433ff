//! What a page shows, whatever the kind of profile. The types that serialise reach the page as they
//! are, and `assets/data.js` describes them from that side.

use pgokit_base::ordered;
use serde::{Serialize, Serializer};

use crate::flame::Flame;
use crate::source::Lines;

/// A profile, described for the page.
#[derive(Default)]
pub struct Report {
    /// What the user called the inputs.
    pub title: String,
    /// Such as "Instrumentation profile". Only reports of one kind can be compared.
    pub kind: String,
    /// What [`Function::count`] counts, in the plural.
    pub(crate) unit: &'static str,
    /// What the counts stand for, where that differs between profiles of one kind.
    pub(crate) meaning: Option<Meaning>,
    pub(crate) facts: Vec<Fact>,
    pub(crate) warnings: Vec<Warning>,
    /// The headings of [`Function::figures`].
    pub(crate) columns: Vec<&'static str>,
    pub(crate) functions: Vec<Function>,
    pub(crate) details: Option<Box<dyn Details>>,
    pub(crate) lines: Option<Lines>,
    /// Why a function that ran has no lines, and how to get them. It is the end of a sentence.
    pub(crate) without_lines: String,
    pub(crate) flame: Option<Flame>,
    pub(crate) heat: Vec<HeatRange>,
    pub(crate) baseline: Option<Baseline>,
    /// They come before the usual views, and the page opens on the first.
    pub(crate) views: Vec<View>,
    pub(crate) notes: Vec<Note>,
}

impl Report {
    /// Puts a warning at the top of the page: what is wrong, and then what to do.
    pub fn warn(&mut self, title: impl Into<String>, text: impl Into<String>) {
        self.warnings.push(Warning { title: title.into(), text: text.into() });
    }

    /// The title and text of each warning.
    pub fn warnings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.warnings.iter().map(|warning| (&*warning.title, &*warning.text))
    }

    pub(crate) fn fact(&mut self, label: &'static str, text: impl ToString) {
        self.facts.push((label, text.to_string()));
    }

    pub(crate) fn total(&self) -> u128 {
        self.functions.iter().map(|function| function.count).sum()
    }
}

/// Makes a function's facts and sections only as the page is written. Kept for every function of
/// a large profile, they would take several times the memory of the profile itself.
pub(crate) trait Details: Send + Sync {
    /// What it gives for a row comes before [`Function::facts`] and [`Function::sections`].
    fn describer(&self) -> Describe<'_>;
}

pub(crate) type Describe<'a> = Box<dyn Fn(usize) -> (Vec<Fact>, Vec<Section>) + Sync + 'a>;

/// Calls `consume` on what `make` gives for each item, in order. The making uses every core.
pub(crate) fn in_parallel<Item: Sync, Made: Send>(
    items: &[Item],
    make: impl Fn(&Item) -> Made + Sync,
    mut consume: impl FnMut(Made) + Send,
) {
    let batches = Vec::from_iter(items.chunks(1024));
    let Ok(()) = ordered::for_each(
        batches.len(),
        0,
        |(), batch| Vec::from_iter(batches[batch].iter().map(&make)),
        |_, made| {
            made.into_iter().for_each(&mut consume);
            Ok::<(), std::convert::Infallible>(())
        },
    );
}

/// A view that is made of sections alone. A report that has one needs no functions.
#[derive(Default, Serialize)]
pub(crate) struct View {
    /// Its name in the page's address: a lower-case word that no usual view has.
    pub(crate) key: &'static str,
    /// Its name in the navigation.
    pub(crate) tab: &'static str,
    pub(crate) heading: String,
    /// The headline figures, which are shown large.
    pub(crate) figures: Vec<Fact>,
    pub(crate) facts: Vec<Fact>,
    /// Commands and names may be between backticks.
    pub(crate) paragraphs: Vec<String>,
    pub(crate) sections: Vec<Section>,
}

/// A line of a source file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// The whole path, or its last parts.
    pub(crate) file: String,
    pub(crate) line: u32,
}

/// A file's number in the page, and a line of it.
pub(crate) type At = (usize, u32);

/// A short remark that is shown under its line, wherever the page shows that.
pub(crate) struct Note {
    pub(crate) place: Place,
    /// A word or two, such as "not inlined".
    pub(crate) kind: &'static str,
    pub(crate) text: String,
}

/// What two profiles must agree on for their counts to be comparable.
pub(crate) enum Meaning {
    Counters {
        kind: pgokit_profdata::Kind,
        is_second_pass: bool,
    },
    /// The events that were sampled.
    Events(String),
}

/// A label and its text.
pub(crate) type Fact = (&'static str, String);

#[derive(Serialize)]
pub(crate) struct Warning {
    title: String,
    text: String,
}

#[derive(Default)]
pub(crate) struct Function {
    /// What the profile calls it. Links and comparisons go by this.
    pub(crate) symbol: String,
    pub(crate) name: String,
    /// Its crate, namespace, package or file.
    pub(crate) group: String,
    /// The name and group that its symbol alone gives, if those above may be others. A baseline is
    /// read without the binary, so comparisons go by these.
    pub(crate) plain: Option<Box<(String, String)>>,
    pub(crate) count: u128,
    /// One for each of [`Report::columns`].
    pub(crate) figures: Vec<Option<u64>>,
    /// A word or two on what is wrong or unusual about it.
    pub(crate) flag: Option<&'static str>,
    pub(crate) facts: Vec<Fact>,
    pub(crate) sections: Vec<Section>,
    /// A hash of its code, if there is one. Parts are comparable only between equal shapes.
    pub(crate) shape: Option<u64>,
    /// What `count` is the sum of, each under a key of its own, for the overlap.
    pub(crate) parts: Vec<(u64, u64)>,
    /// Its count in the baseline, if it is there.
    pub(crate) before: Option<u128>,
    /// Whether only the baseline has it.
    pub(crate) has_vanished: bool,
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Section {
    /// Numbered from 0.
    Counters {
        title: &'static str,
        note: &'static str,
        values: Vec<Count>,
    },
    /// Shares of one whole.
    Bars {
        title: String,
        note: String,
        rows: Vec<Bar>,
    },
    Table {
        title: &'static str,
        note: String,
        columns: Vec<Column>,
        rows: Vec<Vec<Cell>>,
    },
    /// Commands and names in the paragraphs may be between backticks.
    Text {
        title: String,
        note: String,
        facts: Vec<Fact>,
        paragraphs: Vec<String>,
    },
    /// A heading under which the next `size` sections are shown as one.
    Group {
        title: String,
        note: &'static str,
        size: usize,
    },
}

#[derive(Clone, Serialize)]
pub(crate) struct Bar {
    pub(crate) label: Label,
    /// `None` if the profile cannot tell.
    pub(crate) count: Option<Count>,
    /// Whether this stands for what was not recorded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) missing: bool,
}

/// A name, which is a link if the report has a function of that symbol.
#[derive(Clone, Serialize)]
pub(crate) struct Label {
    pub(crate) text: String,
    #[serde(skip)]
    pub(crate) symbol: Option<String>,
    /// The line to open at. Without a symbol, the link is to the hottest function that shows it.
    #[serde(skip)]
    pub(crate) place: Option<Box<Place>>,
    /// The function's row, which is found as the page is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) link: Option<usize>,
    /// The line in that function's listing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<At>,
}

impl Label {
    pub(crate) fn new(text: impl Into<String>, symbol: Option<String>) -> Self {
        Self { text: text.into(), symbol, place: None, link: None, line: None }
    }

    /// For a listing, whose links are known as it is made.
    pub(crate) fn to_row(text: &str, row: usize) -> Self {
        Self { link: Some(row), ..Self::new(text, None) }
    }

    /// Makes the link lead to a line, if the page has that line.
    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }
}

/// A heading, and how the cells under it are shown.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Column(pub(crate) &'static str, pub(crate) Style);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Style {
    Text,
    /// An address, a name or a place in the source.
    Code,
    Number,
    /// A number, with a bar that compares it with the largest in its column.
    Heat,
    /// From 0 to 1.
    Share,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Cell {
    Empty,
    Text(String),
    Count(Count),
    Share(f64),
    /// A number with a text of its own, such as "1.5 s". The value orders it and sizes its bar.
    Figure {
        text: String,
        value: f64,
    },
    Label(Label),
}

/// A number, or a string of digits where JavaScript's numbers would round it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Count(pub(crate) u128);

impl From<u64> for Count {
    fn from(count: u64) -> Self {
        Self(count.into())
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 < 1 << 53 {
            serializer.serialize_u64(self.0 as u64)
        } else {
            serializer.collect_str(&self.0)
        }
    }
}

/// A stretch of a program's code, cut into cells of equal size.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HeatRange {
    /// The section's name.
    pub(crate) label: String,
    /// In hexadecimal, with `0x`.
    pub(crate) start: String,
    pub(crate) cell_bytes: u64,
    pub(crate) counts: Vec<Count>,
    /// For each cell, the index in [`Report::functions`] of the hottest function there.
    pub(crate) functions: Vec<Option<usize>>,
}

/// What a comparison adds to a report, besides [`Function::before`].
pub(crate) struct Baseline {
    pub(crate) title: String,
    pub(crate) total: u128,
    /// From 0 to 1.
    pub(crate) overlap: f64,
    pub(crate) facts: Vec<Fact>,
}

/// With a comma between thousands.
pub(crate) fn grouped(number: impl TryInto<u128>) -> String {
    let digits = number.try_into().unwrap_or(u128::MAX).to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// Such as "1 site" or "1,200 sites".
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// Such as "1 branch" or "1,200 branches", for a [`Report::unit`].
pub(crate) fn amount(number: u128, unit: &str) -> String {
    let ending = if unit.ends_with("ches") { "es" } else { "s" };
    let singular = unit.strip_suffix(ending).filter(|_| number == 1);
    format!("{} {}", grouped(number), singular.unwrap_or(unit))
}

/// Rounded towards 50%, so that only nothing is 0% and only all is 100%.
pub(crate) fn percent(part: u128, whole: u128) -> String {
    let share = 100.0 * part as f64 / whole.max(1) as f64;
    format!("{:.2}%", if part == 0 || part == whole { share } else { share.clamp(0.01, 99.99) })
}
