//! Builds that would be wrong or uninstrumented stop, with the cause and the next step.

use crate::configuration::tiny;
use testkit::harness::Expect;

#[test]
#[ignore = "needs rustc's libLLVM"]
fn flags_that_conflict() {
    let project = tiny();
    project.write("old.profdata", "");
    for (flags, message) in [
        ("-Cprofile-use=old.profdata", "-Cprofile-use is for the optimised build"),
        ("-C instrument-coverage", "-Cinstrument-coverage cannot"),
        ("-Clinker-plugin-lto", "-Clinker-plugin-lto gives the linker"),
        ("-Cllvm-args=--sampled-instrumentation", "sample the counters twice"),
        ("-Cno-prepopulate-passes", "leaves out the pass"),
        ("-Csplit-debuginfo=packed", "needs .dwo files"),
    ] {
        let stderr =
            project.pgokit_cargo("-- build").env("RUSTFLAGS", flags).exits_with(101).stderr;
        assert!(
            stderr.contains(message) && stderr.contains("note: remove it"),
            "{flags}: {stderr}"
        );
        assert!(!project.product("debug/tiny").exists());
    }
}

#[test]
#[ignore = "needs rustc's libLLVM"]
fn other_commands_and_targets() {
    let project = tiny();
    for (words, message) in [
        ("-- install --path .", "`cargo install` cannot be instrumented\nnote: use build"),
        ("-- --offline", "no Cargo command"),
        ("-- build --target aarch64-apple-darwin", "ELF objects"),
        ("-- build --target=wasm32-unknown-emscripten", "ELF objects"),
        ("-- build --manifest-path absent/Cargo.toml", "absent/Cargo.toml"),
        ("-- build --config a=", "configuration in --config a="),
    ] {
        let stderr = project.pgokit_cargo(words).exits_with(1).stderr;
        assert!(stderr.contains(message), "{words}: {stderr}");
        assert!(!project.path("target").exists());
    }
}

#[test]
#[ignore = "needs rustc's libLLVM"]
fn compilers_whose_llvm_cannot_be_used() {
    let project = tiny();
    for (number, (edit, message)) in [
        ("s/^LLVM version.*/LLVM version: 18.1.7/", "it is built on LLVM 18.1.7"),
        ("s/^LLVM version.*/LLVM version: 23.1.0/", "it is built on LLVM 23.1.0"),
        ("s/^LLVM version.*/LLVM version: 20.9.0/", "it is built on LLVM 20.9.0, but"),
        ("/^LLVM version/d", "names no LLVM version"),
        ("s|^/.*|/absent|", "no shared libLLVM in /absent"),
    ]
    .into_iter()
    .enumerate()
    {
        let body = format!("rustc \"$@\" | sed '{edit}'");
        let rustc = project.write_script(&format!("rustc-{number}"), &body);
        let stderr = project.pgokit_cargo("-- build").env("RUSTC", rustc).exits_with(1).stderr;
        assert!(stderr.contains(message) && stderr.contains("--sampling off"), "{stderr}");
    }
}
