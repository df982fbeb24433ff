use super::Kind::{self, *};

#[test]
fn each_kind_is_told_from_its_neighbours() {
    let cases: &[(&[u8], Kind)] = &[
        (b"", Empty),
        (b"\xfflpr", CutShort),
        (b"\x81rforpl\xff", RawProfile),
        (b"pgoklive\x01\0\0\0", RawProfile),
        (b"# comment\n:csir\n", TextProfile),
        (b"main\n# Func Hash:\n", TextProfile),
        (b"1 a 0\n0x10\n1\n5\n", TextProfile),
        (b"MZ_init\n1\n1\n5\n", TextProfile),
        (b"PERFFILE_open\n1\n1\n5\n", TextProfile),
        (b"pgoklive\n1\n1\n5\n", TextProfile),
        (b"PERFILE2:10:2\n 1: 10\n", TextSamples),
        (b"PERFILE2h", PerfData),
        (b"PERFILE2h\0", PerfData),
        (b"1 a\x1b[31m 0 1 b 0 0 1\n", Fdata),
        (b"# \x1b\n1 a\0 0 1 b 0 0 1\n", Fdata),
        (b"E \x1b[1mcycles\nB 10 20 1 0\n", Preaggregated),
        (b"MZ\x90\0", Pe),
        (b"adcg:10:2\n 1: 10\n", TextSamples),
        (b"[main:1 @ f]:10:2\n", TextSamples),
        (b"adcg*704\0\0\0\0", GccSamples),
        (b"adcg\x02\0\0\0\0\0\0\0\0\0\0\xaa", GccSamples),
        (b"adcg*24B\x12\x34\x56\x78\x01\0\0\0", GcovCounts),
        (b"1 a\\ b 0 1 b 0 0 1\n", Fdata),
        (b"no_lbr cycles:\n", Fdata),
        (b"E cycles\nB 10 20 1 0\n", Preaggregated),
        (b"T abc1:10 X:20 -1 5\n", Preaggregated),
        (b"---\nheader:\n", BoltYaml),
        (b"---\nHeapProfileRecords:\n", MemProfYaml),
        (b"---\nProbes:\n", Yaml),
        (b"12:30:45\n------\n  interpreter_invocation_count: 1\n", HotSpotDump),
        (b"\x1b[1m1 is a\n  interpreter_invocation_count: 1\n", HotSpotDump),
        (b"{\"version\": \"1.0.0\", \"types\": [", Iprof),
        (b"{\n\"format\": \"pgokit-types\"", SavedTypes),
        (b"{\"version\": 1}", Json),
        (b"\xca\xfe\xba\xbe\0\0\0\x02", MachO),
        (b"\xca\xfe\xba\xbe\0\0\0\x41", JavaClass),
        (b"<!doctype html>", Html),
        (b"# only a comment\n", Text),
        (b"\0\0\0\0", Unknown),
    ];
    for (content, kind) in cases {
        assert_eq!(Kind::of(content), *kind, "{}", content.escape_ascii());
    }
}

/// A block that starts with `start`, and has tar's magic number in its place.
fn with_tar_magic(start: &[u8]) -> Vec<u8> {
    let mut block = start.to_vec();
    block.resize(257, 0);
    block.extend(b"ustar");
    block.resize(512, 0);
    block
}

#[test]
fn a_name_in_a_profile_is_not_taken_for_tars_magic_number() {
    assert_eq!(Kind::of(&with_tar_magic(b"adcg*704\0\0\0\0\0\0\0\xaa")), GccSamples);
    assert_eq!(Kind::of(&with_tar_magic(b"adcg*22B\x01\x02\x03\x04")), GcovCounts);
}

#[test]
fn a_tar_archive_is_not_taken_for_its_first_file() {
    let mut archive = with_tar_magic(b"MZ.profraw");
    let sum = 8 * 32 + archive.iter().map(|&byte| u32::from(byte)).sum::<u32>();
    archive[148..156].copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
    assert_eq!(Kind::of(&archive), Tar);
}
