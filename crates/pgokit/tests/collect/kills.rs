//! A kill at any moment, followed by a restart, loses nothing and counts nothing twice.

use std::fs;
use std::time::Duration;

use crate::{Running, Scratch, assert_is_merge, files_in, scratch, write_old};
use testkit::harness::Random;

const ONCE: &str = "collect --watch drop -o out --once -j1";
/// Every call by which pgokit changes a file or a folder. `?` marks those that some processors lack.
const CHANGES: &str = "?open openat write ?mkdir mkdirat ?rename ?renameat renameat2 ?unlink unlinkat \
                       fsync fdatasync";

/// Runs pgokit under strace with more `flags`. True if it was killed, just before its `nth` such call.
pub(crate) fn kill_at(scratch: &Scratch, flags: &str, words: &str, call: &str, nth: usize) -> bool {
    let strace = format!(
        "strace {flags} -o /dev/null -e 'trace={call}' -e 'inject={call}:signal=KILL:when={nth}'"
    );
    // The loader's search for libraries is of no interest.
    let ran = scratch.shell(&format!(r#"unset LD_LIBRARY_PATH; {strace} "$0" {words}; exit $?"#));
    assert!(matches!(ran.code, Some(0 | 137)), "{ran:?}");
    ran.code == Some(137)
}

/// Kills before each change in turn, and kills the restart at the same point.
fn kill_everywhere(contents: [&[u8]; 2], has_output: bool, command: &str) {
    let scratch = scratch();
    scratch.write("first", contents[0]).write("second", contents[1]);
    let expected =
        format!("{command} first second second {}", if has_output { "first" } else { "" });
    let expected = scratch.run(&expected).ok().stdout;
    let mut kills = 0;
    for call in CHANGES.split_whitespace() {
        for nth in 1.. {
            fs::remove_dir_all(scratch.path("drop")).unwrap();
            let _ = fs::remove_file(scratch.path("out"));
            if has_output {
                scratch.write("out", contents[0]);
            }
            scratch.write("drop/1", contents[0]).write("drop/2", contents[1]);
            write_old(&scratch, "drop/bad", "nonsense\n");
            let was_killed = kill_at(&scratch, "-f", ONCE, call, nth);
            // A new file, under a name that the interrupted run may have taken.
            let name = if scratch.path("drop/2").exists() { "drop/3" } else { "drop/2" };
            kill_at(scratch.write(name, contents[1]), "-f", ONCE, call, nth);
            scratch.run(ONCE).ok();

            assert!(scratch.read("out") == expected, "killed at {call} number {nth}");
            let left = files_in(&scratch, "drop");
            assert_eq!(left, ["rejected/bad"], "killed at {call} number {nth}");
            if !was_killed {
                break;
            }
            kills += 1;
        }
    }
    assert!(kills > 40, "only {kills} points");
}

#[test]
#[ignore = "needs strace"]
fn before_each_system_call_with_raw_profiles() {
    let source = scratch();
    for has_output in [false, true] {
        kill_everywhere([&source.read("a"), &source.read("b")], has_output, "merge --shardable");
    }
}

#[test]
#[ignore = "needs strace"]
fn before_each_system_call_with_fdata() {
    kill_everywhere([b"1 f 0 1 g 0 0 1\n", b"1 f 0 1 g 0 0 100\n"], true, "merge-fdata");
}

#[test]
fn at_random_moments_while_files_arrive() {
    let (scratch, random) = (scratch(), &mut Random(1));
    let profile = scratch.read("a");
    for round in 0..60 {
        let _running = Running::start(
            &scratch,
            &["collect", "--watch", "drop", "-o", "out", "--interval", "0.01"],
        );
        for number in 0..5 {
            scratch.write("drop/new.tmp", &profile);
            fs::rename(
                scratch.path("drop/new.tmp"),
                scratch.path(&format!("drop/{round}-{number}")),
            )
            .unwrap();
            std::thread::sleep(Duration::from_micros(random.below(20_000) as u64));
        }
    }
    scratch.run(ONCE).ok();
    assert_is_merge(&scratch, "out", &"a ".repeat(300));
}

/// The journal's first version, whose digests are of no output and of `SUM`.
#[test]
fn a_stored_journal_says_whether_its_batch_was_counted() {
    const SUM: &str = "1 f 0 1 g 0 0 5\n";
    const JOURNAL: &str =
        "pgokit-collect 1 99aa06d3014798d86001c324468d497f 6c8d25a8954e59b919474df14bf775e5\n";
    let interrupted = |output: &str| {
        let scratch = scratch();
        scratch
            .write("drop/.pgokit-collect/journal", JOURNAL)
            .write("drop/.pgokit-collect/batch/x", SUM);
        let ran = scratch.write("out", output).run(ONCE);
        (ran, String::from_utf8(scratch.read("out")).unwrap(), files_in(&scratch, "drop").len())
    };
    for output in ["", SUM] {
        let (ran, result, left) = interrupted(output);
        assert_eq!(
            (ran.ok().stderr.contains("added 1"), result.as_str(), left),
            (output.is_empty(), SUM, 0)
        );
    }
    let (ran, _, left) = interrupted("1 h 0 1 g 0 0 5\n");
    ran.fails(&["out: it has changed since a checkpoint was cut short", "put back the output"]);
    assert_eq!(left, 2);
}
