//! The reader of raw MemProf profiles, with the binary of those in `testdata/memprof/pie*`.
#![no_main]

use std::io;

use pgokit_profdata::memprof::{MemProfFile, ProfiledBinary};

const BINARY: &[u8] = include_bytes!("../../testdata/memprof/pie.debug");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A binary remembers addresses, so one that outlived a run would grow without end.
    let file = pgokit_binary::Binary::from_bytes(BINARY.to_vec(), "pie.debug".as_ref());
    let binary = file.and_then(|file| ProfiledBinary::read(&file)).expect("a valid binary");
    if bytes.starts_with(b"\x81rforpm")
        && let Ok(file) = MemProfFile::parse(bytes, Some(&binary))
    {
        file.write_yaml(&mut io::sink()).expect("a listing");
    }
});
