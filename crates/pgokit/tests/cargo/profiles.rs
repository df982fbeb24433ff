//! Stock rustc accepts the profiles, and burst counters are LLVM's own.

use crate::commands::SCRAMBLES;
use crate::project::{HOST, Project};
use testkit::harness::{Expect, Ran};

fn optimise(project: &Project, words: &str) -> Ran {
    let profile = project.path("app.profdata");
    let flags =
        format!("-Cprofile-use={}\x1f-Cllvm-args=-pgo-warn-missing-function", profile.display());
    let mut cargo = project.command("cargo");
    cargo.arg("run").args(words.split_whitespace()).env("CARGO_ENCODED_RUSTFLAGS", flags).succeeds()
}

/// Only the build script and the macro, which were never instrumented, may lack counts.
#[track_caller]
fn assert_fits(optimised: &Ran) {
    let is_for_host = |line: &str| line.contains("`macros`") || line.contains("(build script)");
    // Cargo ends each crate's warnings with a line that names the crate.
    let mut warnings = optimised.stderr.lines().filter(|line| line.contains(") generated "));
    assert!(warnings.all(is_for_host), "{}", optimised.stderr);
}

/// Trains `app` under a Cargo profile with these settings, and rebuilds it with the result.
#[track_caller]
fn round_trip(settings: &str) -> Project {
    let project = Project::new("app");
    project.write(".cargo/config.toml", &format!("[profile.tried]\n{settings}"));
    let trained = project.pgokit_cargo("-- run --profile tried").succeeds();
    assert!(!trained.stderr.contains("warning"), "{}", trained.stderr);
    let counts = project.collect("app.profdata");
    assert_eq!(counts.of("landmark"), 1);
    counts.assert_estimates("scramble", SCRAMBLES);

    let optimised = optimise(&project, "--profile tried");
    assert_fits(&optimised);
    assert_eq!(optimised.text(), trained.text());
    project
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn release_and_with_a_target_only_if_one_was_named() {
    let project = round_trip("inherits = 'release'");
    // Cargo hashes `--target` into every symbol. This also shows that the warnings are on.
    let named = format!("--profile tried --target {}", *HOST);
    let stderr = optimise(&project, &named).stderr;
    let missing = |line: &str| line.contains("no profile data") && line.contains("scramble");
    assert!(stderr.lines().any(missing), "{stderr}");

    project.pgokit_cargo(&format!("--sampling off -- run {named}")).succeeds();
    project.collect("app.profdata");
    assert_fits(&optimise(&project, &named));
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn a_crate_that_the_build_script_uses_too() {
    let project = crate::configuration::tiny();
    let manifest = "[package]\nname = 'tiny'\nedition = '2021'\n[workspace]
        [dependencies]\nboth.path = 'both'\n[build-dependencies]\nboth.path = 'both'";
    project.write("Cargo.toml", manifest);
    project.write("both/Cargo.toml", "[package]\nname = 'both'\nedition = '2021'");
    project.write("both/src/lib.rs", "#[inline(never)] pub fn shared() { println!() }");
    for file in ["build.rs", "src/main.rs"] {
        project.write(file, "fn main() { both::shared() }");
    }
    // An ordinary build compiles it once under the first profile, and twice under the second.
    for (profile, hosts) in [("dev", 0), ("release", 1)] {
        project.pgokit_cargo(&format!("--sampling off -- run --profile {profile}")).succeeds();
        assert_eq!(project.collect("app.profdata").of("4both6shared"), 1);
        let stderr = optimise(&project, &format!("--profile {profile}")).stderr;
        let missing = |name| stderr.matches(&format!("available for function _ZN{name}")).count();
        assert_eq!((missing("4both6shared"), missing("4tiny4main")), (hosts, 0), "{stderr}");
    }
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn dev_with_an_optimised_dependency() {
    round_trip("inherits = 'dev'\nsplit-debuginfo = 'unpacked'\npackage.engine.opt-level = 2");
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn fat_lto() {
    round_trip("inherits = 'release'\nlto = 'fat'\ncodegen-units = 1\npanic = 'abort'");
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn thin_lto() {
    round_trip("inherits = 'release'\nlto = 'thin'\ndebug = true");
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn many_units_for_size_without_lto() {
    round_trip(
        "inherits = 'release'\nlto = 'off'\nincremental = true\nopt-level = 'z'\nstrip = true",
    );
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn burst_counters_equal_those_of_llvm() {
    let project = Project::new("app");
    for (burst, period) in [(200, 65536), (7, 1009), (1, 101)] {
        project.pgokit_cargo(&format!("--burst {burst} --period {period} -- run -r")).succeeds();
        let ours = project.collect("ours.profdata");
        let flags = format!(
            "-Cllvm-args=-sampled-instrumentation -Cllvm-args=-sampled-instr-period={period} \
             -Cllvm-args=-sampled-instr-burst-duration={burst}"
        );
        project.pgokit_cargo("--sampling off -- run -r").env("RUSTFLAGS", flags).succeeds();
        let mut theirs = project.collect("theirs.profdata");
        assert!((1..SCRAMBLES / 50).contains(&theirs.of("scramble")));
        // A crate is one object here, so units that LLVM's link never pulls in are present, at 0.
        for (function, counts) in &ours.0 {
            theirs.0.entry(function.clone()).or_insert_with(|| vec![0; counts.len()]);
        }
        assert_eq!(ours, theirs, "a burst of {burst} in {period}");
    }
}
