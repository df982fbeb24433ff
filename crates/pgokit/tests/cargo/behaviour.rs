//! Sampling does not change what a program does.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::counts::Counts;
use crate::project::Project;
use testkit::harness::Expect;

const CASES: [&str; 10] = [
    "threads",
    "thread-local",
    "panics",
    "backtrace",
    "async",
    "assembly",
    "target-feature",
    "constructor",
    "c",
    "dlopen",
];

fn run_cases(project: &Project, folder: &str) -> [(String, Counts); CASES.len()] {
    CASES.map(|case| {
        let mut program = project.program(&format!("{folder}/behaviour"));
        program.arg(case).arg(project.product(&format!("{folder}/libplugin.so")));
        (program.succeeds().text(), project.collect("case.profdata"))
    })
}

/// Compares each case's output and profile with those under full instrumentation.
fn compare_with_full(options: &str, folder: &str) {
    let project = Project::new("behaviour");
    // Without atomic updates, threads would lose counts from the reference.
    let mut exact = project.pgokit_cargo(&format!("--sampling off -- build {options}"));
    exact.env("RUSTFLAGS", "-Cllvm-args=-instrprof-atomic-counter-update-all").succeeds();
    let full = run_cases(&project, folder);
    project.pgokit_cargo(&format!("-- build {options}")).succeeds();
    let sampled = run_cases(&project, folder);
    for ((case, full), sampled) in CASES.iter().zip(full).zip(sampled) {
        assert_eq!(sampled.0, full.0, "{case}");
        sampled.1.assert_sample_of(&full.1, case);
    }
}

#[test]
#[ignore = "needs a C compiler, and rustc's profiler runtime and libLLVM"]
fn release() {
    compare_with_full("--release", "release");
}

#[test]
#[ignore = "needs a C compiler, and rustc's profiler runtime and libLLVM"]
fn dev() {
    compare_with_full("", "debug");
}

#[test]
#[ignore = "needs a C compiler, and rustc's profiler runtime and libLLVM"]
fn thin_lto() {
    compare_with_full("--release --config profile.release.lto='thin'", "release");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs a C compiler, objdump, and rustc's profiler runtime and libLLVM"]
fn the_target_cpu_and_features_survive() {
    let project = Project::new("behaviour");
    for (flags, expected) in
        [("", false), ("-Ctarget-cpu=x86-64-v2", true), ("-Ctarget-feature=+popcnt", true)]
    {
        project
            .pgokit_cargo("-- run -r -p behaviour target-feature")
            .env("RUSTFLAGS", flags)
            .succeeds();
        let mut objdump = project.command("objdump");
        objdump.arg("--disassemble=count_bits").arg(project.product("release/behaviour"));
        let listing = objdump.succeeds().text();
        assert!(listing.contains("<count_bits>:"), "{listing}");
        assert_eq!(listing.contains("popcnt"), expected, "{flags}: {listing}");
    }
}

#[test]
#[ignore = "needs a C compiler, and rustc's profiler runtime and libLLVM"]
fn a_killed_server_leaves_a_profile_in_continuous_mode() {
    let project = Project::new("behaviour");
    let serve_and_kill = |options: &str| {
        let mut command =
            project.pgokit_cargo(&format!("{options} -- run -qr -p behaviour server"));
        let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        server.kill().unwrap();
        server.wait().unwrap();
        assert!(!line.is_empty(), "the server did not start");
    };
    serve_and_kill("--continuous --sampling off");
    let full = project.collect("full.profdata");
    serve_and_kill("--continuous");
    project.collect("sampled.profdata").assert_sample_of(&full, "the server");
}
