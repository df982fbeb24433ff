//! What is rebuilt, and what is not.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use crate::commands::SCRAMBLES;
use crate::project::{Project, files_in};
use testkit::harness::{Expect, PGOKIT};

/// The names of the packages that a build compiles.
pub(crate) fn compiled(command: &mut Command) -> Vec<String> {
    let stderr = command.succeeds().stderr;
    let lines = stderr.lines().filter_map(|line| line.trim().strip_prefix("Compiling "));
    lines.filter_map(|line| line.split(' ').next()).map(String::from).collect()
}

fn converted_rlibs(project: &Project) -> BTreeMap<PathBuf, SystemTime> {
    let files = files_in(&project.path("target"));
    let stored = files.filter(|path| path.parent().is_some_and(|p| p.ends_with("converted")));
    let modified = |path: &PathBuf| fs::metadata(path).and_then(|file| file.modified());
    stored.map(|path| (path.clone(), modified(&path).expect("a time"))).collect()
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn only_a_change_rebuilds() {
    let project = Project::new("app");
    let run = |options: &str| compiled(&mut project.pgokit_cargo(&format!("{options} -- run -r")));
    assert_eq!(run("").len(), 3);
    assert_eq!(run(""), [""; 0]);
    let first = converted_rlibs(&project);
    assert_eq!(first.len(), 1);

    let main = fs::read_to_string(project.path("src/main.rs")).unwrap();
    project.write("src/main.rs", &(main + "\n"));
    assert_eq!(run(""), ["app"]);
    assert_eq!(converted_rlibs(&project), first);
    project.collect("adaptive.profdata");

    assert_eq!(run("--sampling off"), ["engine", "app"]);
    assert_eq!(project.collect("off.profdata").of("scramble"), SCRAMBLES);
    for burst in [10, 20] {
        assert_eq!(run(&format!("--burst {burst} --period 101")), ["engine", "app"]);
        let counted = project.collect("burst.profdata").of("scramble");
        assert!(counted.abs_diff(SCRAMBLES * burst / 101) < SCRAMBLES / 50, "{counted}");
    }

    let copy = project.path("pgokit");
    project.command("cp").arg(*PGOKIT).arg(&copy).succeeds();
    let words = "cargo --burst 20 --period 101 -- build -r".split(' ');
    assert_eq!(compiled(project.command(copy).args(words)), ["engine", "app"]);
    assert_eq!(converted_rlibs(&project).len(), 1, "the earlier archives were kept");
}
