//! Finds, among the lines of a report, one that a link or a note names by its path.

use std::path::Path;

use super::model::{File, Lines};
use crate::model::{At, Note, Place};

impl Lines {
    /// The row of the function in which to show a line: `wanted` if it has the line, and otherwise
    /// the one in which it is heaviest.
    pub(crate) fn find(&self, place: &Place, wanted: Option<usize>) -> Option<(usize, At)> {
        let at = (self.file_named(&place.file)?, place.line);
        let heaviest = || self.sums.get(&at).map(|sum| sum.heaviest.1);
        // A loop may start at a line without code, such as `do {`.
        let around = || {
            let listings = self.listings.iter().filter(|&(&row, _)| self.shows(row, at));
            listings.max_by_key(|&(&row, listing)| (listing.weight.0, row)).map(|it| *it.0)
        };
        Some((wanted.filter(|&row| self.shows(row, at)).or_else(heaviest).or_else(around)?, at))
    }

    /// Whether a function's listing has a line.
    pub(super) fn shows(&self, row: usize, (file, line): At) -> bool {
        let mut excerpts = self.listings.get(&row).into_iter().flat_map(|it| &it.excerpts);
        excerpts.any(|it| it.file == file && (it.first..=it.last).contains(&line))
    }

    /// Puts each note in its file, once, if a listing has its line.
    pub(crate) fn attach(&mut self, mut notes: Vec<Note>) {
        notes.sort_by(|a, b| a.place.file.cmp(&b.place.file));
        for notes in notes.chunk_by(|a, b| a.place.file == b.place.file) {
            let Some(number) = self.file_named(&notes[0].place.file) else { continue };
            let file = &mut self.files[number];
            for Note { place: Place { line, .. }, kind, text } in notes {
                if file.text.contains_key(line) || self.sums.contains_key(&(number, *line)) {
                    let (known, note) =
                        (file.notes.entry(*line).or_default(), (*kind, text.clone()));
                    if !known.contains(&note) {
                        known.push(note);
                    }
                }
            }
        }
    }

    /// `None` if several files fit equally well.
    fn file_named(&self, name: &str) -> Option<usize> {
        let fits = self.files.iter().enumerate().filter_map(|(at, it)| Some((fit(it, name)?, at)));
        let mut fits = Vec::from_iter(fits);
        fits.sort_unstable();
        match fits[..] {
            [.., (next, _), (best, _)] if next == best => None,
            [.., (_, number)] => Some(number),
            [] => None,
        }
    }
}

/// How well a path names a file, if it can at all. Longer agreement is better.
fn fit(file: &File, name: &str) -> Option<usize> {
    let [path, name] = [&*file.path, name].map(|it| Path::new(it.trim_start_matches("./")));
    if path == name || file.found.as_deref() == Some(name) {
        return Some(usize::MAX);
    }
    // Every package under `$CARGO_HOME` has a `src/lib.rs`, and none of them is the project's.
    let in_home = file.path.strip_prefix('$').and_then(|it| it.split_once('/'));
    let (long, short) = match in_home {
        Some((_, rest)) => (name, Path::new(rest)),
        None if name.is_absolute() && file.found.is_some() => return None,
        None if name.ends_with(path) => (name, path),
        None => (path, name),
    };
    long.ends_with(short).then_some(short.as_os_str().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_the_one_file_that_it_fits_best() {
        let paths = ["$CARGO_HOME/git/a/src/lib.rs", "src/main.rs", "/p/x/util.c", "/p/y/util.c"];
        let files = paths.map(|path| File { path: path.to_owned(), ..File::default() });
        let lines = Lines { files: files.into(), ..Lines::default() };
        for (name, expected) in [
            ("/home/me/.cargo/git/a/src/lib.rs", Some(0)),
            ("src/lib.rs", None),
            ("./src/main.rs", Some(1)),
            ("/p/src/main.rs", Some(1)),
            ("ain.rs", None),
            ("y/util.c", Some(3)),
            ("util.c", None),
        ] {
            assert_eq!(lines.file_named(name), expected, "{name}");
        }
    }
}
