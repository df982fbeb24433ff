//! `@file` arguments, which stand for the words in a file.

use std::ffi::OsString;
use std::path::PathBuf;

use pgokit_base::text::{self, os_string};

use crate::output::diagnostics::Failure;
use crate::output::files;

/// How many response files one command may read. This also ends a cycle.
const MAX_FILES: usize = 1000;

/// Replaces each `@file` by its words. As in LLVM, a word that names no file stays.
pub(crate) fn expand(words: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, Failure> {
    let mut pending: Vec<_> = words.collect();
    pending.reverse();
    let (mut expanded, mut files_read) = (Vec::with_capacity(pending.len()), 0);
    while let Some(word) = pending.pop() {
        let named = word.as_encoded_bytes().strip_prefix(b"@").map(os_string).map(PathBuf::from);
        let Some(path) = named.filter(|path| path.exists()) else {
            expanded.push(word);
            continue;
        };
        files_read += 1;
        if files_read > MAX_FILES {
            return Err(Failure::new(
                format!("{}: more than {MAX_FILES} response files were read", path.display()),
                "check whether it includes itself",
            ));
        }
        let words = text::words(&files::read(&path)?).ok_or_else(|| {
            let message = format!("{}: a quotation is never closed", path.display());
            Failure::new(message, "close it, or put a backslash before the quote")
        })?;
        pending.extend(words.iter().rev().map(|word| os_string(word)));
    }
    Ok(expanded)
}
