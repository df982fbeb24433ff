//! `collect -- COMMAND` loses nothing to a kill, a full disk, or a writer that outlives the command.

use std::fs;

use crate::command::{PRELUDE, collect};
use crate::kills::kill_at;
use crate::{Scratch, assert_is_merge, files_in, scratch};
use testkit::harness::Ran;

/// As the manual has it.
const RECOVER: &str = "collect --recover tmp/pgokit-collect-out-* -o out -j1";

/// Runs the command that a message gave.
fn follow_advice(scratch: &Scratch, ran: &Ran) -> Ran {
    let (_, advice) = ran.stderr.split_once("run: pgokit ").expect(&ran.stderr);
    scratch.shell(&format!(r#""$0" {}"#, advice.lines().next().unwrap()))
}

fn is_empty(scratch: &Scratch, folder: &str) -> bool {
    fs::read_dir(scratch.path(folder)).unwrap().count() == 0
}

#[test]
#[ignore = "needs strace"]
fn a_kill_before_each_change_and_again_in_the_recovery() {
    let scratch = scratch();
    let expected = scratch.run("merge --shardable a b b").ok().stdout;
    // The first file has been replaced by a sum before the others come, unless pgokit is dead.
    let script = r#": >ran; cp a "$to/1"
        while kill -0 $PPID 2>/dev/null && ! saved; do sleep 0.01; done
        cp b "$to/2"; cp b "$to/3"; echo nonsense >"$to/bad""#;
    scratch.write("script", format!("{PRELUDE}{script}"));
    let mut kills = 0;
    for call in "write ?rename ?renameat renameat2 ?unlink unlinkat ?rmdir fdatasync".split(' ') {
        for nth in 1.. {
            scratch.shell("rm -rf tmp ran out.rejected; mkdir tmp; cp b out").ok();
            let run = "collect -o out -j1 -- sh script";
            if !kill_at(&scratch, "-E TMPDIR=tmp", run, call, nth) {
                break;
            }
            kills += 1;
            if !is_empty(&scratch, "tmp") {
                kill_at(&scratch, "", RECOVER, call, nth);
            }
            if !is_empty(&scratch, "tmp") {
                scratch.shell(&format!(r#""$0" {RECOVER}"#)).ok();
            }
            let expected =
                if scratch.path("ran").exists() { &expected } else { &scratch.read("b") };
            assert!(scratch.read("out") == *expected, "killed at {call} number {nth}");
        }
    }
    assert!(kills > 15, "only {kills} points");
}

#[test]
fn files_are_replaced_by_their_sum_which_a_kill_leaves() {
    let scratch = scratch();
    let script = r#"for n in $(seq 20); do cp a "$to/$n"; done
        until [ "$(find "$to" -type f -size +0 2>/dev/null | wc -l)" = 1 ] && saved; do sleep 0.01; done
        kill -KILL $PPID; cp b "$to/after""#;
    assert_ne!(collect(scratch.write("out", "old"), "-o out", script).code, Some(0));
    assert_eq!(scratch.read("out"), b"old");
    scratch.shell(r#""$0" collect --watch tmp/* -o new --once"#).fails(&["--recover"]);
    scratch.shell(&format!(r#""$0" {RECOVER}"#)).warns(&["merged 21 profiles into out"]);
    assert_is_merge(&scratch, "out", "--weighted-input=20,a b");
    assert!(is_empty(&scratch, "tmp"));

    scratch.run("collect --recover drop -o out").fails(&["drop: it holds no unfinished sum"]);
    assert!(is_empty(&scratch, "drop"));
}

#[test]
fn when_nothing_can_be_written_the_files_stay() {
    let scratch = scratch();
    let limited = r#"trap '' XFSZ; ulimit -S -f 0; mkdir 't m p'
        TMPDIR='t m p' "$0" collect --sparse -o "it's" -- sh -c '
            ulimit -S -f unlimited; cp a "$LLVM_PROFILE_FILE"; sleep 0.1; cp b "$LLVM_PROFILE_FILE.2"'"#;
    let ran = scratch.shell(limited).fails(&["File too large"]);
    follow_advice(&scratch, &ran).warns(&["merged 2 profiles"]);
    assert_is_merge(&scratch, "it's", "--sparse a b");
}

/// The first version of the layout, from a kill between saving a sum and deleting its files.
#[test]
fn a_stored_backup_counts_only_its_highest_sum_and_what_follows() {
    let scratch = scratch();
    let script = r#"mkdir -p drop/.pgokit-collect/backup-1 drop/.pgokit-collect/batch
        cd drop/.pgokit-collect; top=../..
        "$0" merge --shardable --weighted-input=8,$top/a -o backup-1/8.profdata
        "$0" merge --shardable --weighted-input=10,$top/a -o backup-1/10.profdata
        for name in 9.profraw 10.profraw .pgokit-x.tmp; do cp $top/a backup-1/$name; done
        for name in backup-1/11.profraw batch/x ../x; do cp $top/b $name; done"#;
    scratch.shell(script).ok();
    scratch.run("collect --recover drop -o out").warns(&["merged 13 profiles"]);
    assert_is_merge(&scratch, "out", "--weighted-input=10,a b b b");
}

#[test]
fn a_daemon_that_writes_only_at_its_exit_is_waited_for() {
    let scratch = scratch();
    // It has no descriptor, session or variable in common with the command, and has not opened its file.
    let script = r#"cp a "$to/1"
        env -i setsid sh -c "(while kill -0 $$; do sleep 0.01; done; sleep 0.3; cp b '$to/2') &" <&- >log 2>&1"#;
    collect(&scratch, "-o out --wait 60", script).warns(&["merged 2 profiles"]);
    assert_is_merge(&scratch, "out", "a b");
    assert!(is_empty(&scratch, "tmp"));
}

#[test]
fn a_signal_ends_the_wait() {
    let scratch = scratch();
    let script = r#"cp a "$to/1"; pgokit=$PPID
        (while kill -0 $$; do sleep 0.01; done
            until [ -e out ] || [ ! -e a ]; do kill $pgokit; sleep 0.05; done) >log 2>&1 &"#;
    collect(&scratch, "-o out --wait 1000", script).warns(&["stopped waiting", "--recover"]);
    assert_is_merge(&scratch, "out", "a");
}

#[test]
fn an_orphan_that_ends_does_not_stay_a_zombie() {
    let script = r#"(sleep 0.05 & echo $! >id)
        for _ in $(seq 6000); do kill -0 "$(cat id)" 2>/dev/null || exit 5; sleep 0.01; done"#;
    assert_eq!(collect(&scratch(), "-o out", script).code, Some(5));
}

#[test]
fn a_child_from_before_is_not_waited_for() {
    let script = r#"(until [ -e out ] || [ ! -e a ]; do sleep 0.01; done) &
        exec "$0" collect -o out --wait 60 -- sh -c 'cp a "$LLVM_PROFILE_FILE"'"#;
    assert_eq!(scratch().shell(script).ok().stderr, "pgokit: merged 1 profile into out\n");
}

#[test]
fn a_writer_that_outlasts_the_wait_is_added_later() {
    let scratch = scratch();
    let script = r#"cp a "$to/1"
        (until [ -e stop ] || [ ! -e a ]; do sleep 0.01; done; cp b "$to/2") >log 2>&1 &"#;
    let ran =
        collect(&scratch, "-o out --wait 0.1", script).warns(&["stopped waiting for process"]);
    assert_is_merge(&scratch, "out", "a");
    let early = scratch.shell(&format!(r#""$0" {RECOVER} --wait 0"#));
    early.warns(&["stopped waiting for process", "merged 1 profile"]);
    follow_advice(scratch.write("stop", ""), &ran).warns(&["merged 2 profiles"]);
    assert_is_merge(&scratch, "out", "a b");
    assert!(files_in(&scratch, "tmp").is_empty());
}

/// A sum on disk has only 255 values of a site, so the output must not be built from such sums.
#[test]
fn a_value_that_is_rare_at_first_keeps_all_its_counts() {
    let scratch = scratch();
    let profile = |values: &[(u32, u32)]| {
        let lines =
            String::from_iter(values.iter().map(|(size, count)| format!("{size}:{count}\n")));
        format!(":ir\nf\n1\n1\n5\n1\n1\n1\n{}\n{lines}", values.len())
    };
    scratch.write("many", profile(&Vec::from_iter((1..=255).map(|size| (size, 10)))));
    scratch.write("rare", profile(&[(300, 6)]));
    let script = r#"cp many "$to/1"; cp rare "$to/2"
        until [ -n "$(find "$to" -name 2.profdata 2>/dev/null)" ]; do sleep 0.01; done; cp rare "$to/3""#;
    collect(&scratch, "-o out", script).ok();
    assert!(scratch.run("merge out --text").ok().text().contains("\n300:12\n"));
    assert_is_merge(&scratch, "out", "many rare rare");
}
