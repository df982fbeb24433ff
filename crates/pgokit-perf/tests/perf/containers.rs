//! The ways in which records are packed.

use std::fs;

use crate::builder::*;
use crate::*;

#[test]
fn another_kind_of_file_is_refused() {
    assert!(matches!(read(b"B 1 2 3 0\n", Mode::Branches), Err(Error::WrongKind(_))));
}

#[test]
fn payloads_and_unknown_records_are_skipped() {
    let decoy = Builder::plain().hit(BASE + 0x710).data.clone();
    for (compressed, copies) in [(false, 1), (false, 20_000), (true, 1), (true, 20_000)] {
        let mut builder = Builder::plain();
        builder.map_app().record(150, 0, &decoy);
        if compressed {
            builder.compress(81, 50);
        }
        let payload = decoy.repeat(copies);
        for kind in [66, 71] {
            builder.record(kind, 0, &(payload.len() as u64).to_le_bytes()).data.extend(&payload);
        }
        let (recording, warnings) =
            read(&builder.hit(BASE + 0x700).pipe(), Mode::Addresses).unwrap();
        assert_eq!((addresses(&recording), warnings), (vec![(0x1700, 1)], vec![]));
    }
}

#[test]
fn compressed_records_may_be_cut_anywhere() {
    let mut builder = Builder::plain();
    builder.map_app().hit(BASE + 0x700).round().hit(BASE + 0x710);
    let expected = read(&builder.file(), Mode::Addresses).unwrap();
    for step in 1..builder.data.len() {
        let bytes = builder.clone().compress([81, 83][step % 2], step).file();
        assert_eq!(read(&bytes, Mode::Addresses).unwrap(), expected);
    }
    let nested = builder.compress(81, 64).compress(81, 64).file();
    assert!(matches!(read(&nested, Mode::Addresses), Err(Error::Corrupt { .. })));
}

#[test]
fn losses_are_reported_once() {
    let mut builder = Builder::plain();
    let (lost, summary) = (builder.words(&[50, 7]), builder.words(&[14]));
    builder.map_app().record(2, 0, &lost).record(2, 0, &lost).record(13, 0, &summary);
    let (_, warnings) = read(&builder.file(), Mode::Addresses).unwrap();
    assert_eq!(warnings, [Warning::LostSamples { count: 14 }]);
}

#[test]
fn a_directory_is_read_whole() {
    let folder = tempfile::tempdir().unwrap();
    let open = |name| pgokit_perf::open(&folder.path().join(name));
    assert_eq!(open("").err().unwrap().kind(), io::ErrorKind::IsADirectory);

    let mut header = Builder::plain().round().file();
    header[72..80].copy_from_slice(&(1u64 << 24).to_le_bytes());
    fs::write(folder.path().join("data"), header).unwrap();
    let read = |name| read_input(open(name).unwrap(), &binary(), &options(Mode::Addresses));
    assert!(matches!(read(""), Err(Error::MissingThreadFiles)));

    let mut parts = [Builder::plain(), Builder::plain(), Builder::plain()];
    parts[0].at(10, 300).hit(BASE + 0x700).compress(81, 30);
    parts[2].map_app().hit(BASE + 0x710).compress(81, 30);
    for (number, part) in parts.iter().enumerate() {
        fs::write(folder.path().join(format!("data.{number}")), &part.data).unwrap();
    }
    for name in ["", "data"] {
        assert_eq!(addresses(&read(name).unwrap().0), [(0x1700, 1), (0x1710, 1)]);
    }
}
