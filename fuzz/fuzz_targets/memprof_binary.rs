//! The debug information that symbolises a raw MemProf profile. Start from `pie.debug`.
#![no_main]

use std::io;

use pgokit_profdata::memprof::{MemProfFile, ProfiledBinary};

const PROFILE: &[u8] = include_bytes!("../../testdata/memprof/pie-dumps.memprofraw");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(binary) = pgokit_binary::Binary::from_bytes(bytes.to_vec(), "fuzz".as_ref())
        && let Ok(binary) = ProfiledBinary::read(&binary)
        && let Ok(file) = MemProfFile::parse(PROFILE, Some(&binary))
    {
        file.write_yaml(&mut io::sink()).expect("a listing");
    }
});
