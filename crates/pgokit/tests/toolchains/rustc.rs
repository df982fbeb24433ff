//! rustc optimises with a profile that pgokit merged without being told a version.

use crate::compiler::{rustc, train_rust};
use testkit::harness::ir::entry_counts;
use testkit::harness::sandbox::{RUNS, Sandbox};
use testkit::harness::{Expect, Ran};

/// rustc has no switch that makes LLVM's warnings errors, so callers look at what it printed.
fn optimise(sandbox: &Sandbox, profile: &str) -> Ran {
    rustc(sandbox)
        .args(["-O", "-Cllvm-args=-pgo-warn-missing-function", "--emit=llvm-ir", "-o", "-"])
        .arg(format!("-Cprofile-use={profile}"))
        .succeeds()
}

#[test]
#[ignore = "needs rustc's profiler runtime"]
fn ir_profile() {
    let sandbox = Sandbox::new();
    let raw = train_rust(&sandbox, "program", &["-O", "-Cprofile-generate"]);
    sandbox.pgokit_merge(&raw, "merged.profdata").succeeds();

    let ran = optimise(&sandbox, "merged.profdata");
    let (ir, stderr) = (ran.text(), ran.stderr);
    assert_eq!(stderr, "");
    // `larger::<f64>` runs once a run, and `larger::<usize>` under this condition of the loop.
    let rounds = RUNS.iter().flat_map(|&rounds| 0..rounds);
    let scored = rounds.filter(|&i| (i > 4 && i % 23 % 2 == 0) || i == 1).count();
    assert_eq!(entry_counts(&ir, "6larger"), [Some(RUNS.len() as u64), Some(scored as u64)]);
}

/// The control for the test above: another crate name gives every function another symbol.
#[test]
#[ignore = "needs rustc's profiler runtime"]
fn profile_of_another_crate_is_noticed() {
    let sandbox = Sandbox::new();
    let raw = train_rust(&sandbox, "program", &["-O", "-Cprofile-generate", "--crate-name=other"]);
    sandbox.pgokit_merge(&raw, "merged.profdata").succeeds();

    let ran = optimise(&sandbox, "merged.profdata");
    let (ir, stderr) = (ran.text(), ran.stderr);
    assert!(stderr.contains("no profile data available for function"), "{stderr}");
    assert_eq!(entry_counts(&ir, "6larger"), [None, None]);
}
