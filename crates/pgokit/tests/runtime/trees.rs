//! Seeded random trees of processes, which log what they have done.

use crate::project::{Counts, Project, TRAINED};

/// Runs eight trees, two at a time.
fn forest(program: &str) -> String {
    let tree = |seed| format!("TREE_ROOT=1 {program} {seed} 3 log");
    format!("for seed in 1 2 3 4; do {} & {}; wait; done", tree("$seed"), tree("1$seed"))
}

#[track_caller]
fn assert_exact(project: &Project, counts: &Counts) {
    let (log, mut calls) = (project.run("cat log"), [0, 0]);
    assert!(log.lines().count() > 200);
    for (index, number) in log.split_whitespace().enumerate() {
        calls[index % 2] += number.parse::<u64>().unwrap();
    }
    assert_eq!([counts.of("even"), counts.of("odd")], calls);
    let targets = counts.targets("work");
    assert_eq!([targets["even"], targets["odd"]], calls);
}

#[test]
#[ignore = "needs clang"]
fn optimize_counts_a_c_tree_exactly() {
    let project = Project::new();
    let build = "--build '$CC -O2 tree.c -o tree' --bin tree";
    project.run(&format!("\"$0\" optimize {build} --no-check --train '{}'", forest("{bin}")));
    assert_exact(&project, &project.read(TRAINED));
}

#[test]
#[ignore = "needs clang"]
fn a_cc_build_counts_a_tree_exactly_under_any_name() {
    let project = Project::new();
    project.run("\"$0\" cc --sampling off -- clang-22 -O2 tree.c -o tree");
    project.run(&forest("./tree"));
    assert_exact(&project, &project.merge_by_llvm("default_*.profraw"));
    project.run(&format!("rm log; export LLVM_PROFILE_FILE=raw/%p.profraw; {}", forest("./tree")));
    assert_exact(&project, &project.merge("raw"));
}

#[test]
#[ignore = "needs a rustc with the profiler runtime"]
fn cargo_builds_count_a_tree_exactly() {
    let project = Project::new();
    let train = forest("{bin}").replace(" log", " ../log");
    project.run(&format!("cd tree-rs; \"$0\" optimize --no-check --train '{train}'"));
    assert_exact(&project, &project.read("tree-rs/target/pgokit/optimize/merged.profdata"));

    project.run("rm log; cd tree-rs; \"$0\" cargo --sampling off -- build --release");
    project.run(&forest("tree-rs/target/pgokit/*/release/tree"));
    assert_exact(&project, &project.merge_by_llvm("default_*.profraw"));
}

#[test]
#[ignore = "needs clang"]
fn a_sampled_tree_is_neither_lost_nor_doubled() {
    let project = Project::new();
    project
        .run(&format!("\"$0\" cc --seed 1 -- clang-22 -O2 tree.c -o tree; {}", forest("./tree")));
    let calls: u64 =
        project.run("awk '{ sum += $1 } END { print sum }' log").trim().parse().unwrap();
    let counts = project.merge_by_llvm("default_*.profraw");
    for estimate in [counts.of("even"), counts.targets("work")["even"]] {
        assert!(estimate.abs_diff(calls) < calls / 10, "{estimate} for {calls}");
    }
}

#[test]
#[ignore = "needs clang"]
fn short_lived_children_of_a_warm_parent_are_sampled_fairly() {
    let project = Project::new();
    let children = "fork 20 end ".repeat(1000);
    for (flags, share) in [("", 1), ("--burst 10 --period 1000", 100)] {
        let calls = |steps: &str| {
            project.run(&format!("rm -f default_*; ./steps 100000 {steps}"));
            project.merge("default_*").of("step") * share
        };
        project.run(&format!("\"$0\" cc --seed 1 {flags} -- clang-22 -O2 steps.c -o steps"));
        let in_children = calls(&children).abs_diff(calls(""));
        assert!((14_000..=26_000).contains(&in_children), "{flags}: {in_children} for 20000");
    }
}
