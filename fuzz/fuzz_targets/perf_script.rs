//! The reader of the text of `perf script`. Each sample that it gives has a branch.
#![no_main]

use pgokit_profgen::script::{Event, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = parse(bytes, |event| assert!(!matches!(event, Event::Sample { branches: [], .. })));
});
