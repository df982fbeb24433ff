//! The raw reader.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"\x81") || bytes.starts_with(b"\xfflprof") {
        pgokit_fuzz::round_trip(bytes);
    }
});
