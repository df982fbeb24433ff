//! The parser of filters, on the first line, and its matching, on the rest.
#![no_main]

use pgokit_receivers::filter::Filter;
use pgokit_receivers::{Function, Language};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (patterns, name) = text.split_once('\n').unwrap_or((text, ""));
    if let Ok(filter) = patterns.parse::<Filter>() {
        for language in [Language::Java, Language::Native] {
            filter.selects(&Function::new(language, name.into()));
        }
    }
});
