//! Reads the source files that listings show, and keeps only the lines that they show.

use foldhash::HashMap;
use pgokit_lines::{Annotation, Place, Sources};

use super::model::File;
use super::spans::Span;
use crate::model::At;
use crate::names;

/// A line of generated code may be as long as a file. This many characters of it are kept.
const MAX_LINE: usize = 500;

/// The page's files, which are numbered in the order of their first use.
pub(super) struct Files<'a> {
    annotation: &'a Annotation,
    sources: Option<&'a Sources>,
    /// By the annotation's number, the page's.
    numbers: HashMap<usize, usize>,
    /// By the page's number, all the lines of the files that have been looked for.
    texts: HashMap<usize, Vec<String>>,
    pub(super) kept: Vec<File>,
    /// The page's numbers of the files that differ from what was compiled.
    pub(super) changed: Vec<usize>,
}

impl<'a> Files<'a> {
    pub(super) fn new(annotation: &'a Annotation, sources: Option<&'a Sources>) -> Self {
        let (numbers, texts) = Default::default();
        Self { annotation, sources, numbers, texts, kept: Vec::new(), changed: Vec::new() }
    }

    fn number(&mut self, file: usize) -> usize {
        *self.numbers.entry(file).or_insert_with(|| {
            let path = names::symbol_text(&self.annotation.files[file].path);
            self.kept.push(File { path, ..File::default() });
            self.kept.len() - 1
        })
    }

    pub(super) fn at(&mut self, place: Place) -> At {
        (self.number(place.file), place.line)
    }

    /// The same, if the page has that file already.
    pub(super) fn known(&self, place: Place) -> Option<At> {
        Some((*self.numbers.get(&place.file)?, place.line))
    }

    /// All the lines of a file, or none if it cannot be shown.
    pub(super) fn text(&mut self, file: usize) -> &[String] {
        let number = self.number(file);
        self.texts.entry(number).or_insert_with(|| {
            let kept = &mut self.kept[number];
            match self.sources.map(|sources| sources.read(&self.annotation.files[file])) {
                Some(Ok(source)) => {
                    kept.problem = source
                        .caution()
                        .map(|it| format!("{it}, so counts may be on the wrong lines"));
                    self.changed.extend(source.is_changed.then_some(number));
                    kept.found = source.path.canonicalize().ok();
                    return source.lines;
                }
                Some(Err(absence)) => kept.problem = Some(absence.to_string()),
                None => {}
            }
            Vec::new()
        })
    }

    /// Keeps the text of a span for the page, and returns its file's number there.
    pub(super) fn show(&mut self, span: &Span) -> usize {
        self.text(span.file);
        let number = self.number(span.file);
        let lines = self.texts[&number].iter().skip(span.first as usize - 1);
        for (line, text) in (span.first..=span.last).zip(lines) {
            self.kept[number].text.entry(line).or_insert_with(|| shortened(text));
        }
        number
    }
}

fn shortened(line: &str) -> String {
    match line.char_indices().nth(MAX_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.trim_end().to_owned(),
    }
}
