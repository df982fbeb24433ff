//! The indexed reader.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"\xfflprofi") {
        pgokit_fuzz::round_trip(bytes);
    }
});
