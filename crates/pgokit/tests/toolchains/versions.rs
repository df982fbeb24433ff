//! Asking a real compiler which indexed version it wants.

use crate::compiler::{Clang, IR};
use testkit::harness::Expect;
use testkit::harness::sandbox::{C, Sandbox};

const WANTED: [(&str, u32); 4] =
    [("clang-16", 9), ("clang-19", 12), ("clang-22", 13), ("rustc", 13)];

fn raw_profiles(sandbox: &Sandbox) -> [String; 2] {
    Clang { sandbox, release: 22, source: C }.train("program", &[IR])
}

#[test]
#[ignore = "needs clang-16, clang-19 and clang-22"]
fn flag_names_the_compiler() {
    let sandbox = Sandbox::new();
    let raw = raw_profiles(&sandbox);
    for (compiler, version) in WANTED {
        sandbox.pgokit_merge(&raw, "merged.profdata").args(["--for-compiler", compiler]).succeeds();
        assert_eq!(sandbox.indexed_version("merged.profdata"), version, "for {compiler}");
    }
}

#[test]
#[ignore = "needs clang-16, clang-19 and clang-22"]
fn environment_names_the_compiler() {
    let sandbox = Sandbox::new();
    let raw = raw_profiles(&sandbox);
    for (compiler, version) in WANTED {
        sandbox
            .pgokit_merge(&raw, "merged.profdata")
            .env("PGOKIT_FOR_COMPILER", compiler)
            .succeeds();
        assert_eq!(sandbox.indexed_version("merged.profdata"), version, "for {compiler}");
    }
}
