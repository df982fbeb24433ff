//! The debug information that symbolises a raw MemProf profile. Start from `pie.debug`.
#![no_main]

use std::io;

use pgokit_profdata::memprof::{MemProfFile, ProfiledBinary};

const PROFILE: &[u8] = include_bytes!("../../testdata/memprof/pie-dumps.memprofraw");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(binary) = ProfiledBinary::parse(bytes, "fuzz".as_ref())
        && let Ok(file) = MemProfFile::parse(PROFILE, Some(&binary))
    {
        file.write_yaml(&mut io::sink()).expect("a listing");
    }
});
