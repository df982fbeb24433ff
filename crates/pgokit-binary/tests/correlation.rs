//! Correlation data from the committed binaries, whole and damaged.
#![cfg(test)]

use std::path::PathBuf;

use object::{Object, ObjectSection};
use pgokit_binary::Binary;
use pgokit_binary::Error;
use pgokit_binary::correlation::{self, DebugProbes, ProfileSections, probes_yaml};

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../testdata/binaries", name].iter().collect()
}

fn read(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn section_offset(file: &[u8], name: &str) -> usize {
    let binary = object::File::parse(file).unwrap();
    binary.section_by_name(name).unwrap().file_range().unwrap().0 as usize
}

#[test]
fn probes_and_warnings_match_recorded_llvm_output() {
    for (binary, recorded) in [
        ("ppc32-dwarf4-zlib.bin", "ppc32-dwarf4-zlib"),
        ("x86_64-dwarf5-zstd.bin", "x86_64-dwarf5-zstd"),
        ("arm64-dsym.bin", "arm64-dsym"),
        ("../instr/clang-19/c-debug-correlate.bin", "clang-19"),
        ("../instr/clang-22/c-debug-correlate.bin", "clang-22"),
    ] {
        let found = debug_probes(&read(binary)).unwrap();
        let text = |extension| std::fs::read_to_string(path(&format!("{recorded}.{extension}")));
        assert_eq!(probes_yaml(&found.probes), text("yaml").unwrap(), "{binary}");
        let warnings: String = found.warnings.iter().map(|w| format!("warning: {w}\n")).collect();
        assert_eq!(warnings, text("stderr").unwrap_or_default(), "{binary}");
    }
}

#[test]
fn the_target_describes_the_binary() {
    let target = debug_probes(&read("ppc32-dwarf4-zlib.bin")).unwrap().target;
    assert_eq!((target.is_64_bit, target.big_endian, target.counters_size), (false, true, 48));
    assert_eq!(target.build_id.unwrap(), 0x0123_4567_89ab_cdef_u64.to_be_bytes());
    for name in ["x86_64-pe-sections.bin", "arm64-macho-sections.bin"] {
        let target = profile_sections(&read(name)).unwrap().target;
        assert_eq!((target.is_64_bit, target.big_endian), (true, false), "{name}");
        assert_eq!(target.build_id.unwrap().len(), 16, "{name}");
    }
}

/// Where each data record's counters start, for raw version 10.
fn counter_offsets(name: &str) -> Vec<u64> {
    let found = profile_sections(&read(name)).unwrap();
    assert!(!found.names.is_empty());
    let (record_size, pointer) = if found.target.is_64_bit { (64, 16..24) } else { (48, 16..20) };
    let records = found.data.chunks(record_size).map(|record| {
        let mut bytes = record[pointer.clone()].to_vec();
        if !found.target.big_endian {
            bytes.reverse();
        }
        bytes.iter().fold(0, |n, &byte| n << 8 | u64::from(byte)) - found.target.counters_address
    });
    records.collect()
}

#[test]
fn data_records_point_into_the_counters() {
    assert_eq!(counter_offsets("ppc32-sections.bin"), [0, 16, 32]);
    assert_eq!(counter_offsets("arm64-macho-sections.bin"), [0, 16, 32]);
    assert_eq!(counter_offsets("x86_64-pe-sections.bin"), [7, 23, 39]);
    for name in ["clang-19", "clang-22"] {
        let offsets = counter_offsets(&format!("../instr/{name}/c-binary-correlate.bin"));
        assert!(offsets[0] == 0 && offsets.len() > 1 && offsets.is_sorted(), "{offsets:?}");
    }
}

#[test]
fn each_wrong_kind_of_file_has_its_own_error() {
    let probes = |name| debug_probes(&read(name)).unwrap_err();
    assert!(matches!(probes("src/probes.c"), Error::NotABinary(_)));
    assert!(matches!(probes("ppc32-sections.bin"), Error::NoProbes));
    assert!(matches!(probes("x86_64-split.bin"), Error::SplitDwarf));
    assert!(matches!(probes("x86_64-pe-sections.bin"), Error::UnsupportedDebugInfo));
    assert!(matches!(
        profile_sections(&read("ppc32-dwarf4-zlib.bin")),
        Err(Error::MissingSection { section: "__llvm_covdata", .. })
    ));

    let universal = [&b"\xca\xfe\xba\xbe"[..], &[0; 60]].concat();
    assert!(matches!(debug_probes(&universal), Err(Error::Universal)));
    let mut relocatable = read("x86_64-dwarf5-zstd.bin");
    relocatable[16] = 1;
    assert!(matches!(debug_probes(&relocatable), Err(Error::NotLinked)));
}

#[test]
fn a_false_uncompressed_size_is_refused() {
    let mut file = read("x86_64-dwarf5-zstd.bin");
    let size = section_offset(&file, ".debug_abbrev") + 8;
    for declared in [0, 1, 1 << 40, u64::MAX] {
        file[size..size + 8].copy_from_slice(&u64::to_le_bytes(declared));
        assert!(matches!(debug_probes(&file), Err(Error::Compression { .. })), "{declared}");
    }
}

#[test]
fn damaged_debug_info_is_an_error_and_not_a_shorter_list() {
    let mut file = read("arm64-dsym.bin");
    // The unit's last byte, after every probe, becomes an unknown abbreviation.
    let unit = section_offset(&file, "__debug_info");
    let length = u32::from_le_bytes(file[unit..unit + 4].try_into().unwrap());
    file[unit + 3 + length as usize] = 0x7f;
    assert!(matches!(debug_probes(&file), Err(Error::Dwarf(_))));
}

#[test]
fn truncation_changes_nothing_silently_and_no_damage_panics() {
    for name in [
        "ppc32-dwarf4-zlib.bin",
        "x86_64-dwarf5-zstd.bin",
        "arm64-dsym.bin",
        "x86_64-pe-sections.bin",
        "arm64-macho-sections.bin",
    ] {
        let mut file = read(name);
        let both = |file: &[u8]| (debug_probes(file).ok(), profile_sections(file).ok());
        let whole = both(&file);
        // Long runs of zeros are padding between segments.
        let used = |at: &usize| file[at.saturating_sub(8)..=*at].iter().any(|&byte| byte != 0);
        for at in (0..file.len()).filter(used).collect::<Vec<_>>() {
            let cut = both(&file[..at]);
            assert!(cut == whole || cut == (None, None), "{name} cut at {at}");
            for flip in [0x01, 0xff] {
                file[at] ^= flip;
                both(&file);
                file[at] ^= flip;
            }
        }
    }
}

fn debug_probes(file: &[u8]) -> Result<DebugProbes, Error> {
    correlation::debug_probes(&Binary::from_bytes(file.to_vec(), "test".as_ref())?)
}

fn profile_sections(file: &[u8]) -> Result<ProfileSections, Error> {
    correlation::profile_sections(&Binary::from_bytes(file.to_vec(), "test".as_ref())?)
}
