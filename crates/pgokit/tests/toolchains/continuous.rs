//! A profile from continuous mode, which has value sites but no value data.

use crate::compiler::{Clang, IR};
use testkit::harness::Expect;
use testkit::harness::ir::assert_entry_counts;
use testkit::harness::sandbox::{C, Sandbox};

#[test]
#[ignore = "needs clang-22"]
fn merges_with_one_warning_and_compiles() {
    const ROUNDS: u64 = 100;
    let sandbox = Sandbox::new();
    let clang = Clang { sandbox: &sandbox, release: 22, source: C };
    clang.build("program", &[IR, "-mllvm", "-runtime-counter-relocation"]);
    sandbox
        .command(sandbox.path("program"))
        .arg(ROUNDS.to_string())
        .env("LLVM_PROFILE_FILE", "run%c.profraw")
        .succeeds_quietly();

    let stderr = sandbox.pgokit_merge(&["run.profraw".into()], "merged.profdata").succeeds().stderr;
    assert_eq!(stderr.matches("warning:").count(), 1, "{stderr}");
    assert!(stderr.contains("continuous"), "{stderr}");

    // Clang would object if the empty sites had been dropped instead of kept.
    let ir = clang.optimise("merged.profdata").succeeds_quietly();
    assert_entry_counts(&ir, C, &[ROUNDS]);
    assert!(!ir.contains(r#"!"VP""#), "values appeared from nowhere:\n{ir}");
}
