//! llvm-cov says the same of pgokit's output as of its own release's llvm-profdata's.

use serde_json::Value;

use crate::compiler::{Clang, FRONT_END, train_rust};
use testkit::harness::Expect;
use testkit::harness::sandbox::{C, CPP, Sandbox};

const PROGRAM: &str = "program";

/// Compares the views, with and without `-sparse`, and returns the export's totals.
fn assert_same_coverage(sandbox: &Sandbox, release: u32, raw: &[String]) -> Value {
    let llvm_cov = |view: &str, profile: &str| {
        let printed = sandbox
            .command(format!("llvm-cov-{release}"))
            .args([view, PROGRAM, "-instr-profile", profile])
            .succeeds();
        (printed.text(), printed.stderr)
    };
    for sparse in ["-sparse=false", "-sparse=true"] {
        sandbox.pgokit_merge(raw, "pgokit.profdata").arg(sparse).succeeds();
        sandbox
            .command(format!("llvm-profdata-{release}"))
            .args(["merge", sparse, "-o", "llvm.profdata"])
            .args(raw)
            .succeeds_quietly();
        for view in ["report", "export", "show"] {
            assert_eq!(
                llvm_cov(view, "pgokit.profdata"),
                llvm_cov(view, "llvm.profdata"),
                "llvm-cov {view} after merge {sparse}"
            );
        }
    }

    let (export, _) = llvm_cov("export", "pgokit.profdata");
    let export: Value = serde_json::from_str(&export).expect("llvm-cov exports JSON");
    export["data"][0]["totals"].clone()
}

/// Two reports of nothing would be equal too.
#[track_caller]
fn assert_some_covered(totals: &Value, metric: &str) {
    assert!(totals[metric]["covered"].as_u64() > Some(0), "no {metric} covered: {totals}");
}

fn clang_coverage(release: u32, flags: &[&str], metric: &str) {
    for source in [C, CPP] {
        let sandbox = Sandbox::new();
        let flags = [&[FRONT_END, "-fcoverage-mapping"], flags].concat();
        let raw = Clang { sandbox: &sandbox, release, source }.train(PROGRAM, &flags);
        assert_some_covered(&assert_same_coverage(&sandbox, release, &raw), metric);
    }
}

#[test]
#[ignore = "needs clang-16 and llvm-16"]
fn clang_16() {
    clang_coverage(16, &[], "branches");
}

#[test]
#[ignore = "needs clang-19 and llvm-19"]
fn clang_19() {
    clang_coverage(19, &[], "branches");
}

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn clang_22() {
    clang_coverage(22, &[], "branches");
}

#[test]
#[ignore = "needs clang-19 and llvm-19"]
fn mcdc_19() {
    clang_coverage(19, &["-fcoverage-mcdc"], "mcdc");
}

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn mcdc_22() {
    clang_coverage(22, &["-fcoverage-mcdc"], "mcdc");
}

#[test]
#[ignore = "needs llvm-22"]
fn rust_22() {
    let sandbox = Sandbox::new();
    let raw = train_rust(&sandbox, PROGRAM, &["-Cinstrument-coverage"]);
    assert_some_covered(&assert_same_coverage(&sandbox, 22, &raw), "regions");
}
