//! Which mapping a sample falls in.

use crate::builder::*;
use crate::*;

/// The counts, which must be the same from a file and from a pipe.
fn counted(builder: &Builder) -> Vec<(u64, u64)> {
    let from_file = read(&builder.file(), Mode::Addresses).unwrap();
    let from_pipe = read_stream(&builder.pipe(), &binary(), &options(Mode::Addresses)).unwrap();
    assert_eq!(from_file, from_pipe);
    assert_eq!(from_file.1, []);
    addresses(&from_file.0)
}

/// Adds more than a chunk of samples in another process.
fn pad(builder: &mut Builder) -> &mut Builder {
    (0..10_000).fold(builder.at(99, 100), |builder, _| builder.hit(1))
}

#[test]
fn segments_are_found_at_any_alignment() {
    let segment =
        |address, file_offset| CodeSegment { address: Address(address), file_offset, size: 0x1800 };
    let layouts: [&[CodeSegment]; 6] = [
        &[segment(0x40_1000, 0x1000)],
        &[segment(0x20_1640, 0x640)],
        &[segment(0x1_0a40, 0xa40)],
        &[segment(0x20_0000, 0x20_0000)],
        &[segment(0x1640, 0x640), segment(0x60_0000, 0x40_0000)],
        &[segment(0x1_0640, 0x640), segment(0x2_1e40, 0x1e40), segment(0x60_0000, 0x40_0000)],
    ];
    for segments in layouts {
        for (bias, page) in [(0, 0x1000), (0x7f00_0000_0000, 0x1000), (0x5500_0020_0000, 0x1_0000)]
        {
            if segments.iter().any(|it| (it.address.0 - it.file_offset) % page != 0) {
                continue;
            }
            let mut builder = Builder::plain();
            for &CodeSegment { address: Address(address), file_offset, size } in segments {
                let before = address % page;
                let size = (before + size).next_multiple_of(page);
                builder.old_mmap(APP, [bias + address - before, size, file_offset - before]);
            }
            let mut expected = Vec::new();
            for segment in segments {
                let (first, last) = (segment.address.0, segment.address.0 + segment.size - 1);
                let stack = [jump(bias + first, bias + last), jump(bias + last, 0x10)];
                builder.sample(0, &stack);
                expected.extend([trace(first, last, None), trace(last, 0, Some(first))]);
            }
            let binary = Target { segments, ..binary() };
            let result = read_file(&builder.file(), &binary, &options(Mode::Branches));
            let mut traces: Vec<_> = result.unwrap().0.traces.into_keys().collect();
            traces.sort_unstable();
            assert_eq!(traces, expected);
        }
    }
}

#[test]
fn only_executable_mappings_of_code_count() {
    let mut builder = Builder::plain();
    builder.map_app().mmap2(APP, [0x9000, 0x3000, 0], 1, &[]).hit(0x9700);
    for offset in [0x5ff, 0x600, 0x25ff, 0x2600] {
        builder.hit(BASE + offset);
    }
    assert_eq!(counted(&builder), [(0x1600, 1), (0x35ff, 1)]);
}

#[test]
fn forks_inherit_and_execs_and_reused_pids_forget() {
    let mut builder = Builder::plain();
    builder.map_app().fork_of(10).comm(false).hit(BASE + 0x700);
    builder.at(11, 200).fork_of(10).hit(BASE + 0x701).comm(true).hit(BASE + 0x702);
    builder.map(APP, 0x9000).hit(0x9703);
    builder.at(11, 300).fork_of(1).hit(0x9704);
    builder.at(10, 400).hit(BASE + 0x705).hit(0x9706);
    assert_eq!(counted(&builder), [(0x1700, 1), (0x1701, 1), (0x1703, 1), (0x1705, 1)]);

    let only = |pid| Options { pid: Some(pid), ..options(Mode::Addresses) };
    let (recording, _) = read_file(&builder.file(), &binary(), &only(11)).unwrap();
    assert_eq!(addresses(&recording), [(0x1701, 1), (0x1703, 1)]);
    let error = read_file(&builder.file(), &binary(), &only(1)).unwrap_err();
    assert_eq!(error.to_string(), "process 1 does not map the binary; some that do are 10, 11");
}

#[test]
fn another_object_hides_the_part_it_covers() {
    let mut builder = Builder::plain();
    builder.map_app().hit(BASE + 0x1000).mmap2("/lib/x.so", [BASE + 0x1000, 0x1000, 0], 5, &[]);
    builder.hit(BASE + 0xfff).hit(BASE + 0x1000).hit(BASE + 0x1fff).hit(BASE + 0x2000);
    assert_eq!(counted(&builder), [(0x1fff, 1), (0x2000, 1), (0x3000, 1)]);
    builder.map("//anon", BASE).hit(BASE + 0x700);
    assert_eq!(counted(&builder).len(), 3);
}

#[test]
fn code_that_is_moved_to_huge_pages_still_counts() {
    let mut builder = Builder::plain();
    builder.map_app().mmap2("//anon", [BASE - 0x1000, 2 << 20, 0], 5, &[]).hit(BASE + 0x700);
    let (recording, warnings) = read(&builder.file(), Mode::Addresses).unwrap();
    assert_eq!((addresses(&recording), warnings), (vec![(0x1700, 1)], vec![Warning::HugePages]));
}

#[test]
fn time_decides_where_the_order_of_the_file_disagrees() {
    let mut builder = Builder::plain();
    builder.at(11, 50_000).hit(BASE + 0x700).at(11, 70_000).hit(BASE + 0x710);
    pad(&mut builder).round();
    builder.at(11, 60_000).comm(true).at(11, 40_000).fork_of(10);
    pad(&mut builder).at(10, 30_000).map_app().at(10, 20_000).hit(BASE + 0x720).round();
    assert_eq!(counted(&builder), [(0x1700, 1)]);
}

#[test]
fn a_parent_s_late_mapping_reaches_its_child() {
    let mut builder = Builder::plain();
    builder.at(11, 40_000).fork_of(10).hit(BASE + 0x700);
    pad(&mut builder).at(10, 30_000).map_app();
    assert_eq!(counted(&builder), [(0x1700, 1)]);
}

#[test]
fn a_mapping_that_breaks_the_rounds_is_used_in_a_file_and_reported_in_a_pipe() {
    let mut builder = Builder::plain();
    builder.at(10, 200).hit(BASE + 0x700);
    pad(pad(&mut builder).round().round()).at(10, 150).map_app();
    let (recording, warnings) = read(&builder.pipe(), Mode::Addresses).unwrap();
    assert_eq!((addresses(&recording), warnings), (vec![(0x1700, 1)], vec![]));
    let (_, warnings) = read_stream(&builder.pipe(), &binary(), &options(Mode::Addresses)).unwrap();
    assert_eq!(warnings, [Warning::LateMappings { count: 1 }]);
}

#[test]
fn a_late_build_id_identifies_a_renamed_binary() {
    let mut builder = Builder::plain();
    builder.build_ids = vec![("/opt/renamed", ID.to_vec())];
    let records = builder.build_id_records();
    builder.build_ids.clear();
    pad(builder.map("/opt/renamed", BASE).hit(BASE + 0x700)).data.extend(records);
    assert_eq!(counted(&builder), [(0x1700, 1)]);
}
