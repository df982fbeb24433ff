//! The reader of MemProf YAML. What is printed of a profile reads back as the same.
#![no_main]

use pgokit_profdata::memprof::MemProfFile;

fn shown(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    MemProfFile::parse(bytes, None).ok()?.write_yaml(&mut text).expect("YAML");
    Some(text)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if !bytes.starts_with(b"\xfflprofi")
        && let Some(text) = shown(bytes)
    {
        assert_eq!(shown(&text), Some(text));
    }
});
