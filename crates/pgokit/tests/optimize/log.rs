//! `PGOKIT_LOG`.

use crate::project::Project;

#[track_caller]
fn assert_has_line(log: &str, phrases: &[&str]) {
    let has_all = |line: &str| phrases.iter().all(|phrase| line.contains(phrase));
    assert!(log.lines().any(|it| it.starts_with("pgokit[") && has_all(it)), "{phrases:?}:\n{log}");
}

#[test]
#[ignore = "needs clang 22"]
fn a_compiler_whose_standard_error_is_read_logs_elsewhere() {
    let project = Project::new("workspace");
    project.write("app.c", "int main(void) { return 0; }");
    let flags = "--build '$CC app.c -o one 2>>said' --bin one --train '{bin}'";
    let log = project.shell(&format!(r#"PGOKIT_LOG=debug "$0" optimize {flags}"#)).ok().stderr;
    assert_has_line(&log, &["started as", "clang-22", "app.c"]);
    assert_has_line(&log, &["running", "clang", "app.c"]);
    assert_has_line(&log, &["ended with status 0 after"]);
    for phase in ["instrument", "train", "merge", "use"] {
        assert_has_line(&log, &[&format!("the {phase} phase took")]);
    }
    assert_eq!(project.read("said"), b"");
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn the_wrapper_and_the_linker_show_their_commands_only_when_asked() {
    let project = Project::new("workspace");
    let build = r#""$0" cargo -- build -q -p app"#;
    let log = project.shell(&format!("PGOKIT_LOG=debug {build}")).ok().stderr;
    assert_has_line(&log, &["running", "rustc", "--crate-name", "profile-generate"]);
    assert_has_line(&log, &["sampling", "took"]);
    assert_has_line(&log, &["running", r#""cc""#, r#""-o""#]);
    // Cargo would print again what a wrapper had said to it.
    project.shell(build).quiet();
}

#[test]
fn a_descriptor_that_has_become_another_file_is_left_alone() {
    let project = Project::new("workspace");
    let script = r#"PGOKIT_LOG=debug PGOKIT_LOG_DESCRIPTOR=7:1:1 "$0" --version 7>other"#;
    assert_has_line(&project.shell(script).ok().stderr, &["the whole command took"]);
    assert_eq!(project.read("other"), b"");
}
