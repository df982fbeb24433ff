//! `merge` and `show` on `.gcda` files.

use serde_json::Value;

use super::show;
use crate::project::Project;

/// Two runs of a program, in the folders `one` and `two`. Only the second has `extra.gcda`.
fn trained(gcc: &str, flag: &str) -> Project {
    let project = Project::new("gcc");
    let script = format!(
        "{gcc} -O2 {flag} calls.c steps.c -o app && mkdir -p one/deep two/deep &&
         ./app 500 && mv app-steps.gcda one/deep && mv app-calls.gcda one &&
         ./app 90 more && mv app-steps.gcda two/deep && mv app-calls.gcda two &&
         cp two/app-calls.gcda two/extra.gcda && cp calls.c one"
    );
    project.shell(&script).ok();
    project
}

fn functions(project: &Project, folder: &str) -> Value {
    show(project, folder)["functions"].take()
}

#[test]
#[ignore = "needs GCC 16"]
fn a_merge_has_the_bytes_of_gcov_tools() {
    // gcov-tool crashes on lists of values in GCC 12, and in any release on those with weights.
    let project = trained("gcc-16", "-fprofile-generate");
    project.shell("rm two/extra.gcda && gcov-tool-16 merge one two -o theirs").ok();
    project.shell("\"$0\" merge one two -o ours && diff -r ours theirs").quiet();
    assert!(functions(&project, "ours").to_string().contains("indirect_call"));
}

#[test]
#[ignore = "needs GCC 12 and 16"]
fn weighted_sums_are_those_of_gcov_tool() {
    for (gcc, tool) in [("gcc", "gcov-tool"), ("gcc-16", "gcov-tool-16")] {
        let project = trained(gcc, "-fprofile-arcs");
        project.shell(&format!("{tool} merge -w 2,3 one two -o theirs")).ok();
        project.write("list", "3,two\n");
        project.shell("\"$0\" merge --weighted-input 2,one -f list -o ours").quiet();
        assert_eq!(functions(&project, "ours"), functions(&project, "theirs"), "{gcc}");
    }
}

#[test]
#[ignore = "needs GCC"]
fn a_weight_is_as_many_runs_and_every_form_of_output_agrees() {
    let project = trained("gcc", "-fprofile-generate");
    let merge = |words: &str| project.shell(&format!("\"$0\" merge {words}"));
    merge("one one one -o thrice").quiet();
    merge("--weighted-input 3,one >bundle").quiet();
    assert_eq!(show(&project, "thrice"), show(&project, "bundle"));
    merge("one/app-calls.gcda one/app-calls.gcda one/app-calls.gcda -o sum.gcda").quiet();
    assert_eq!(project.read("sum.gcda"), project.read("thrice/app-calls.gcda"));
    let text = project.output_of("\"$0\" show thrice --counts --function steps");
    for line in ["Total objects: 2\n", "Runs: 3\n", "Functions shown: 3\n", "arcs: [1500]\n"] {
        assert!(text.contains(line), "{text}");
    }

    merge("one -o two").fails(&["extra.gcda: it is not part of the result"]);
    merge("one --text").fails(&["--text is for LLVM's profiles"]);
    project
        .shell("cp two/deep/app-steps.gcda two/app-calls.gcda; truncate -s 50 two/extra.gcda")
        .ok();
    merge("one two -o bad")
        .fails(&["two/app-calls.gcda: it is from other code", "extra.gcda: it is truncated"]);
    assert!(!project.path("bad").exists());
    merge("one two -o part --failure-mode all").warns(&["skipped 2 of 5"]);
}
