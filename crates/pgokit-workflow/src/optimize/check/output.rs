//! Compares what two builds print, leaving out what varies between runs of the plain one.
//!
//! Output that is the same in every plain run must be equal byte for byte. Of any other, only the
//! *steady* lines are required, in any order: those that each plain run printed equally often.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use xxhash_rust::xxh3::Xxh3Default;

/// How much of a line a message shows.
const SHOWN: usize = 100;

/// What one run wrote to one stream.
pub(super) struct Printed {
    whole: u128,
    /// How often each line occurs, by its hash.
    lines: HashMap<u64, u64>,
}

impl Printed {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        Self::of(BufReader::new(File::open(path)?))
    }

    fn of(input: impl BufRead) -> io::Result<Self> {
        let (mut whole, mut lines) = (Xxh3Default::new(), HashMap::new());
        each_line(input, |hash, _| {
            whole.update(&hash.to_le_bytes());
            *lines.entry(hash).or_default() += 1;
        })?;
        Ok(Self { whole: whole.digest128(), lines })
    }

    fn count(&self, line: u64) -> u64 {
        self.lines.get(&line).copied().unwrap_or(0)
    }
}

/// What the plain runs so far have in common.
pub(super) struct Expected {
    /// The hash of the output, as long as none of it has varied.
    whole: Option<u128>,
    steady: HashMap<u64, u64>,
}

impl Expected {
    pub(super) fn new(first: Printed) -> Self {
        Self { whole: Some(first.whole), steady: first.lines }
    }

    /// Takes in one more plain run, and returns whether that showed anything new to vary.
    pub(super) fn narrow(&mut self, run: &Printed) -> bool {
        let before = (self.whole, self.steady.len());
        self.whole = self.whole.filter(|&whole| whole == run.whole);
        self.steady.retain(|&line, &mut count| run.count(line) == count);
        before != (self.whole, self.steady.len())
    }

    /// Expects nothing any more.
    pub(super) fn abandon(&mut self) {
        *self = Self { whole: None, steady: HashMap::new() };
    }

    pub(super) fn varies(&self) -> bool {
        self.whole.is_none()
    }

    pub(super) fn has_steady_lines(&self) -> bool {
        !self.steady.is_empty()
    }

    pub(super) fn accepts(&self, run: &Printed) -> bool {
        match self.whole {
            Some(whole) => whole == run.whole,
            None => self.steady.iter().all(|(&line, &count)| run.count(line) >= count),
        }
    }

    /// Says how `run`, which is kept at `path`, departs from the plain run that is kept at `plain`.
    pub(super) fn difference(
        &self,
        run: &Printed,
        path: &Path,
        plain: &Path,
    ) -> io::Result<String> {
        let steady = |line| self.steady.get(&line).copied().unwrap_or(0);
        let missing = first_line(plain, |line| run.count(line) < steady(line))?;
        let added = first_line(path, |line| !self.varies() && run.count(line) > steady(line))?;
        Ok(match (missing, added) {
            (Some(missing), Some(added)) => format!("it has {added:?} and not {missing:?}"),
            (Some(missing), None) => format!("it lacks {missing:?}"),
            (None, Some(added)) => format!("it also has {added:?}"),
            (None, None) => "its lines are in another order".into(),
        })
    }
}

fn first_line(path: &Path, is_wanted: impl Fn(u64) -> bool) -> io::Result<Option<String>> {
    let mut found = None;
    each_line(BufReader::new(File::open(path)?), |hash, start| {
        if found.is_none() && is_wanted(hash) {
            found =
                Some(String::from_utf8_lossy(start.strip_suffix(b"\n").unwrap_or(start)).into());
        }
    })?;
    Ok(found)
}

/// Gives `visit` the hash and the start of each line. A line may be larger than memory.
fn each_line(mut input: impl BufRead, mut visit: impl FnMut(u64, &[u8])) -> io::Result<()> {
    let (mut hasher, mut start) = (Xxh3Default::new(), Vec::new());
    loop {
        let buffer = input.fill_buf()?;
        let end = memchr::memchr(b'\n', buffer);
        let piece = end.map_or(buffer, |end| &buffer[..=end]);
        let length = piece.len();
        hasher.update(piece);
        start.extend(piece.iter().take(SHOWN - start.len()));
        if end.is_some() || length == 0 && !start.is_empty() {
            visit(hasher.digest(), &start);
            hasher.reset();
            start.clear();
        }
        if length == 0 {
            return Ok(());
        }
        input.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A buffer this small splits most lines.
    fn printed(text: &str) -> Printed {
        Printed::of(BufReader::with_capacity(3, text.as_bytes())).unwrap()
    }

    fn accepts(plain: [&str; 2], other: &str) -> bool {
        let mut expected = Expected::new(printed(plain[0]));
        expected.narrow(&printed(plain[1]));
        expected.accepts(&Printed::of(other.as_bytes()).unwrap())
    }

    #[test]
    fn output_that_repeats_must_be_equal() {
        let plain = ["first\nsecond"; 2];
        assert!(accepts(plain, "first\nsecond"));
        for other in ["first\nsecond\n", "second\nfirst", "first\n", "first\nsecond\nthird", ""] {
            assert!(!accepts(plain, other), "{other:?}");
        }
        assert!(!accepts([""; 2], "\n"));
    }

    #[test]
    fn a_line_that_varies_hides_no_other() {
        let plain = ["sum 42\n31 ms\n", "sum 42\n33 ms\n"];
        assert!(accepts(plain, "sum 42\n20 ms\n"));
        assert!(!accepts(plain, "sum 41\n31 ms\n"));
    }

    #[test]
    fn lines_whose_order_varies_must_all_be_there() {
        let plain = ["a\nb\nb\nc\n", "b\na\nb\nc\n"];
        assert!(accepts(plain, "c\nb\nb\na\n"));
        assert!(!accepts(plain, "a\nb\nc\n"));
    }
}
