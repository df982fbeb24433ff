//! A real project's own tests, under adaptive sampling.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::Project;
use testkit::harness::Expect;

/// A package whose only purpose is to make Cargo fetch the C sources that a crate bundles.
const FETCH_MANIFEST: &str = r#"[package]
name = "fetch"
version = "0.0.0"
edition = "2021"

[lib]
path = "lib.rs"

[dependencies]
onig_sys = { version = "=69.8.1", default-features = false }

[workspace]
"#;

/// Oniguruma 6.9.8, a regular expression engine whose matcher is threaded by computed goto.
fn sources() -> PathBuf {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let sources = cache.join("onig_sys-69.8.1");
    if !sources.exists() {
        let fetch = tempfile::tempdir_in(cache).expect("a scratch folder");
        fs::write(fetch.path().join("Cargo.toml"), FETCH_MANIFEST).expect("a manifest");
        fs::write(fetch.path().join("lib.rs"), "").expect("a library");
        let vendor = ["vendor", "--quiet", "--respect-source-config"];
        Command::new(env!("CARGO")).current_dir(&fetch).args(vendor).succeeds();
        fs::rename(fetch.path().join("vendor/onig_sys/oniguruma"), &sources).expect("the sources");
    }
    sources
}

#[test]
#[ignore = "needs clang-22, cmake, make and crates.io"]
fn passes_its_own_tests() {
    let project = Project::new();
    let mut build = project.shell(
        r#"export CC=clang-22 CFLAGS='-O2 -w'
           export CMAKE_C_COMPILER_LAUNCHER='pgokit;cc;--' CMAKE_C_LINKER_LAUNCHER='pgokit;cc;--'
           cmake -S "$SOURCES" -B build
           cmake --build build --parallel 2"#,
    );
    build.env("SOURCES", sources()).succeeds();
    for test in ["test_utf8", "test_syntax", "test_options", "test_back", "testc", "testu"] {
        let mut script = project.shell(&format!(
            r#"pgokit cc -- clang-22 -w -Ibuild -I"$SOURCES/src" "$SOURCES/test/{test}.c" \
                   -Lbuild -lonig -Wl,-rpath,build -o {test}
               LLVM_PROFILE_FILE=raw/%m.profraw ./{test}"#
        ));
        let log = script.env("SOURCES", sources()).succeeds().text();
        let result = log.lines().find(|line| line.starts_with("RESULT")).expect("a result");
        let result = result.replace(' ', "");
        assert!(
            result.contains("FAIL:0,ERROR:0") && !result.contains("SUCC:0,"),
            "{test}: {result}"
        );
    }
    assert!(project.merge("raw").function("onig_search").counters.iter().any(|&count| count > 256));

    let mut optimise = project.shell(
        r#"clang-22 -O2 -fPIC -fprofile-use=merged.profdata -Werror=backend-plugin -Donig_EXPORTS \
               -Ibuild -I"$SOURCES/src" -c "$SOURCES/src/regexec.c""#,
    );
    optimise.env("SOURCES", sources()).succeeds();
}
