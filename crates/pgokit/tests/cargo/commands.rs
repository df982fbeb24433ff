//! The four Cargo commands, and what each instruments.

use std::fs;

use crate::project::{HOST, Project};
use testkit::harness::{Expect, PGOKIT};

/// How often `app` calls `scramble`, whose counters add up to that.
pub(crate) const SCRAMBLES: u64 = 1_000_000;

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn build_instruments_only_the_program_and_keeps_to_its_folder() {
    let project = Project::new("app");
    let stderr = project.pgokit_cargo("-- build --release").succeeds().stderr;
    let note = stderr.lines().last().unwrap();
    assert!(note.contains(project.product("release").to_str().unwrap()), "{note}");
    assert!(note.ends_with("with no --target"), "{note}");
    assert!(!stderr.contains("warning"), "{stderr}");

    // The build script, its probe and the macro have all run by now.
    assert_eq!(project.raw_profiles().first(), None);
    let entries = fs::read_dir(project.path("target")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.retain(|name| name != "CACHEDIR.TAG");
    assert_eq!(names, ["pgokit"]);

    project.program("release/app").succeeds();
    let counts = project.collect("app.profdata");
    assert_eq!(counts.of("landmark"), 1);
    counts.assert_estimates("scramble", SCRAMBLES);
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn run_test_and_bench_write_profiles_and_pass_the_status_on() {
    let project = Project::new("app");
    let printed = project.pgokit_cargo("-- -q r -- echo --target x -- y").exits_with(7);
    assert_eq!((&*printed.text(), &*printed.stderr), ("--target x -- y\n", ""));
    assert_ne!(project.collect("run.profdata").of("3app4main"), 0);

    assert_eq!(project.pgokit_cargo("-- run --example demo").succeeds().text(), "example 3\n");
    assert_eq!(project.collect("example.profdata").of("landmark"), 1);

    // A unit test, an integration test and a doctest each make one call.
    let stdout = project.pgokit_cargo("-- t --workspace").succeeds().text();
    assert_eq!(stdout.matches("ok. 1 passed").count(), 3, "{stdout}");
    assert_eq!(project.collect("test.profdata").of("landmark"), 3);

    let stdout = project.pgokit_cargo("-- bench --profile dev --bench speed").succeeds().text();
    assert_eq!(stdout, "bench 4\n");
    assert_eq!(project.collect("bench.profdata").of("landmark"), 1);

    project.write("src/main.rs", "not Rust");
    let stderr = project.pgokit_cargo("-- build").exits_with(101).stderr;
    assert!(!stderr.contains("the instrumented build is in"), "{stderr}");
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn a_cargo_that_the_program_runs_is_left_alone() {
    let project = Project::new("app");
    project.write("inner/Cargo.toml", "[package]\nname = 'inner'\nedition = '2021'\n[workspace]");
    project.write("inner/src/main.rs", "fn main() { println!(\"inner ran\") }");
    let inner = format!("run --manifest-path inner/Cargo.toml --target {}", *HOST);
    // With a wrapper in the environment, the program inherits pgokit's in its place.
    let spawn = || {
        let mut command = project.pgokit_cargo("-- run -- spawn");
        command.env("RUSTC_WRAPPER", "env");
        command
    };

    let stdout = spawn().arg("cargo").args(inner.split(' ')).succeeds().text();
    assert_eq!(stdout, "inner ran\n");
    assert_eq!(project.collect("plain.profdata").of("5inner4main"), 0);
    assert!(project.path("inner/target").join(&*HOST).join("debug/inner").exists());

    spawn().args([*PGOKIT, "cargo", "--"]).args(inner.split(' ')).succeeds();
    assert_eq!(project.collect("nested.profdata").of("5inner4main"), 1);
}
