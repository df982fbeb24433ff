//! A published crate passes its own tests under adaptive sampling.

use crate::project::Project;
use crate::rebuilds::compiled;
use testkit::harness::Expect;

/// A project that depends on semver, which ships its tests and needs no other crate.
fn dependent() -> Project {
    let project = Project::empty();
    let manifest = "[package]\nname = 'user'\nedition = '2021'\n\
                    [dependencies]\nsemver = '=1.0.23'\n[workspace]\nexclude = ['vendor']";
    project.write("Cargo.toml", manifest);
    project.write("src/main.rs", "fn main() { semver::Version::parse(\"1.2.3\").unwrap(); }");
    project
}

#[test]
#[ignore = "needs crates.io, and rustc's profiler runtime and libLLVM"]
fn semver_passes_its_tests() {
    let project = dependent();
    project.command("cargo").args(["vendor", "--respect-source-config"]).succeeds();
    let mut test = project.pgokit_cargo("-- test --release");
    let stdout = test.current_dir(project.path("vendor/semver")).succeeds().text();
    assert!(stdout.matches(" ... ok").count() > 30 && stdout.contains("(line "), "{stdout}");
    assert!(project.collect("semver.profdata").of("6semver5parse") > 1000);
}

/// Cargo tracks fewer facts about a registry's crates than about the user's.
#[test]
#[ignore = "needs crates.io, and rustc's profiler runtime and libLLVM"]
fn a_registry_crate_is_rebuilt_when_the_options_change() {
    let project = dependent();
    assert_eq!(compiled(&mut project.pgokit_cargo("--sampling off -- build")), ["semver", "user"]);
    assert_eq!(compiled(&mut project.pgokit_cargo("-- build")), ["semver", "user"]);
    assert_eq!(compiled(&mut project.pgokit_cargo("-- run")), [""; 0]);
    assert_ne!(project.collect("user.profdata").of("6semver5parse"), 0);
}
