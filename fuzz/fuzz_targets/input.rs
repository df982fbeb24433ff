//! Decompression, text encodings and the sniffer.
#![no_main]

use std::io::{Cursor, Read};

use pgokit_base::input::Stream;
use pgokit_base::kind::Kind;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(stream) = Stream::from_reader(Cursor::new(bytes.to_vec())) else { return };
    let (by_head, mut content) = (stream.kind(), Vec::new());
    if stream.take(1 << 20).read_to_end(&mut content).is_ok() {
        // Only text, and output that may hide a dump, can turn out to be something else.
        assert!(Kind::of(&content) == by_head || by_head.is_text() || by_head == Kind::Unknown);
    }
});
