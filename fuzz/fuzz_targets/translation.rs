//! The reader of BOLT's address translation tables.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = pgokit_bolt::translation::Translation::parse(bytes);
});
