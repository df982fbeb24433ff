//! The reader of an indexed profile's MemProf section. What it accepts can be shown and written.
#![no_main]

use std::io;

use pgokit_profdata::memprof::MemProfFile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"\xfflprofi")
        && let Ok(file) = MemProfFile::parse(bytes, None)
    {
        file.write_yaml(&mut io::sink()).expect("YAML");
        pgokit_fuzz::round_trip(bytes);
    }
});
