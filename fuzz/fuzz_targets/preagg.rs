//! The reader of pre-aggregated text. What it accepts must survive being written and read.
#![no_main]

use pgokit_perf::preagg::{self, Reader};
use pgokit_perf::{Mode, Recording};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reader = Reader {
        mode: Mode::Branches,
        build_id: Some(b"\xab"),
        ignore_build_id: false,
        segments: &[],
    };
    let mut recording = Recording::default();
    if reader.read(bytes, &mut recording).is_ok() {
        let mut text = Vec::new();
        preagg::write(&recording, reader.build_id, &mut text).expect("room in memory");
        reader.read(&text, &mut Recording::default()).expect("readable text");
    }
});
