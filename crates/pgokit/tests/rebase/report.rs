//! The report, the gate and the output file.

use serde_json::{Value, json};

use testkit::harness::{Ran, Scratch, corpus_bytes, indexed_version, lines};

/// The hash of a function with no branch.
const STRAIGHT: u64 = 742_261_418_966_908_927;

/// A folder with the instrumented `app`, and the profile `stale` of 1,000 counts, which has a
/// record of each fate.
pub(crate) fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let records = format!(
        ":ir negate {STRAIGHT} 1 600  old/calls.c;twice {STRAIGHT} 1 250  decide 7 2 60 40
         removed {STRAIGHT} 1 30  x.c;square {STRAIGHT} 1 15  y.c;square {STRAIGHT} 1 5
         idle {STRAIGHT} 1 0"
    );
    scratch.write("stale", lines(&records));
    scratch.write("app", corpus_bytes("clang-22/c-debug-correlate.bin"));
    scratch
}

fn parsed(ran: &Ran) -> Value {
    serde_json::from_slice(&ran.stdout).expect("JSON")
}

#[test]
fn a_profile_matches_the_binary_that_wrote_it() {
    for release in ["clang-19", "clang-22"] {
        for kind in ["debug", "binary"] {
            let stem = format!("%{release}/c-{kind}-correlate");
            let words = format!("check {stem}.profdata --binary {stem}.bin --min-match 100");
            let text = Scratch::new().run(&words).quiet().text();
            assert!(text.starts_with("100.00% ") && !text.contains("Lost"), "{text}");
        }
    }
}

#[test]
fn check_ranks_the_lost_functions_with_their_reasons() {
    let expected = "\
60.00% of the profile's counts match this build.
`pgokit rebase` would raise that to 85.00%.

                     Functions           Counts       Share
matched                      1              600      60.00%
renamed                      1              250      25.00%
ambiguous                    2               20       2.00%
control flow changed         1              100      10.00%
gone                         2               30       3.00%

After rebasing
exact                        2              850      85.00%
inferred                     0                0       0.00%
lost                         5              150      15.00%

Recoverable functions, by count (1 of 1 that ran):
 25.00%            250  old/calls.c;twice
                          renamed to calls.c;twice

Lost functions, by count (3 of 4 that ran):
 10.00%            100  decide
                          control flow changed
  3.00%             30  removed
                          gone
  1.50%             15  x.c;square
                          ambiguous: other records fit the same function

The profile has no shapes, so only names are followed. One that `pgokit optimize` trains
has them, and can be repaired when control flow changes.
";
    assert_eq!(scratch().run("check stale --binary app --topn 3").quiet().text(), expected);
}

#[test]
fn json_has_the_documented_fields() {
    let tally =
        |functions, count, share| json!({ "functions": functions, "count": count, "share": share });
    let mut expected = json!({
        "profile": "stale", "binaries": ["app"], "total_count": 1000, "share_after_rebase": 0.85,
        "matched": tally(1, 600, 0.6), "renamed": tally(1, 250, 0.25),
        "ambiguous": tally(2, 20, 0.02), "changed": tally(1, 100, 0.1), "gone": tally(2, 30, 0.03),
        "exact": tally(2, 850, 0.85), "inferred": tally(0, 0, 0.0), "lost": tally(5, 150, 0.15),
        "profile_has_shapes": false, "build_has_shapes": false,
        "functions": [{
            "name": "old/calls.c;twice", "demangled": "old/calls.c;twice",
            "cfg_hash": "0x0a4d0ad3efffffff", "count": 250, "share": 0.25, "reason": "renamed",
            "new_name": "calls.c;twice", "copies": 1,
            "outcome": "exact", "carried_to": "calls.c;twice",
        }],
    });
    let (scratch, flags) = (scratch(), "stale --binary app --format json --topn 1");
    let mut of_rebase = expected.clone();
    of_rebase["output"] = "out".into();
    assert_eq!(parsed(&scratch.run(&format!("rebase {flags} -o out")).quiet()), of_rebase);
    (expected["min_match"], expected["passed"]) = (Value::Null, Value::Null);
    assert_eq!(parsed(&scratch.run(&format!("check {flags}")).quiet()), expected);
}

#[test]
fn the_gate_fails_below_its_figure_and_names_the_remedy() {
    let gate = |least| scratch().run(&format!("check stale --binary app --min-match {least}"));
    gate("60%").quiet();
    gate("60.001").fails(&["stale: 60.000% of", "asks for 60.001%", "`pgokit rebase` recovers"]);
    gate("85.01").fails(&["train again"]);
    gate("101").fails(&["--min-match", "from 0 to 100"]);

    let failed = parsed(&gate("61 --format json").fails(&["asks for 61.00%"]));
    assert_eq!((&failed["min_match"], &failed["passed"]), (&json!(0.61), &json!(false)));
    assert_eq!(parsed(&gate("60 --format json").quiet())["passed"], true);
}

#[test]
fn a_closed_pipe_does_not_open_the_gate() {
    let (scratch, (reader, writer)) = (scratch(), std::io::pipe().unwrap());
    drop(reader);
    let mut check = std::process::Command::new(*testkit::harness::PGOKIT);
    check.current_dir(scratch.path("")).args(["check", "stale", "--binary=app", "--min-match=61"]);
    assert_eq!(check.stdout(writer).output().unwrap().status.code(), Some(1));
}

#[test]
fn rebase_moves_what_it_can_and_keeps_the_rest() {
    let scratch = scratch();
    let before = scratch.run("merge --text stale").quiet().compact();
    let text = scratch.run("rebase stale --binary app -o stale").quiet().text();
    let (recovered, not_recovered) = text.split_once("Not recovered").unwrap();
    assert!(text.starts_with("Wrote stale: 85.00% of the profile's counts"), "{text}");
    assert!(recovered.contains("twice") && not_recovered.contains("decide"), "{text}");

    let moved = |name| format!("{name} {STRAIGHT} 1 250 ");
    let expected =
        moved(":ir calls.c;twice") + &before[4..].replace(&moved("old/calls.c;twice"), "");
    assert_eq!(scratch.run("merge --text stale").quiet().compact(), expected);

    scratch.run("rebase stale --binary app -o again").quiet();
    assert_eq!(scratch.read("again"), scratch.read("stale"));
}

#[test]
fn the_indexed_version_can_be_chosen() {
    let scratch = scratch();
    scratch.run("rebase stale --binary app -o out --indexed-version 8").quiet();
    assert_eq!(indexed_version(&scratch.read("out")), 8);
}
