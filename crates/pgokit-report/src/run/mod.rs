//! The account of an optimised build, which becomes a page's first view.
//!
//! The caller knows the build and chooses the words. This gives them the page's form.

use foldhash::HashMap;
use pgokit_base::symbol::Symbol;

use crate::model::{
    Bar, Cell, Column, Count, Function, Label, Note, Place, Report, Section, Style, View,
};
use crate::names;

/// Commands and flags in its sentences may be between backticks.
#[derive(Default)]
pub struct Account {
    /// What came of the run.
    pub heading: String,
    /// The headline figures, with their labels.
    pub figures: Vec<(&'static str, String)>,
    /// Lesser facts, with their labels.
    pub facts: Vec<(&'static str, String)>,
    /// In the order in which they are shown.
    pub parts: Vec<Part>,
}

/// A part of an account, under its title.
#[allow(missing_docs, reason = "a note is a line of explanation under the title")]
pub enum Part {
    /// Paragraphs.
    Text { title: &'static str, paragraphs: Vec<String> },
    /// Named shares of one whole.
    Shares { title: &'static str, note: String, shares: Vec<(&'static str, u128)> },
    /// A column has one kind of value.
    Table { title: &'static str, note: String, headings: Vec<&'static str>, rows: Vec<Vec<Value>> },
}

/// A cell of a table.
pub enum Value {
    /// Nothing.
    Empty,
    /// Words.
    Text(String),
    /// A file's name, or the like.
    Code(String),
    /// A count with a bar. A long table starts in the order of these.
    Heat(u128),
    /// From 0 to 1.
    Share(f64),
    /// A number as it is written, and as it is compared.
    Figure(String, f64),
    /// A function's symbol, which is shown demangled and leads to the function.
    Function(String),
    /// A file and a line, which lead to that line.
    Line(String, u32),
}

impl Report {
    /// Makes `account` the view that the page opens on.
    pub fn open_on(&mut self, account: Account) {
        let Account { heading, figures, facts, parts } = account;
        let spellings = Spellings::of(&self.functions);
        let sections = parts.into_iter().map(|part| part.into_section(&spellings)).collect();
        let view = View {
            key: "build",
            tab: "Build",
            heading,
            figures,
            facts,
            sections,
            ..View::default()
        };
        self.views.insert(0, view);
    }

    /// Shows a remark under a source line, wherever the page has that line.
    pub fn note_on_line(&mut self, file: String, line: u32, kind: &'static str, text: String) {
        self.notes.push(Note { place: Place { file, line }, kind, text });
    }
}

/// The name that the page shows for a symbol.
pub fn function_name(symbol: &str) -> String {
    names::native(symbol.as_bytes()).name
}

/// The profile's symbols, by the compiler's. That of a local function lacks the file.
struct Spellings<'a>(HashMap<&'a str, Option<&'a Function>>);

impl<'a> Spellings<'a> {
    fn of(functions: &'a [Function]) -> Self {
        let mut all = HashMap::<_, Option<&Function>>::default();
        for function in functions.iter().filter(|it| it.count > 0) {
            let symbol = Symbol::split(&function.symbol);
            let known = all.entry(symbol.split_suffixes().0).or_insert(Some(function));
            // rustc copies a function into its codegen units, but C's files have different ones.
            let same = known.filter(|it| it.symbol == function.symbol || symbol.is_rust());
            *known = same.map(|it| if it.count < function.count { function } else { it });
        }
        Self(all)
    }

    fn in_profile(&self, symbol: String) -> String {
        let found = self.0.get(Symbol::split(&symbol).split_suffixes().0).copied().flatten();
        found
            .filter(|_| Symbol::split(&symbol).file.is_none())
            .map_or(symbol, |it| it.symbol.clone())
    }
}

impl Part {
    fn into_section(self, spellings: &Spellings) -> Section {
        match self {
            Self::Text { title, paragraphs } => Section::Text {
                title: title.into(),
                note: String::new(),
                facts: Vec::new(),
                paragraphs,
            },
            Self::Shares { title, note, shares } => {
                let bar = |(name, count)| Bar {
                    label: Label::new(name, None),
                    count: Some(Count(count)),
                    missing: false,
                };
                Section::Bars {
                    title: title.into(),
                    note,
                    rows: shares.into_iter().map(bar).collect(),
                }
            }
            Self::Table { title, note, headings, rows } => {
                let column = |(index, heading)| {
                    let style =
                        rows.iter().find_map(|row: &Vec<Value>| Value::style(row.get(index)?));
                    Column(heading, style.unwrap_or(Style::Text))
                };
                let columns = (0_usize..).zip(headings).map(column).collect();
                let cell = |value: Value| value.into_cell(spellings);
                let rows = rows.into_iter().map(|row| row.into_iter().map(cell).collect());
                Section::Table { title, note, columns, rows: rows.collect() }
            }
        }
    }
}

impl Value {
    fn style(&self) -> Option<Style> {
        Some(match self {
            Self::Empty => return None,
            Self::Text(_) => Style::Text,
            Self::Code(_) | Self::Function(_) | Self::Line(..) => Style::Code,
            Self::Heat(_) => Style::Heat,
            Self::Share(_) => Style::Share,
            Self::Figure(..) => Style::Number,
        })
    }

    fn into_cell(self, spellings: &Spellings) -> Cell {
        match self {
            Self::Empty => Cell::Empty,
            Self::Text(text) | Self::Code(text) => Cell::Text(text),
            Self::Heat(count) => Cell::Count(Count(count)),
            Self::Share(share) => Cell::Share(share),
            Self::Figure(text, value) => Cell::Figure { text, value },
            Self::Function(symbol) => {
                Cell::Label(Label::new(function_name(&symbol), Some(spellings.in_profile(symbol))))
            }
            Self::Line(file, line) => {
                Cell::Label(Label::new(format!("{file}:{line}"), None).at(Place { file, line }))
            }
        }
    }
}
