//! The C that a build script compiles.

use serde_json::Value;

use crate::project::{Project, assert_all_applied, json};

const MERGED: &str = "target/pgokit/optimize/merged.profdata";

#[track_caller]
fn summary(project: &Project, variables: &str, flags: &str) -> Value {
    let script = format!("unset CC; {variables} \"$0\" optimize --format json {flags}");
    let summary = json(&project.shell(&script).ok());
    let program = summary["program"].as_str().unwrap();
    assert_eq!(project.output_of(&format!("'{program}'")), "3625504397\n");
    summary
}

/// The counters of the static C function, if it has any.
fn steps(project: &Project, profile: &str) -> Option<String> {
    let shown = project.output_of(&format!("\"$0\" show --counts --function ';step' {profile}"));
    shown.lines().find_map(|line| line.trim().strip_prefix("Block counts: ")).map(String::from)
}

/// What the last plain or optimised program says of the compilers that made it.
fn comment(project: &Project, stage: &str) -> String {
    project.output_of(&format!("readelf -p.comment target/pgokit/optimize/stages/{stage}/0/native"))
}

#[test]
#[ignore = "needs gcc, clang-22, make and rustc's profile runtime"]
fn clang_counts_it_unless_it_cannot_and_plain_keeps_its_compiler() {
    let project = Project::new("native");
    let flags = "--train {bin} --bench {bin} --bench-runs 2";
    let trained = summary(&project, "CFLAGS=-DONLY_GCC", flags);
    assert_all_applied(&trained);
    assert_eq!(steps(&project, MERGED).unwrap(), "[1000]");
    assert!(trained.to_string().contains("1 of the 2 objects in libwork.a of worker (GCC"));
    assert!(comment(&project, "pgo").contains("clang version 22"));
    assert!(!comment(&project, "plain").contains("clang version"));

    let other = Project::new("native");
    other.write("kept.profdata", project.read(MERGED));
    assert_all_applied(&summary(&other, "CFLAGS=-DONLY_GCC", "--use kept.profdata"));
}

#[test]
#[ignore = "needs gcc, clang-16, clang-19, make and rustc's profile runtime"]
fn a_compiler_that_is_named_is_kept() {
    let project = Project::new("native");
    // It has the raw version of rustc's LLVM, but reads only an older indexed one.
    project.write(".cargo/config.toml", "env.CC = { value = 'clang-19', force = true }");
    assert_all_applied(&summary(&project, "CC=gcc", "--train {bin}"));
    assert_eq!(steps(&project, MERGED).unwrap(), "[1000]");
    assert!(comment(&project, "pgo").contains("clang version 19"));

    project.write(".cargo/config.toml", "");
    for (cc, name) in [("gcc", "GCC"), ("clang-16", "clang 16")] {
        let summary = summary(&project, &format!("CC={cc}"), "--train {bin}").to_string();
        assert_eq!(steps(&project, MERGED), None);
        assert!(summary.contains(&format!("\"libwork.a of worker ({name}")), "{summary}");
    }
}

#[test]
#[ignore = "needs clang-22, make, and rustc's profile runtime and libLLVM"]
fn pgokit_cargo_samples_it_with_the_rust() {
    let project = Project::new("native");
    project
        .shell("\"$0\" cargo -- run -r && \"$0\" merge $(find -name '*.profraw') -o a.profdata")
        .ok();
    assert!(steps(&project, "a.profdata").is_some_and(|counts| counts != "[0]"));
    assert_eq!(project.output_of("find -name '*.profraw' | wc -l"), "1\n");
}
