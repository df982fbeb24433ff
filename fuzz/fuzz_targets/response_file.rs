//! The splitting of response files.
#![no_main]

use pgokit_base::text;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words = text::words(bytes).unwrap_or_default();
    assert!(words.iter().all(|word| !word.is_empty()));
});
