//! cargo-llvm-cov works with `LLVM_PROFDATA` pointing at pgokit.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use serde_json::Value;

use testkit::harness::Expect;
use testkit::harness::sandbox::Sandbox;

/// Two test binaries that each take one branch, so the numbers need both profiles.
const CRATE: [(&str, &str); 4] = [
    ("Cargo.toml", "[package]\nname = 'tiny'\nedition = '2021'\n[workspace]\n"),
    (
        "src/lib.rs",
        "pub fn parity(n: u32) -> &'static str {
            if n % 2 == 0 {
                \"even\"
            } else {
                \"odd\"
            }
        }
        pub fn untested() {}\n",
    ),
    ("tests/even.rs", "#[test] fn even() { assert_eq!(tiny::parity(2), \"even\"); }\n"),
    ("tests/odd.rs", "#[test] fn odd() { assert_eq!(tiny::parity(3), \"odd\"); }\n"),
];

fn cargo_llvm_cov(sandbox: &Sandbox, llvm_profdata: impl AsRef<OsStr>) -> Command {
    // Through `cargo`, a copy in Cargo's home folder could win over the one first on PATH.
    let mut command = sandbox.command("cargo-llvm-cov");
    command
        .args(["llvm-cov", "--json", "--offline"])
        .env("LLVM_PROFDATA", llvm_profdata)
        .env("LLVM_COV", "llvm-cov-22")
        .env("CARGO_TARGET_DIR", sandbox.path("target"));
    command
}

#[test]
#[ignore = "needs cargo-llvm-cov and llvm-22"]
fn reports_the_same_numbers_as_with_llvm() {
    let sandbox = Sandbox::new();
    for folder in ["src", "tests", "links"] {
        fs::create_dir(sandbox.path(folder)).unwrap();
    }
    for (name, text) in CRATE {
        fs::write(sandbox.path(name), text).unwrap();
    }
    sandbox.pgokit().args(["link-tools", "links"]).succeeds();

    let export = |llvm_profdata: &OsStr| -> Value {
        serde_json::from_str(&cargo_llvm_cov(&sandbox, llvm_profdata).succeeds().text()).unwrap()
    };
    // pgokit goes first, so that no profile of LLVM's is lying about.
    let ours = export(sandbox.path("links/llvm-profdata").as_os_str());
    let theirs = export("llvm-profdata-22".as_ref());
    assert_eq!(ours["data"][0]["files"], theirs["data"][0]["files"]);

    let totals = &ours["data"][0]["totals"];
    assert_eq!(totals, &theirs["data"][0]["totals"]);
    assert_eq!(totals["functions"]["count"], 2);
    assert_eq!(totals["functions"]["covered"], 1);
    assert_eq!(totals["lines"]["count"], 6);
    assert_eq!(totals["lines"]["covered"], 5);

    // The variable really chooses the tool.
    let errors = cargo_llvm_cov(&sandbox, "false").fails();
    assert!(errors.contains("failed to merge profile data"), "{errors}");
}
