//! Folders, and inputs of several kinds.

use testkit::harness::{Scratch, corpus_bytes};

#[test]
fn a_page_replaces_no_profile_and_is_no_input() {
    let (scratch, profile) = (Scratch::new(), corpus_bytes("clang-22/c-ir.profraw"));
    scratch.write("in/a", &profile).write("in/b", &profile);
    scratch.run("report in -o in/a").fails(&["in/a: the page would replace one of its inputs"]);
    assert!(scratch.read("in/a") == profile);
    for page in ["in/first.html", "in/second.html", "in/second.html"] {
        scratch.run(&format!("report in -o {page}")).ok();
    }
    assert!(scratch.read("in/first.html") == scratch.read("in/second.html"));
}

#[test]
fn the_order_of_inputs_does_not_decide_their_kind() {
    let scratch = Scratch::new();
    let mixed = scratch.run("report %clang-22/c-ir.profdata %../bolt/demo-nopie.perf.fdata");
    mixed.fails(&[
        "c-ir.profdata is an instrumentation profile, but",
        "fdata is a profile for BOLT",
    ]);
    let (native, java) =
        ("%../types/cpp/default.profraw", "%../types/java/out/sites-jdk21-w2.methoddata.txt");
    for inputs in [[native, java], [java, native]] {
        scratch.run(&format!("report {}", inputs.join(" "))).ok();
    }
}
