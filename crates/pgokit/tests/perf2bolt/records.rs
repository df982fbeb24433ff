//! What each pre-aggregated record means. In `demo-pie`:
//!
//! ```text
//! 1a00 cont_external:  1a03 jz 1a0c;  1a07 call srand@PLT;       1a0c ...  1a12 ret
//! 1a40 cont_recursive: 1a43 jz 1a4c;  1a47 call cont_recursive;  1a4c ...  1a52 ret
//! 1a60 cont_entry:     1a63 jz 1a6c;  1a67 call srand@PLT;       1a6c, an entry point ...  1a72 ret
//! ```

use crate::profiles::{demo, functions};
use testkit::harness::Ran;

const BUILD_ID: &str = "9e7df9456d5507a8808223698cc46af8a8e2ad39";

fn run(records: impl AsRef<[u8]>, flags: &str) -> Ran {
    demo().write("in", records).run(&format!("perf2bolt demo-pie -p in -o - {flags}"))
}

fn fdata(records: &str) -> String {
    run(records, "--allow-empty").ok().text()
}

#[test]
fn a_return_from_outside_credits_even_an_entry_point_and_leaves_no_entry() {
    let edge = "1 cont_entry 7 1 cont_entry c 0 5\n";
    for record in [
        "R X:0 1a6c 1a72 5",
        "r 1a6c 1a72 5",
        "T -3 1a6c 1a72 5",
        "T fffffffffffffffd 1a6c 1a72 5",
        "R 7f0000001234 1a6c 1a72 5",
    ] {
        assert_eq!(fdata(record), edge, "{record}");
    }
    assert_eq!(fdata("T X:0 1a6c 1a72 5"), "0 [unknown] 0 1 cont_entry c 0 5\n");
    assert_eq!(fdata("R 7f00 1a6c 1a72 2\nT 7f00 1a6c 1a72 3"), edge);
}

#[test]
fn a_branch_from_outside_that_follows_a_call_is_a_return() {
    assert_eq!(fdata("T X:0 1a0c 1a12 5"), "1 cont_external 7 1 cont_external c 0 5\n");
    assert_eq!(fdata("B 7f00 1a0c 5 0"), "");
    // The instruction before this one is no call.
    assert_eq!(fdata("T X:0 1a07 1a07 5"), "0 [unknown] 0 1 cont_external 7 0 5\n");
}

#[test]
fn an_entry_point_after_a_call_has_as_many_returns_as_calls() {
    let call = "1 cont_entry 7 0 [unknown] 0 0 5\n";
    let edge = |count| format!("1 cont_entry 7 1 cont_entry c 0 {count}\n");
    let entry = |count| format!("0 [unknown] 0 1 cont_entry c 0 {count}\n");
    for (arrivals, expected) in [
        ("T X:0 1a6c 1a72 4", edge(4)),
        ("T X:0 1a6c 1a72 8", edge(5) + &entry(3)),
        ("T X:0 1a6c 1a72 8\nR X:0 1a6c 1a72 5", edge(5) + &entry(8)),
    ] {
        assert_eq!(fdata(&format!("B 1a67 X:0 5 0\n{arrivals}")), format!("{call}{expected}"));
    }
}

#[test]
fn a_run_from_another_function_credits_only_a_plain_continuation() {
    for record in ["f 1a0c 1a12 5", "T -2 1a0c 1a12 5", "T fffffffffffffffe 1a0c 1a12 5"] {
        assert_eq!(fdata(record), "1 cont_external 7 1 cont_external c 0 5\n", "{record}");
    }
    for record in
        ["f 1a6c 1a72 5", "F 1a0c 1a12 5", "T -1 1a0c 1a12 5", "T ffffffffffffffff 1a0c 1a12 5"]
    {
        assert_eq!(fdata(record), "", "{record}");
    }
}

#[test]
fn recursion_is_a_call_in_fdata_and_in_yaml() {
    let scratch = demo();
    // Directly, through a pointer, by a tail jump through a pointer, and by a direct tail jump.
    let all = String::from_utf8(scratch.read("demo-pie.tr.preagg")).unwrap();
    scratch.write("in", all).run("perf2bolt demo-pie -p in -o fdata -w yaml").ok();
    let (fdata, yaml) =
        (String::from_utf8(scratch.read("fdata")).unwrap(), functions(&scratch.read("yaml")));
    for (name, recursive, executions) in [
        ("fib", 274, 334),
        ("via_pointer", 60, 100),
        ("tail_pointer", 80, 120),
        ("tail_direct", 60, 100),
    ] {
        let entries = |from: &str| -> u64 {
            let lines = fdata
                .lines()
                .filter(|line| line.starts_with(from) && line.contains(&format!(" 1 {name} 0 0 ")));
            lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
        };
        assert_eq!(
            (entries(&format!("1 {name} ")), entries("")),
            (recursive, executions),
            "{name}"
        );
        assert!(yaml[name].contains(&format!(", exec {executions}, ")), "{}", yaml[name]);
    }
}

#[test]
fn an_address_with_another_build_id_is_outside() {
    let records = format!(
        "B {BUILD_ID}:1a07 abc123:1a40 5 1\nB abc123:1a07 {}:1a40 3 0",
        BUILD_ID.to_uppercase()
    );
    assert_eq!(
        fdata(&records),
        "1 cont_external 7 0 [unknown] 0 1 5\n0 [unknown] 0 1 cont_recursive 0 0 3\n"
    );
    run("B abc123:1a03 abc123:1a0c 5 0", "").fails(&["abc123", BUILD_ID]);
    assert_eq!(
        run("B abc123:1a03 abc123:1a0c 5 0", "--ignore-build-id").ok().text(),
        fdata("B 1a03 1a0c 5 0")
    );
}

#[test]
fn text_reads_the_same_however_it_is_typed() {
    let expected = "1 cont_external 3 1 cont_external c 2 7\n";
    for records in [
        "B 1a03 1a0c 7 2\n",
        "\u{feff}# by hand\r\n\r\nB\t0x1A03   0X1a0c\t7 2 # taken\r\n",
        "T 1a03 1a0c -1 3 2\nT 1a03 1a0c 1a12 4",
    ] {
        assert_eq!(fdata(records), expected, "{records}");
    }
}

#[test]
fn counts_saturate_at_what_bolt_reads() {
    let ran =
        run(format!("B 1a03 1a0c {} 0\n", i64::MAX).repeat(3), "").warns(&["counter overflow"]);
    assert_eq!(ran.text(), format!("1 cont_external 3 1 cont_external c 0 {}\n", i64::MAX));
}

#[test]
fn records_of_the_other_mode_are_not_dropped_in_silence() {
    let records = "E cycles\nS 1a03 4\nS X:0 4\nB 1a03 1a0c 7 0\n";
    run(records, "").warns(&["2 S records are not used", "--ba"]);
    let ran = run(records, "--ba")
        .warns(&["1 branch records are not used", "read 8 samples, 50.0% of them"]);
    assert_eq!(ran.text(), "no_lbr cycles\n1 cont_external 3 4\n");
    run("S 1a03 4", "").fails(&["would be empty", "--ba"]);
}

#[test]
fn a_branch_with_no_run_can_borrow_its_siblings() {
    let records = "T X:0 1a00 1a07 10\nB X:0 1a00 5 0";
    let edge = "1 cont_external 3 1 cont_external 5 0";
    assert!(fdata(records).contains(&format!("{edge} 10\n")));
    assert!(
        run(records, "--impute-trace-fall-through").ok().text().contains(&format!("{edge} 15\n"))
    );
}

#[test]
fn the_summary_gives_the_share_of_impossible_runs() {
    // Backwards, and into the next function.
    let ran = run("F 1a00 1a07 6\nF 1a07 1a00 1\nF 1a00 1a43 1", "");
    ran.warns(&[
        "read 8 samples, 100.0% of them",
        "25.0% of traces do not match",
        "probably not the binary",
    ]);
}
