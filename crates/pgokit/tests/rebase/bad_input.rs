//! Each refusal names the file, the cause and the next step, and leaves the output alone.

use crate::report::scratch;
use testkit::harness::{Scratch, corpus_bytes, lines};

#[track_caller]
fn refused(scratch: &Scratch, inputs: &str, phrases: &[&str]) {
    scratch.write("out", "earlier");
    for command in ["check", "rebase -o out"] {
        assert_eq!(scratch.run(&format!("{command} {inputs}")).fails(phrases).text(), "");
    }
    assert_eq!(scratch.read("out"), b"earlier");
}

#[test]
fn a_file_of_the_wrong_kind() {
    let scratch = scratch();
    let phrases = ["app: an ELF binary, not an instrumentation profile", "give a .profraw"];
    refused(&scratch, "app --binary stale", &phrases);
    let phrases = [
        "stale: not an ELF, Mach-O or PE file, but an instrumentation profile",
        "name the instrumented program",
    ];
    refused(&scratch, "stale --binary stale", &phrases);
}

#[test]
fn a_missing_file() {
    refused(
        &scratch(),
        "absent --binary app",
        &["absent: ", "No such file", "check that the file"],
    );
    let phrases = ["absent: cannot read the binary", "check the path"];
    refused(&scratch(), "stale --binary app --binary absent", &phrases);
}

#[test]
fn a_binary_without_instrumentation() {
    let phrases = ["/bin/sh: not instrumented", "name a build made with -fprofile-generate"];
    refused(&scratch(), "stale --binary /bin/sh", &phrases);
}

#[test]
fn a_binary_with_other_instrumentation() {
    let phrases = [
        "c-binary-correlate.bin: it has front-end instrumentation, but the profile has IR",
        "build it with the flags of the build that was trained",
    ];
    refused(&scratch(), "stale --binary %clang-22/c-binary-correlate.bin", &phrases);
    let phrases = ["c-cs.profdata: it has no counts of the pass", "-fcs-profile-generate"];
    refused(&scratch(), "%clang-22/c-cs.profdata --binary app", &phrases);
}

#[test]
fn a_truncated_file() {
    let scratch = scratch();
    let (binary, profile) = (scratch.read("app"), corpus_bytes("clang-22/c-ir.profdata"));
    for eighths in 1..8 {
        scratch.write("cut", &binary[..binary.len() * eighths / 8]);
        let phrases = ["cut: the binary is truncated", "copy or build it again"];
        refused(&scratch, "stale --binary cut", &phrases);
        scratch.write("cut", &profile[..profile.len() * eighths / 8]);
        refused(&scratch, "cut --binary app", &["cut: ", "truncated", "note: "]);
    }
}

#[test]
fn a_profile_without_counts() {
    let scratch = scratch();
    scratch.write("idle", lines(":ir main 1 2 0 0"));
    refused(&scratch, "idle --binary app", &["idle: the profile has no counts", "train again"]);
}

#[test]
fn rebase_destroys_nothing() {
    let scratch = scratch();
    let binary = scratch.read("app");
    scratch.run("rebase stale --binary app -o ./app").fails(&["app: ", "give another name"]);
    assert_eq!(scratch.read("app"), binary);
    scratch.run("rebase stale --binary app -o -").fails(&["taken by the report", "name a file"]);
    let phrases = ["cpp-memprof.profdata: the profile has no counts"];
    scratch.run("rebase %clang-22/cpp-memprof.profdata --binary app -o out").fails(&phrases);
    assert!(!scratch.path("out").exists());
}
