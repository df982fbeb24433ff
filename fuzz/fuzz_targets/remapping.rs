//! The reader of remapping files.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = pgokit_profdata::merge::Remapping::parse(bytes);
});
