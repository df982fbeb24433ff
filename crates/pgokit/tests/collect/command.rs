//! `collect -- COMMAND`, with a shell script in the place of instrumented programs.

use crate::{Running, Scratch, assert_is_merge, files_in, scratch, wait_until};
use testkit::harness::Ran;

/// `$to` is the folder of profiles, and `taken NAME` waits until that one has gone from it.
/// `saved` says whether a sum is on disk.
pub(crate) const PRELUDE: &str = r#"to=$(dirname "$LLVM_PROFILE_FILE")
taken() {
    for _ in $(seq 6000); do [ -z "$(find "$to" -name "$1" 2>/dev/null)" ] && return; sleep 0.01; done
    exit 99
}
saved() { [ -n "$(find "$to" -name '*.profdata' 2>/dev/null)" ]; }
"#;

pub(crate) fn collect(scratch: &Scratch, flags: &str, script: &str) -> Ran {
    scratch.write("script", format!("{PRELUDE}{script}"));
    scratch.shell(&format!(r#"mkdir -p tmp; TMPDIR=tmp "$0" collect {flags} -- sh script"#))
}

#[test]
fn profiles_go_while_the_command_runs_and_its_status_passes_through() {
    let scratch = scratch();
    let script =
        r#"echo hello; cp a "$to/1"; taken 1; cp b "$to/1"; taken 1; cp b "$to/2"; exit 7"#;
    let ran = collect(scratch.write("out", "old"), "-o out", script);
    assert_eq!((ran.code, ran.text().as_str()), (Some(7), "hello\n"), "{}", ran.stderr);
    assert_eq!(ran.stderr, "pgokit: merged 3 profiles into out\n");
    assert_is_merge(&scratch, "out", "a b b");
    assert_eq!(std::fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_file_that_is_open_is_left_until_it_is_closed() {
    let scratch = scratch();
    // Half of this file is a whole profile too.
    let script =
        r#"exec 3>"$to/slow"; cat a >&3; cp b "$to/1"; taken 1; cp b "$to/2"; taken 2; cat a >&3"#;
    collect(&scratch, "-o out --sparse", script).warns(&["merged 3 profiles"]);
    assert_is_merge(&scratch, "out", "--sparse a a b b");
}

#[test]
fn bad_files_are_set_aside_and_the_rest_merged() {
    let scratch = scratch();
    scratch.write("mixed", [scratch.read("a"), scratch.read("fe")].concat());
    // The third copy of a program takes the fast path, which adds counters before their turn.
    let script = r#"for n in 1 2 3; do cp a "$to/$n"; taken $n; done
        head -c 200 a >"$to/cut"; : >"$to/killed"; cp mixed "$to"
        for n in 1 2 3; do cp fe "$to/other"; taken other; done"#;
    collect(&scratch, "-o out", script).warns(&[
        "out.rejected/cut: set aside: truncated",
        "out.rejected/other: set aside: has front-end",
        "out.rejected/mixed: set aside: holds one profile with",
        "killed: not merged, since it is empty",
        "merged 3 profiles into out, and set aside 5",
    ]);
    assert_is_merge(&scratch, "out", "a a a");
    assert_eq!(files_in(&scratch, "out.rejected"), ["2-other", "3-other", "cut", "mixed", "other"]);
}

#[test]
fn a_signal_reaches_the_command_and_its_last_profile_counts() {
    let scratch = scratch();
    let script =
        r#"trap 'cp a "$to/1"; exit 3' TERM; : >ready; for _ in $(seq 6000); do sleep 0.01; done"#;
    let script = format!("{PRELUDE}{script}");
    let running = Running::start(&scratch, &["collect", "-o", "out", "--", "sh", "-c", &script]);
    wait_until(|| scratch.path("ready").exists());
    assert_eq!(running.terminate(), Some(3));
    assert_is_merge(&scratch, "out", "a");
    assert_eq!(collect(&scratch, "-o out", "kill -KILL $$").code, Some(137));
}

#[test]
fn without_profiles_the_old_output_stays() {
    let scratch = scratch();
    collect(scratch.write("out", "old"), "-o out", "")
        .warns(&["no profile", "out was not written"]);
    assert_eq!(scratch.read("out"), b"old");
    scratch.run("collect -o out -- ./missing").fails(&["cannot run ./missing"]);
    collect(&scratch, "-o nowhere/out", ": >ran").fails(&["nowhere/out", "folder that exists"]);
    assert!(!scratch.path("ran").exists());
}

#[test]
fn an_output_that_fails_at_the_end_loses_nothing() {
    let scratch = scratch();
    let script = r#"cp a "$to/1"; until saved; do sleep 0.01; done; rm -r "$to" drop; mkdir -p "$to"; cp b "$to/2""#;
    collect(&scratch, "-o drop/out", script).fails(&["drop/out", "what was collected is in"]);
    scratch.run("merge tmp -o saved").ok();
    assert_is_merge(&scratch, "saved", "a b");
}

#[test]
fn what_is_not_merged_is_named() {
    let scratch = scratch();
    let script = r#"cp a "$to/1"; mkdir "$to/sub"; cp b "$to/sub/2"; echo '# log' >"$to/log""#;
    collect(&scratch, "-o out", script).warns(&["sub/2: not merged", "rejected/log: set aside"]);
    assert!(files_in(&scratch, "tmp")[0].ends_with("sub/2"));
}
