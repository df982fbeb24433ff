//! Turns the symbols and places of labels into the rows and lines that the page links to.

use foldhash::HashMap;

use crate::model::{Cell, Function, Label, Section};
use crate::source::Lines;

/// Of several functions with one symbol, this has the hottest.
pub(crate) fn rows_by_symbol(functions: &[Function]) -> HashMap<&str, usize> {
    let mut rows = HashMap::with_capacity_and_hasher(functions.len(), Default::default());
    for (row, function) in functions.iter().enumerate() {
        let best = rows.entry(&*function.symbol).or_insert(row);
        if function.count > functions[*best].count {
            *best = row;
        }
    }
    rows
}

pub(crate) struct Linker<'a> {
    functions: &'a [Function],
    rows: HashMap<&'a str, usize>,
    lines: Option<&'a Lines>,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(functions: &'a [Function], lines: Option<&'a Lines>) -> Self {
        Self { functions, rows: rows_by_symbol(functions), lines }
    }

    pub(crate) fn link(&self, label: &mut Label) {
        label.link = label.symbol.as_deref().and_then(|symbol| self.rows.get(symbol).copied());
        // The binary may have given a name to what the profile has only as a hash.
        if let Some(row) = label.link.filter(|_| label.symbol.as_ref() == Some(&label.text)) {
            label.text.clone_from(&self.functions[row].name);
        }
        if let Some((lines, place)) = self.lines.zip(label.place.as_deref())
            && let Some((row, at)) = lines.find(place, label.link)
        {
            (label.link, label.line) = (Some(row), Some(at));
        }
    }

    pub(crate) fn link_sections(&self, sections: &mut [Section]) {
        for section in sections {
            match section {
                Section::Counters { .. } | Section::Text { .. } | Section::Group { .. } => {}
                Section::Bars { rows, .. } => {
                    rows.iter_mut().for_each(|bar| self.link(&mut bar.label));
                }
                Section::Table { rows, .. } => {
                    for cell in rows.iter_mut().flatten() {
                        if let Cell::Label(label) = cell {
                            self.link(label);
                        }
                    }
                }
            }
        }
    }
}
