//! `collect --watch`.

use std::fs::{self, File};
use std::io::Write;

use crate::{Running, assert_is_merge, files_in, scratch, wait_until, write_old};
use testkit::harness::corpus_bytes;

const ONCE: &str = "collect --watch drop -o out --once";
const BRANCH: &str = "1 f 0 1 g 0 0 5\n";

#[test]
fn files_are_added_as_they_come_until_it_is_stopped() {
    let scratch = scratch();
    let words = ["collect", "--watch", "drop", "-o", "drop/out", "--interval", "0.01"];
    let running = Running::start(&scratch, &words);
    scratch.write("drop/x.tmp", scratch.read("b")).write("drop/.hidden", scratch.read("b"));
    scratch.write("drop/x", scratch.read("a"));
    wait_until(|| scratch.path("drop/out").exists());
    assert_is_merge(&scratch, "drop/out", "a");
    scratch.run(ONCE).fails(&["drop: another pgokit is collecting"]);

    fs::rename(scratch.path("drop/x.tmp"), scratch.path("drop/x")).unwrap();
    assert_eq!(running.terminate(), Some(0));
    assert_is_merge(&scratch, "drop/out", "a b");
    assert_eq!(files_in(&scratch, "drop"), [".hidden", "out"]);
}

#[test]
fn fdata_that_looks_complete_waits_for_its_writer() {
    let scratch = scratch();
    let long = format!("1 {} 0 1 g 0 0 1\n", "n".repeat(5000));
    let mut slow = File::create(scratch.write("drop/done", &long).path("drop/slow")).unwrap();
    slow.write_all(BRANCH.as_bytes()).unwrap();
    scratch
        .run(ONCE)
        .warns(&["drop/slow: left, since it is still being written", "added 1 profile to"]);
    assert_eq!(scratch.read("out"), long.as_bytes());
    slow.write_all(BRANCH.as_bytes()).unwrap();
    drop(slow);
    // Another test's child may have the descriptor for a moment.
    wait_until(|| scratch.run(ONCE).ok().stderr.contains("added 1"));
    assert_eq!(
        String::from_utf8(scratch.read("out")).unwrap(),
        format!("1 f 0 1 g 0 0 10\n{long}")
    );
}

#[test]
fn a_bad_file_is_set_aside_once_it_has_stopped_growing() {
    let scratch = scratch();
    let whole = scratch.read("a");
    write_old(&scratch, "drop/cut", &whole[..300]);
    scratch.write("drop/parts", &whole[..300]).write("drop/started", "");
    scratch.run(ONCE).warns(&[
        "drop/rejected/cut: set aside: truncated",
        "drop/parts: left, in case more is to come: truncated",
        "drop/started: left, since it is empty",
    ]);
    assert!(!scratch.path("out").exists());

    scratch.shell("tail -c +301 a >> drop/parts").ok();
    write_old(&scratch, "drop/cut", "nonsense\n");
    write_old(&scratch, "drop/second-kind", scratch.read("fe"));
    write_old(&scratch, "drop/branches", BRANCH);
    scratch.run(ONCE).warns(&[
        "2-cut: set aside",
        "has front-end",
        "a profile for BOLT, and the output is not",
    ]);
    assert_is_merge(&scratch, "out", "a");
    let rejected = ["2-cut", "branches", "cut", "second-kind"];
    assert_eq!(files_in(&scratch, "drop/rejected"), rejected);
}

#[test]
fn indexed_files_of_another_kind_add_nothing_though_their_layout_is_the_same() {
    let scratch = scratch();
    for (name, flags) in [("plain", ":ir"), ("entry-first", ":ir\n:entry_first")] {
        scratch
            .write("text", format!("{flags}\nf\n1\n1\n5\n"))
            .run(&format!("merge text -o {name}"))
            .ok();
    }
    for number in 0..8 {
        let name = if number < 4 { "plain" } else { "entry-first" };
        write_old(&scratch, &format!("drop/{number}"), scratch.read(name));
    }
    scratch.run(ONCE).warns(&["added 4 profiles"]);
    assert_is_merge(&scratch, "out", "--weighted-input=4,plain");
}

#[test]
fn bad_fdata_adds_nothing() {
    let scratch = scratch();
    let files = [BRANCH, &format!("{BRANCH}1 f 0 1\n"), "no_lbr\n1 f 0 3\n", BRANCH, "nonsense\n"];
    for (number, text) in files.iter().enumerate() {
        write_old(&scratch, &format!("drop/{number}"), text);
    }
    scratch.run(&format!("{ONCE} --rejected bad")).warns(&["bad/2: set aside: cannot mix kinds"]);
    assert_eq!(scratch.read("out"), b"1 f 0 1 g 0 0 10\n");
    assert_eq!(files_in(&scratch, "bad"), ["1", "2", "4"]);
    assert!(files_in(&scratch, "drop").is_empty());
}

#[test]
fn compressed_files_are_added_unless_they_are_cut() {
    let scratch = scratch();
    for (name, text) in [("whole", BRANCH), ("cut", BRANCH.trim_end())] {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        write_old(&scratch, &format!("drop/{name}"), encoder.finish().unwrap());
    }
    scratch.run(ONCE).warns(&["cut: set aside: it is cut short", "added 1 profile"]);
    assert_eq!(scratch.read("out"), BRANCH.as_bytes());
}

#[test]
fn of_two_builds_in_yaml_the_later_is_set_aside() {
    let scratch = scratch();
    let yaml = String::from_utf8(corpus_bytes("../bolt/demo-pie.bf.yaml")).unwrap();
    let other = yaml.replacen("nblocks:", "nblocks: 999 #", 1);
    for (name, text) in [("1", &yaml), ("2", &other), ("3", &yaml), ("4", &other)] {
        write_old(&scratch, &format!("drop/{name}"), text);
    }
    scratch.run(ONCE).warns(&["different builds", "added 2 profiles"]);
    assert_eq!(files_in(&scratch, "drop"), ["rejected/2", "rejected/4"]);
}

#[test]
fn a_backlog_is_taken_in_several_batches() {
    let scratch = scratch();
    for number in 0..2100 {
        write_old(&scratch, &format!("drop/{number}"), BRANCH);
    }
    wait_until(|| !scratch.run(ONCE).ok().stderr.contains("being written"));
    assert_eq!(scratch.read("out"), b"1 f 0 1 g 0 0 10500\n");
}

#[test]
fn an_output_that_is_no_profile_is_kept() {
    let scratch = scratch();
    scratch.write("drop/x", scratch.read("a")).write("out", "notes\n");
    scratch.run(ONCE).fails(&["out: the output cannot be added to", "move it away"]);
    assert_eq!(
        (scratch.read("out"), files_in(&scratch, "drop")),
        (b"notes\n".into(), vec!["x".into()])
    );
    scratch.run("collect --watch missing -o new").fails(&["missing: No such file"]);
    scratch.run("collect --watch drop -o new --rejected drop").fails(&["--rejected"]);
}

#[test]
#[ignore = "needs strace"]
fn where_writers_cannot_be_seen_only_renamed_files_are_taken() {
    let scratch = scratch();
    scratch.write("drop/x", scratch.read("a"));
    // As for another user's file.
    let refused = "strace -o /dev/null -P \"$PWD/drop/x\" -e inject=fcntl:error=EACCES \"$0\"";
    scratch
        .shell(&format!("{refused} {ONCE}"))
        .warns(&["drop/x: left, since there is no telling", "--renamed"]);
    assert!(!scratch.path("out").exists());
    scratch.shell(&format!("{refused} {ONCE} --renamed")).ok();
    assert_is_merge(&scratch, "out", "a");
}

#[test]
fn notes_and_files_that_are_visibly_cut_are_not_counted() {
    let scratch = scratch();
    let yaml = String::from_utf8(corpus_bytes("../bolt/demo-pie.bf.yaml")).unwrap();
    for (name, text) in [("1", "\n"), ("2", "# notes\n"), ("3", BRANCH.trim_end()), ("4", BRANCH)] {
        write_old(&scratch, &format!("drop/{name}"), text);
    }
    scratch.run(ONCE).warns(&["rejected/3: set aside: it is cut short", "added 1 profile"]);
    assert_eq!(scratch.read("out"), BRANCH.as_bytes());
    assert_eq!(files_in(&scratch, "drop/rejected"), ["1", "2", "3"]);

    write_old(&scratch, "drop/cut", yaml.strip_suffix("...\n").unwrap());
    let ran = scratch.run("collect --watch drop -o yaml --once");
    ran.warns(&["cut: set aside: it is cut short", "no profile was added to yaml"]);
}

#[test]
fn a_file_that_is_put_back_holds_up_no_other() {
    let scratch = scratch();
    let whole = scratch.read("a");
    scratch.write("drop/.pgokit-collect/batch/x", &whole[..100]);
    write_old(&scratch, "drop/x", &whole);
    scratch.run(ONCE).warns(&["2-x: left", "added 1 profile"]);
    assert_is_merge(&scratch, "out", "a");
}

#[test]
fn a_wait_for_the_output_can_be_stopped() {
    let scratch = scratch();
    write_old(&scratch, "drop/x", scratch.read("a"));
    let lock = File::open(scratch.path("")).unwrap();
    lock.lock().unwrap();
    let script = format!(
        r#""$0" {ONCE} 2>log & for _ in $(seq 6000); do grep -qs waiting log && break; sleep 0.01; done
        kill $!; wait $!; status=$?; cat log >&2; exit $status"#
    );
    scratch.shell(&script).fails(&["kept for the next run"]);
    lock.unlock().unwrap();
    scratch.run(ONCE).ok();
    assert_is_merge(&scratch, "out", "a");
}
