//! The formats, on files that GCC wrote and on damaged ones.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::path::Path;

use pgokit_base::bytes::ByteOrder;
use pgokit_gcov::{Error, Profile, Values, bundle, gcda};

const UNITS: [(&str, u32); 3] = [("gcc-11.gcda", 11), ("gcc-12.gcda", 12), ("gcc-16.gcda", 16)];

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/gcov").join(name))
        .unwrap()
}

fn profile(name: &str) -> Profile {
    Profile::of("calls.gcda".into(), gcda::parse(&fixture(name)).unwrap())
}

#[test]
fn a_file_of_gccs_is_written_back_byte_for_byte() {
    for (name, release) in UNITS {
        let mut unit = gcda::parse(&fixture(name)).unwrap();
        assert_eq!(unit.version.major(), release);
        assert_eq!(unit.counted().map(|it| it.max()).collect::<Vec<_>>(), [500, 500]);
        assert!(gcda::write(&unit) == fixture(name), "{name}");
        unit.order = ByteOrder::Big;
        assert_eq!(gcda::parse(&gcda::write(&unit)).unwrap(), unit);
    }
}

#[test]
fn the_first_version_of_a_bundle_still_opens() {
    let stored = bundle::parse(&fixture("version-1.bundle")).unwrap();
    assert_eq!(stored.units.len(), 2);
    assert_eq!(
        stored.units[Path::new("calls.gcda")],
        gcda::parse(&fixture("gcc-12.gcda")).unwrap()
    );
    assert!(bundle::write(&stored) == fixture("version-1.bundle"));
}

#[test]
fn every_truncation_is_refused() {
    for (name, _) in UNITS {
        let bytes = fixture(name);
        for length in 4..bytes.len() {
            let result = gcda::parse(&bytes[..length]);
            assert!(matches!(result, Err(Error::Truncated { .. })), "{name}, {length}: {result:?}");
        }
    }
    let bytes = fixture("version-1.bundle");
    for length in 8..bytes.len() {
        assert!(
            matches!(bundle::parse(&bytes[..length]), Err(Error::Truncated { .. })),
            "{length}"
        );
    }
}

#[test]
fn what_a_damaged_file_parses_to_can_be_merged_and_written() {
    let bytes = fixture("gcc-12.gcda");
    for (place, byte) in (0..bytes.len()).flat_map(|place| [0, 1, 0x7f, 0xff].map(|it| (place, it)))
    {
        let mut damaged = bytes.clone();
        damaged[place] = byte;
        let Ok(unit) = gcda::parse(&damaged) else { continue };
        assert_eq!(gcda::parse(&gcda::write(&unit)).unwrap(), unit);
        let mut sum = profile("gcc-12.gcda");
        if sum.add(Profile::of("calls.gcda".into(), unit), u64::MAX).is_err() {
            assert_eq!(sum, profile("gcc-12.gcda"));
        }
    }
}

#[test]
fn a_bundle_cannot_name_a_file_outside_its_folder() {
    for name in ["../a.gcda", "/a.gcda", ""] {
        let stored = Profile::of(name.into(), gcda::parse(&fixture("gcc-12.gcda")).unwrap());
        assert!(
            matches!(bundle::parse(&bundle::write(&stored)), Err(Error::Corrupt { .. })),
            "{name}"
        );
    }
}

#[test]
fn a_small_file_cannot_ask_for_gigabytes() {
    let words: [u32; 11] =
        [0x6763_6461, 0x4232_322a, 1, 1, 0x0100_0000, 12, 1, 1, 1, 0x01a1_0000, 0x8000_0000];
    let error = gcda::parse(&words.map(u32::to_le_bytes).concat()).unwrap_err();
    assert!(error.to_string().contains("too many counters"), "{error}");
}

#[test]
fn other_releases_do_not_merge_and_sums_saturate() {
    let mut sum = profile("gcc-12.gcda");
    assert!(matches!(sum.add(profile("gcc-16.gcda"), 1), Err(Error::OtherCompiler { .. })));
    sum.add(profile("gcc-12.gcda"), u64::MAX).unwrap();
    let function = sum.units.values().next().unwrap().counted().next().unwrap();
    assert_eq!(function.max(), i64::MAX);
    let first_call = function.counters.last().unwrap();
    assert_eq!(
        (first_call.kind.name(), &first_call.values),
        ("time_profiler", &Values::Plain(vec![1]))
    );
}
