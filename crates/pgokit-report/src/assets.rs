//! The page's own markup, style and code.

use std::io::{self, Write};

/// `blocks` are the elements that hold the data.
pub(crate) fn write_page(blocks: &str, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "<!doctype html>\n{blocks}")
}
