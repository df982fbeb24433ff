//! `types save`.

use crate::{edit, scratch, sites};

#[test]
fn every_kind_of_input_loads_back_without_loss() {
    let scratch = scratch();
    scratch.run("types save dump cpp rust saved -o all").ok();
    assert_eq!(sites(&scratch, "all"), sites(&scratch, "dump cpp rust saved"));
    scratch.run("types save all -o again").quiet();
    assert_eq!(scratch.read("again"), scratch.read("all"));
}

#[test]
fn updates_accumulate_even_when_they_run_at_once() {
    let scratch = scratch();
    let updates = "for i in 1 2 3 4 5 6; do \"$0\" types save dump --update -o sum & done; wait";
    scratch.shell(updates).quiet();
    scratch.run("types save --weighted-input 6,dump -o weighted").quiet();
    assert_eq!(scratch.read("sum"), scratch.read("weighted"));
    let count = |input| sites(&scratch, input)[0]["count"].as_u64().unwrap();
    assert_eq!(count("sum"), 6 * count("dump"));
}

#[test]
fn cutting_sites_keeps_their_verdicts() {
    let scratch = scratch();
    scratch.run("types save wide --max-types 1 -o cut").quiet();
    assert!(sites(&scratch, "cut").iter().all(|site| site["types"].as_array().unwrap().len() == 1));
    assert_eq!(sites(&scratch, "cut --filter bi")[0]["not_recorded"], 0.25);
    assert_eq!(scratch.run("types diff wide cut").quiet().text(), "Sites that changed shape: 0.\n");
}

#[test]
fn an_update_keeps_what_its_filter_would_not() {
    let scratch = scratch();
    let before = sites(&scratch, "saved");
    scratch.run("types save dump --filter mega --update -o saved").quiet();
    let added = sites(&scratch, "dump --filter mega");
    assert!(!added.is_empty());
    assert_eq!(sites(&scratch, "saved").len(), before.len() + added.len());
}

#[test]
fn a_changed_method_is_reported_and_not_mixed() {
    let scratch = scratch();
    edit(&scratch, "later", &[("0xfedcba", "0x000000"), ("shop.Gift", "shop.Toy")]);
    scratch.run("types save later --update -o saved").warns(&["shop.Cart::total", "stale"]);
    assert_eq!(sites(&scratch, "saved --filter total"), sites(&scratch, "later --filter total"));
    assert_eq!(sites(&scratch, "saved --filter accepts")[0]["count"], 22);
}

#[test]
fn bad_input_is_named_and_leaves_the_saved_file_untouched() {
    let scratch = scratch();
    edit(&scratch, "newer", &[(r#""version":1"#, r#""version":2"#), ("functions", "things")]);
    edit(&scratch, "edited", &[("array-store", "monitor")]);
    scratch.write("notes", "hello\n").write("empty", "").write("cut", &scratch.read("saved")[..99]);
    let names = ["saved", "newer", "notes", "dump"];
    let before = names.map(|name| scratch.read(name));
    for (words, phrases) in [
        ("dump notes -o saved", &["notes: it is not a type profile", "PrintMethodData"][..]),
        ("empty --update -o saved", &["empty: it is empty"]),
        ("missing -o saved", &["missing"]),
        ("newer -o saved", &["newer: it has format version 2", "update pgokit"]),
        ("dump --update -o newer", &["newer: it has format version 2"]),
        ("cut -o saved", &["cut: the saved profile is damaged"]),
        ("edited -o saved", &["edited: ", "monitor"]),
        ("dump --filter f(int -o saved", &["f(int", "parenthesis"]),
        ("dump --filter Sites -o saved", &["selects no function", "Class.*"]),
        ("dump --update -o notes", &["notes: it is not a saved type profile"]),
        ("dump --classpath absent.jar -o saved", &["absent.jar: cannot read", "--classpath"]),
        ("dump -o ./dump", &["it is an input too"]),
        ("saved --update -o saved", &["reads it already"]),
        ("--weighted-input 0,dump -o saved", &["weight"]),
    ] {
        scratch.run(&format!("types save {words}")).fails(phrases);
        assert_eq!(names.map(|name| scratch.read(name)), before, "{words}");
    }
}

#[test]
fn a_recording_that_could_not_be_saved_does_not_start() {
    let scratch = scratch();
    for output in ["no/folder", "dump --update"] {
        scratch.run(&format!("types record -o {output} -- touch started")).fails(&[&output[..4]]);
        assert!(!scratch.path("started").exists());
    }
}

#[test]
fn an_empty_input_among_others_is_passed_over_and_every_invalid_one_is_named() {
    let scratch = scratch();
    scratch.write("empty", "").write("perf.data", "PERFILE2").write("samples", "f:1:1\n 1: 1\n");
    scratch
        .run("types save dump empty -o both")
        .warns(&["empty: it is empty, so it is passed over"]);
    scratch.run("types save dump -o alone").quiet();
    assert_eq!(scratch.read("both"), scratch.read("alone"));
    scratch.run("types save empty empty -o none").fails(&["error: empty: it is empty\n"]);
    scratch.run("types show dump perf.data samples").fails(&[
        "error: perf.data: a perf recording, not a type profile",
        "warning: samples: a sample profile, not a type profile",
    ]);
}
