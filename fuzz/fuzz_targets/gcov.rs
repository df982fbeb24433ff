//! The readers of GCC's files, and the merge of what they read.
#![no_main]

use std::io::Cursor;

use pgokit_gcov::{bundle, folder, live, notes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = notes::parse(bytes);
    // A live file's first region comes after 64 KiB, and has a header of 16 KiB.
    let (header, rest) = bytes.split_at(bytes.len().min(160));
    let padding = vec![0; (16 << 10) - header.len()];
    let _ = live::read(Cursor::new([&[0; 64 << 10], header, &padding, rest].concat()));

    let Ok(mut profile) = folder::parse(bytes, "a.gcda".as_ref()) else { return };
    let counters = profile.units.values().flat_map(|it| it.counted()).flat_map(|it| &it.counters);
    // A few bytes can stand for a gigabyte of zeros, which would only slow the fuzzer down.
    if counters.map(|it| it.values.len()).sum::<usize>() < 1 << 20 {
        assert!(bundle::parse(&bundle::write(&profile)).unwrap() == profile);
        profile.add(profile.clone(), 3).unwrap();
    }
});
