//! The cases in which llvm-profdata 22 loses or corrupts data, and pgokit must not.

use std::fs;

use testkit::harness::raw_builder::{IR, LINUX, build, function};
use testkit::harness::{Scratch, corpus_bytes, lines};

const RAW: &str = "clang-22/c-ir.profraw";

#[test]
fn a_kill_or_a_full_disk_leaves_the_previous_output() {
    let scratch = Scratch::new();
    scratch.write("in/a", corpus_bytes(RAW)).write("in/out", "previous");
    // Past the size limit a write kills the process or, with the signal ignored, fails.
    assert_eq!(scratch.shell(r#"ulimit -f 1; exec "$0" merge in -o in/out"#).code, None);
    assert_eq!(scratch.read("in/out"), b"previous");
    scratch
        .shell(r#"trap '' XFSZ; ulimit -f 1; exec "$0" merge in -o in/out"#)
        .fails(&["in/out: File too large"]);
    assert_eq!(scratch.read("in/out"), b"previous");

    // The killed run left its unfinished file in the input folder.
    assert_eq!(fs::read_dir(scratch.path("in")).unwrap().count(), 3);
    scratch.run("merge in -o in/out").quiet();
    assert_eq!(scratch.read("in/out"), scratch.run("merge in/a").stdout);
}

#[test]
fn a_file_cut_inside_its_value_data_adds_nothing() {
    let scratch = Scratch::new();
    for name in [RAW, "clang-22/c-shared.profraw"] {
        let whole = corpus_bytes(name);
        scratch.write("good", &whole).write("cut", &whole[..whole.len() - 8]);
        let ran = scratch.run("merge --failure-mode=all cut good good cut good");
        let ran = ran.warns(&["cut: truncated", "skipped 2 of 5 inputs"]);
        assert_eq!(ran.stdout, scratch.run("merge good good good").stdout);
    }
}

#[test]
fn a_truncated_file_is_called_that_with_both_sizes() {
    let scratch = Scratch::new();
    scratch.write("cut", &corpus_bytes(RAW)[..700]).write("out", "previous");
    let message = "cut: truncated in the counters: expected at least 920 bytes, found 700";
    scratch.run("merge cut -o out").fails(&[message, "error: no profile can be merged"]);
    assert_eq!(scratch.read("out"), b"previous");
}

#[test]
fn an_empty_file_is_skipped_with_a_warning() {
    let scratch = Scratch::new();
    scratch.write("empty", "");
    let ran =
        scratch.run(&format!("merge empty %{RAW}")).warns(&["warning: empty: empty raw profile"]);
    assert!(ran.stderr.ends_with("warning: skipped 1 of 2 inputs (0 invalid, 1 empty)\n"));
    scratch.run("merge empty -o out").warns(&["skipped 1 of 1"]);
    assert!(scratch.run("show out").quiet().text().contains("Total functions: 0"));
}

#[test]
fn counters_that_mean_different_things_are_refused_in_every_mode() {
    let scratch = Scratch::new();
    for (a, b, cause) in [
        ("c-ir.profraw", "c-fe.profraw", "front-end instrumentation"),
        ("c-ir.proftext", "c-fe.profdata", "front-end instrumentation"),
        ("c-ir.profraw", "c-entry-first.profraw", "entry-first counter placement"),
        ("c-ir.profraw", "c-loop-entries.profraw", "loop-entry counter placement"),
        ("c-ir.profraw", "c-block-coverage.profraw", "single-byte coverage counters"),
        ("c-block-coverage.profraw", "c-entry-coverage.profraw", "function entry coverage"),
    ] {
        for mode in ["any", "all", "warn"] {
            for (first, second) in [(a, b), (b, a)] {
                let merge = format!(
                    "merge --failure-mode={mode} %clang-22/{first} %clang-22/{second} -o out"
                );
                scratch.run(&merge).fails(&["error: cannot merge", a, b, cause]);
            }
        }
    }
    scratch.write("both", [corpus_bytes(RAW), corpus_bytes("clang-22/c-fe.profraw")].concat());
    scratch
        .run("merge --failure-mode=warn both -o out")
        .fails(&["both: holds one profile with", "same flags"]);
    scratch.run("show both").fails(&["front-end instrumentation"]);
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_correlated_profile_needs_its_own_binary() {
    let scratch = Scratch::new();
    for (kind, flag) in [("debug", "--debug-info"), ("binary", "--binary-file")] {
        let (profile, other) = (
            format!("clang-22/c-{kind}-correlate.profraw"),
            format!("clang-19/c-{kind}-correlate"),
        );
        scratch.run(&format!("merge %{profile}")).fails(&[&profile, flag]);
        scratch.run(&format!("show %{profile}")).fails(&[flag]);
        let id = |name: &str| pgokit_base::bytes::hex(&corpus_bytes(name)[136..156]);
        let ids = [id(&profile), id(&format!("{other}.profraw"))];
        scratch.run(&format!("merge %{profile} {flag}=%{other}.bin")).fails(&[&ids[0], &ids[1]]);
    }
}

#[test]
fn an_output_in_an_input_folder_counts_only_if_named() {
    let scratch = Scratch::new();
    scratch.write("dir/a", lines("f 1 1 5"));
    for output in ["dir/out", "./dir/../dir/out", "dir/out"] {
        scratch.run(&format!("merge -text dir -o {output}")).quiet();
        assert_eq!(scratch.run("merge -text dir/out").compact(), "f 1 1 5");
    }
    scratch.run("merge -text dir dir/out -o dir/out").quiet();
    assert_eq!(scratch.run("merge -text dir/out").compact(), "f 1 1 10");
}

#[test]
fn counters_values_and_the_summary_saturate() {
    let scratch = Scratch::new();
    let big = 1u64 << 63;
    scratch.write(
        "a",
        lines(&format!(":ir hot 1 2 {big} {big} sized 1 1 1 1 1 1 1 8:{big} cold 1 1 1")),
    );
    let phrases =
        ["hot: counter overflow", "sized: counter overflow", "Counter overflow", "total count"];
    let ran = scratch.run("merge a a -o out").warns(&phrases);
    assert!(!ran.stderr.contains("cold"));
    let (max, max_count) = (u64::MAX, u64::MAX - 2);
    assert_eq!(
        scratch.run("merge -text out").compact(),
        format!(":ir cold 1 1 2 hot 1 2 {max_count} {max_count} sized 1 1 2 1 1 1 1 8:{max}")
    );
    // The stored summary's sixth field is the total.
    assert_eq!(scratch.read("out")[128..136], [0xff; 8]);

    scratch
        .write("raw", build(LINUX, IR, 0, &[function("hot", &[1 << 55]), function("cold", &[1])]));
    let ran = scratch
        .run("merge -text raw raw --weighted-input=600,raw")
        .warns(&["hot: counter overflow"]);
    assert_eq!(ran.compact(), format!(":ir cold 1 1 602 hot 1 1 {max_count}"));
}

#[test]
fn an_absurd_counter_names_its_function_and_can_cost_just_that() {
    let scratch = Scratch::new();
    let run = |count| build(LINUX, IR, 0, &[function("racy", &[1, count]), function("fine", &[3])]);
    scratch.write("good", run(2)).write("bad", run(u64::MAX - 7));
    scratch
        .run("merge good good bad")
        .fails(&["bad: racy: excessively large", "--drop-corrupt-records"]);
    let ran = scratch
        .run("merge -text --drop-corrupt-records good good bad")
        .warns(&["bad: racy: left out"]);
    assert_eq!(ran.compact(), ":ir fine 1 1 9 racy 1 2 2 4");
}

#[test]
fn a_huge_declared_length_of_names_is_refused_without_allocating() {
    let scratch = Scratch::new();
    let mut file = corpus_bytes(RAW);
    // The names start here, with their size: make that 2^48.
    file[848..856].copy_from_slice(b"\x80\x80\x80\x80\x80\x80\x40\x10");
    scratch.write("huge", file);
    scratch
        .shell(r#"ulimit -v 500000; exec "$0" merge huge -o out"#)
        .fails(&["huge: at byte 848", "limit"]);
}

#[test]
fn an_input_truncated_during_the_merge_gets_a_diagnostic() {
    let scratch = Scratch::new();
    scratch.write("a", corpus_bytes(RAW)).write("b", corpus_bytes(RAW));
    // Opening the FIFO returns once the merge has begun, and has not reached `b`.
    let script = r#"mkfifo fifo; (exec 3>fifo; truncate -s 500 b; cat a >&3) &
                    exec "$0" merge -j 1 fifo b -o out"#;
    scratch.shell(script).fails(&["b: truncated", "1 of 2 inputs"]);
}

#[test]
fn indexed_output_goes_through_a_pipe_a_fifo_or_a_device() {
    let scratch = Scratch::new();
    scratch.write("a", corpus_bytes(RAW));
    let expected = corpus_bytes("clang-22/c-ir.profdata");
    for script in [
        r#""$0" merge --indexed-version 13 a -o - | cat"#,
        r#""$0" merge --indexed-version 13 a -o /dev/stdout | cat"#,
        r#""$0" merge --indexed-version 13 a -o /dev/stdout > file; cat file"#,
        r#"mkfifo fifo; cat fifo & "$0" merge --indexed-version 13 a -o fifo; wait; test -p fifo"#,
    ] {
        assert!(scratch.shell(script).quiet().stdout == expected, "{script}");
    }
}

#[test]
fn continuous_mode_keeps_its_counters_and_warns_once() {
    let scratch = Scratch::new();
    let continuous = "%unreadable-by-llvm/c-ir-continuous.profraw";
    let ran = scratch
        .run(&format!("merge {continuous} {continuous} {continuous} -o ours"))
        .warns(&["continuous mode"]);
    assert_eq!(ran.stderr.matches("warning:").count(), 1);
    scratch.run(&format!("merge --weighted-input=3,%{RAW} -o full")).quiet();
    let counts = |file: &str| scratch.run(&format!("show --all-functions --counts {file}")).text();
    assert_eq!(counts("ours"), counts("full"));
    let sites = scratch.run("show --all-functions --ic-targets ours").text();
    assert!(
        sites.contains("Total number of sites: 1\n  Total number of sites with values: 0"),
        "{sites}"
    );
    scratch.run(&format!("merge ours %{RAW}")).quiet();
}

#[test]
fn a_weight_scales_values_that_are_new_to_a_site() {
    let scratch = Scratch::new();
    scratch
        .write("a", lines(":ir f 1 1 10 1 1 1 1 8:10"))
        .write("b", lines(":ir f 1 1 10 1 1 1 1 9:10"));
    let ran = scratch.run("merge -text a --weighted-input=3,b").quiet();
    assert_eq!(ran.compact(), ":ir f 1 1 40 1 1 1 2 9:30 8:10");
}

#[test]
fn a_full_site_keeps_its_true_top_and_says_so() {
    let scratch = Scratch::new();
    let common: String = (0..255).map(|size| format!("{size}:10 ")).collect();
    scratch.write("common", lines(&format!(":ir f 1 1 1 1 1 1 255 {common}")));
    scratch.write("rare", lines(":ir f 1 1 1 1 1 1 1 999:6"));
    let ran = scratch.run("merge -text common rare rare").warns(&["f: a site has 256 values"]);
    assert!(ran.compact().starts_with(":ir f 1 1 3 1 1 1 255 999:12 0:10"));

    let sizes = |round: usize| {
        (0..200).map(|n| format!("{}:1 ", 1000 + 200 * round + n)).collect::<String>()
    };
    scratch.write(
        "many",
        lines(
            &(0..50)
                .map(|round| format!("f 1 1 1 1 1 1 201 7:1 {}", sizes(round)))
                .collect::<String>(),
        ),
    );
    let ran = scratch.run("merge -text many many").warns(&["10001 values"]);
    assert!(ran.compact().starts_with("f 1 1 100 1 1 1 255 7:100 1000:2 1001:2"));
}

#[test]
fn a_bitmap_in_text_does_not_spill_into_the_next_function() {
    let scratch = Scratch::new();
    scratch.write("a", lines("f 1 1 5 $1 0x3 g 1 1 6"));
    assert_eq!(
        scratch.run("show --all-functions --text a").quiet().compact(),
        "f 1 1 5 $1 0x3 g 1 1 6"
    );
}

#[test]
fn memprof_data_is_kept_or_refused_and_not_dropped() {
    let scratch = Scratch::new();
    let merged = scratch.run("merge %clang-22/cpp-memprof.profdata").quiet();
    assert!(merged.stdout == corpus_bytes("clang-22/cpp-memprof.profdata"));
    scratch.run("merge %clang-22/cpp-memprof.memprofraw").fails(&["pass --profiled-binary"]);
}

#[test]
fn a_listing_never_replaces_its_profile() {
    let scratch = Scratch::new();
    scratch.write("a", corpus_bytes(RAW));
    for command in ["show a", "order a", "overlap a a"] {
        scratch.run(&format!("{command} -o ./a")).fails(&["cannot be the same"]);
    }
    assert_eq!(scratch.read("a"), corpus_bytes(RAW));
}

#[test]
fn an_indexed_profile_that_a_pipe_did_not_take_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("big", lines(&(0..20_000).map(|n| format!("f{n} 1 1 5 ")).collect::<String>()));
    scratch
        .shell(r#"mkfifo fifo; head -c 1 fifo & exec "$0" merge big -o fifo"#)
        .fails(&["fifo: Broken pipe"]);
    assert!(scratch.shell(r#""$0" merge big | head -c 1"#).stderr.contains("the pipe closed"));
}

#[test]
fn a_link_to_nothing_in_a_folder_is_passed_over() {
    let scratch = Scratch::new();
    scratch.write("dir/a", lines("f 1 1 5")).shell("ln -s ../merged dir/out").quiet();
    for _ in 0..2 {
        scratch.run("merge -text dir -o dir/out").quiet();
    }
    scratch.shell("ln -s nowhere dir/link").quiet();
    assert_eq!(
        scratch.run("merge -text dir").warns(&["dir/link: passed over"]).compact(),
        "f 1 1 10"
    );
}
