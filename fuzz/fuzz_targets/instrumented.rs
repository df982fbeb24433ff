//! The reader of the records in an instrumented binary.
#![no_main]

use pgokit_profdata::{Build, Kind};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for ir in [false, true] {
        let _ = Build::default().add(bytes, Kind { ir, temporal: ir, ..Kind::default() });
    }
});
