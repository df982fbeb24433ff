//! Wrong results that llvm-profdata shares, or that other people's files found.

use testkit::harness::raw_builder::{Function, IR, LINUX, TEMPORAL, build, function};
use testkit::harness::{Scratch, corpus_bytes, lines};

#[test]
fn a_value_listed_twice_is_written_once_unless_it_is_an_unknown_target() {
    let scratch = Scratch::new();
    let unknown = "** External Symbol **";
    let calls = format!("{}{unknown}:4\n{unknown}:3\n", lines(":ir f 7 1 9 2 0 1 4 f:1 f:1"));
    scratch.write("in", calls + &lines("1 1 4 8:30 0:40 8:30 0:10"));
    assert_eq!(
        scratch.run("merge --text in").ok().compact(),
        format!(":ir f 7 1 9 2 0 1 3 {unknown}:4 {unknown}:3 f:2 1 1 2 8:60 0:50")
    );
    let overlap = scratch.run("overlap in in").ok().text();
    assert!(overlap.contains("MemOP profile overlap: 100.000%"), "{overlap}");
}

#[test]
fn overlap_sums_a_file_alike_on_either_side() {
    let scratch = Scratch::new();
    scratch.write("two", lines("f 7 2 10 20 f 7 3 1 2 3")).write("one", lines("f 7 2 10 20"));
    for (files, side) in [("two one", "base"), ("one two", "test")] {
        let text = scratch.run(&format!("overlap {files}")).ok().text();
        assert!(text.contains(&format!("{side} count sum: 36")), "{text}");
        assert!(text.contains("Edge profile overlap: 83.333%"), "{text}");
    }
}

#[test]
fn the_traces_of_late_raw_files_are_sampled_too() {
    let scratch = Scratch::new();
    for run in 0..200 {
        let name = if run < 100 { "early" } else { "late" };
        let functions = [Function { timestamp: 1, ..function(name, &[1]) }];
        scratch.write(&format!("runs/{run:03}"), build(LINUX, IR | TEMPORAL, 0, &functions));
    }
    scratch.run("merge runs -o out").ok();
    let text = scratch.run("show --temporal-profile-traces out").quiet().text();
    assert!(text.contains("samples=100 seen=200"), "{text}");
    assert!((35..=65).contains(&text.matches("    late\n").count()), "{text}");
}

/// Lays a profile out as continuous mode does on Apple's systems, with pages of 16 KiB.
fn padded_to_pages(profile: &[u8]) -> Vec<u8> {
    let word = |at: usize| u64::from_le_bytes(*profile[8 * at..].first_chunk().unwrap()) as usize;
    let counters = 128 + 64 * word(3);
    let names = counters + 8 * word(5);
    let mut file = Vec::new();
    for (range, field) in
        [(0..counters, Some(4)), (counters..names, Some(6)), (names..names + word(9), None)]
    {
        let padding = range.len().wrapping_neg() % (16 << 10);
        file.extend(&profile[range]);
        file.resize(file.len() + padding, 0);
        if let Some(field) = field {
            file[8 * field..][..8].copy_from_slice(&(padding as u64).to_le_bytes());
        }
    }
    file
}

#[test]
fn page_padding_is_not_value_data_but_other_zeros_are_corrupt() {
    let scratch = Scratch::new();
    let caller = Function { calls: vec![Vec::new()], ..function("f", &[5, 2]) };
    let whole = build(LINUX, IR, 0, &[caller]);
    scratch.write("apple", padded_to_pages(&whole).repeat(2));
    let ran = scratch.run("merge --text apple").warns(&["continuous mode"]);
    assert_eq!(ran.compact(), ":ir f 1 2 10 4 1 0 1 0");

    let mut zeroed = whole.clone();
    zeroed[whole.len() - 24..].fill(0);
    scratch.write("zeroed", zeroed).run("merge --text zeroed").fails(&["corrupt"]);
}

#[test]
fn the_library_reads_compressed_bytes() {
    let compressed = crate::every_command::gzip(&corpus_bytes("clang-22/c-ir.profraw"));
    assert!(pgokit::instr::Profile::from_bytes(&compressed).unwrap().is_ir());
    let cut = pgokit::instr::Profile::from_bytes(&compressed[..compressed.len() / 2]);
    assert_eq!(cut.unwrap_err().kind(), pgokit::ErrorKind::Truncated);
}
