//! The tables that llvm-profdata prints for sample profiles.

use std::io::{self, Write};

/// Each column's heading and the offset at which it starts. The last has a function's name.
pub(crate) struct Columns<const N: usize>(pub(crate) [(&'static str, usize); N]);

impl<const N: usize> Columns<N> {
    pub(crate) fn heading(&self, out: &mut dyn Write) -> io::Result<()> {
        self.row(self.0.map(|(heading, _)| heading.into()), out)
    }

    /// A cell that is too wide pushes the next along, and keeps a space before it.
    pub(crate) fn row(&self, cells: [Vec<u8>; N], out: &mut dyn Write) -> io::Result<()> {
        let mut line = Vec::new();
        for (cell, (_, start)) in cells.into_iter().zip(self.0) {
            line.resize(start.max(line.len() + usize::from(!line.is_empty())), b' ');
            line.extend(cell);
        }
        line.push(b'\n');
        out.write_all(&line)
    }
}

/// A share as a percentage. That of nothing is spelled as LLVM spells it on x86-64.
pub(crate) fn percent(share: Option<f64>, decimals: usize) -> String {
    share.map_or("-nan%".to_owned(), |share| format!("{:.decimals$}%", share * 100.0))
}
