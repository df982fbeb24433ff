//! The reader of the records in an instrumented binary.
#![no_main]

use pgokit_profdata::{Build, Kind};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(binary) = pgokit_binary::Binary::from_bytes(bytes.to_vec(), "fuzz".as_ref()) else {
        return;
    };
    for ir in [false, true] {
        let _ = Build::default().add(&binary, Kind { ir, temporal: ir, ..Kind::default() });
    }
});
