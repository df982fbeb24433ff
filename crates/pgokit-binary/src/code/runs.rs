//! Tables by opcode name, as `cargo xtask llvm-syntax` writes them.
//!
//! A line is a name and a value, in order of name. The value holds up to the next line's name.

use std::sync::OnceLock;

pub(super) struct Runs {
    text: &'static str,
    rows: OnceLock<Vec<(&'static str, &'static str)>>,
}

impl Runs {
    pub(super) const fn new(text: &'static str) -> Self {
        Self { text, rows: OnceLock::new() }
    }

    pub(super) fn get(&self, name: &[u8]) -> &'static str {
        let parse = || self.text.lines().filter_map(|line| line.split_once(' ')).collect();
        let rows = self.rows.get_or_init(parse);
        rows[..rows.partition_point(|row| row.0.as_bytes() <= name)].last().map_or("", |row| row.1)
    }
}
