//! What the tests of merging sample profiles share with those of viewing them.

use super::{Ran, Scratch};

/// In `words`, `%../sample/` is the folder of the stored profiles.
pub fn llvm(scratch: &Scratch, words: &str) -> Ran {
    scratch.run_program("llvm-profdata-22", words, b"")
}

/// A scratch folder with each text as a file: `a`, `b` and so on.
pub fn with_files(texts: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in ('a'..).zip(texts) {
        scratch.write(&name.to_string(), text);
    }
    scratch
}
