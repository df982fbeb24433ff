//! The stored profiles, and reading what is shown of them.

use std::fs;

use testkit::harness::{Scratch, corpus};

/// A scratch folder that holds a copy of `testdata/memprof`.
pub(crate) fn fixtures() -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(corpus("../memprof")).unwrap() {
        let entry = entry.unwrap();
        scratch.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    scratch
}

pub(crate) trait Fixtures {
    fn text(&self, name: &str) -> String;
    fn shown(&self, words: &str) -> String;
    fn merged(&self, words: &str) -> Vec<u8>;
    /// The indexed version of a profile, and that of its MemProf section.
    fn versions(&self, name: &str) -> (u32, u64);
}

impl Fixtures for Scratch {
    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    #[track_caller]
    fn shown(&self, words: &str) -> String {
        self.run(&format!("show --memory {words}")).quiet().text()
    }

    #[track_caller]
    fn merged(&self, words: &str) -> Vec<u8> {
        self.run(&format!("merge {words}")).quiet().stdout
    }

    fn versions(&self, name: &str) -> (u32, u64) {
        let bytes = self.read(name);
        (word(&bytes, 8) as u32, word(&bytes, section_offset(&bytes)))
    }
}

pub(crate) fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().unwrap())
}

pub(crate) fn section_offset(indexed: &[u8]) -> usize {
    word(indexed, 40) as usize
}

/// What follows `key` and its colon, on each line that has it.
pub(crate) fn values<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    let lines = text.lines().map(|line| line.trim_start_matches([' ', '-']));
    lines.filter_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim())).collect()
}

/// LLVM prints the address at which it holds a histogram, and pgokit prints 0.
pub(crate) fn without_addresses(listing: &str) -> String {
    let lines = listing.lines().map(|line| match line.split_once("AccessHistogram: ") {
        Some((indent, _)) => format!("{indent}AccessHistogram: 0\n"),
        None => format!("{line}\n"),
    });
    lines.collect()
}
