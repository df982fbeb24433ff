//! Each clang optimises with a profile that pgokit merged without being told a version.

use crate::compiler::{Clang, FRONT_END, IR};
use testkit::harness::Expect;
use testkit::harness::ir::{assert_entry_counts, entry_counts};
use testkit::harness::sandbox::{C, CPP, RUNS, Sandbox};

fn uses_merged_profile(release: u32, instrumentation: &str) {
    for source in [C, CPP] {
        let sandbox = Sandbox::new();
        let clang = Clang { sandbox: &sandbox, release, source };
        let raw = clang.train("program", &[instrumentation]);
        sandbox.pgokit_merge(&raw, "merged.profdata").succeeds();

        let ir = clang.optimise("merged.profdata").succeeds_quietly();
        assert_entry_counts(&ir, source, &RUNS);
        if instrumentation == IR {
            assert!(ir.contains(r#"!"VP", i32 "#), "no value profile reached {source}");
        }
    }
}

#[test]
#[ignore = "needs clang-16"]
fn ir_profile_16() {
    uses_merged_profile(16, IR);
}

#[test]
#[ignore = "needs clang-19"]
fn ir_profile_19() {
    uses_merged_profile(19, IR);
}

#[test]
#[ignore = "needs clang-22"]
fn ir_profile_22() {
    uses_merged_profile(22, IR);
}

#[test]
#[ignore = "needs clang-16"]
fn front_end_profile_16() {
    uses_merged_profile(16, FRONT_END);
}

#[test]
#[ignore = "needs clang-19"]
fn front_end_profile_19() {
    uses_merged_profile(19, FRONT_END);
}

#[test]
#[ignore = "needs clang-22"]
fn front_end_profile_22() {
    uses_merged_profile(22, FRONT_END);
}

/// The control for the tests above. Version 12 makes clang 22 compute front-end hashes the old
/// way, so they no longer match those in its own raw profiles.
#[test]
#[ignore = "needs clang-22"]
fn wrong_indexed_version_is_noticed() {
    let sandbox = Sandbox::new();
    let clang = Clang { sandbox: &sandbox, release: 22, source: C };
    let raw = clang.train("program", &[FRONT_END]);
    sandbox.pgokit_merge(&raw, "merged.profdata").args(["--indexed-version", "12"]).succeeds();

    let errors = clang.optimise("merged.profdata").fails();
    assert!(errors.contains("profile-instr-out-of-date"), "{errors}");
    let ir = clang.optimise("merged.profdata").arg("-w").succeeds_quietly();
    assert_eq!(entry_counts(&ir, "main"), [None]);
}

#[test]
#[ignore = "needs clang-22"]
fn context_sensitive_profile_22() {
    for source in [C, CPP] {
        let sandbox = Sandbox::new();
        let clang = Clang { sandbox: &sandbox, release: 22, source };
        let raw = clang.train("first", &[IR]);
        sandbox.pgokit_merge(&raw, "first.profdata").succeeds();
        let raw = clang.train("second", &["-fprofile-use=first.profdata", "-fcs-profile-generate"]);
        sandbox.pgokit_merge(&raw, "both.profdata").arg("first.profdata").succeeds();

        let first = clang.optimise("first.profdata").succeeds_quietly();
        assert!(!first.contains("CSProfileSummary"));
        let both = clang.optimise("both.profdata").succeeds_quietly();
        assert!(both.contains("CSProfileSummary"), "the second pass did not reach {source}");
        assert_entry_counts(&both, source, &RUNS);
    }
}

#[test]
#[ignore = "needs clang-22"]
fn vtable_profile_22() {
    const VTABLES: [&str; 2] = ["-mllvm", "-enable-vtable-value-profiling"];
    let sandbox = Sandbox::new();
    let clang = Clang { sandbox: &sandbox, release: 22, source: CPP };
    let raw = clang.train("program", &[IR, VTABLES[0], VTABLES[1]]);
    sandbox.pgokit_merge(&raw, "merged.profdata").arg("--keep-vtable-symbols").succeeds();

    // Vtable promotion needs the type metadata that whole-program builds have.
    let ir = clang
        .optimise("merged.profdata")
        .args(VTABLES)
        .args(["-mllvm", "-enable-vtable-profile-use"])
        .args(["-flto", "-fwhole-program-vtables", "-fvisibility=hidden"])
        .succeeds_quietly();
    assert_entry_counts(&ir, CPP, &RUNS);
    // The compiler can compare with a vtable only if the profile's value is that vtable's hash.
    let compares = |line: &str| line.contains("icmp eq") && line.contains("@_ZTV6Square");
    assert!(ir.lines().any(compares), "no call was promoted by its vtable:\n{ir}");
}
