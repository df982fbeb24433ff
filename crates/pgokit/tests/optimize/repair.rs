//! Stored profiles on edited sources.

use crate::project::{Project, assert_all_applied};

const SOURCE: &str = "
volatile int sink, never;
__attribute__((noinline)) static void other(int x) { if (x % 4 == 0) sink = 5 * x; }
__attribute__((noinline)) static void work(int x) {
  if (x % 10) sink = x; else sink = sink / x;
  /* edit */
  if (x % 3 == 0) sink = x * x + 1;
}
int main(void) { for (int i = 1; i < 10000; i++) work(i), other(i); }
";
const CHECK: &str = "if (never) __builtin_trap();";

/// Each build adds a line to `builds`.
const BUILD: &str = "--build 'echo >> builds; $CC -O2 src/*.c -o one' --bin one";

/// A project with the profile `stored` of [`SOURCE`].
fn trained() -> Project {
    let project = Project::new("c");
    project.shell("mkdir -p src; rm -f src/*").ok();
    project.write("src/one.c", SOURCE);
    project.summary(&format!("{BUILD} --phase instrument,train,merge --train {{bin}} -o stored"));
    project
}

/// The `applied` of a run with a profile, and how many builds that took.
fn apply(project: &Project, flags: &str) -> (serde_json::Value, usize) {
    project.write("builds", "");
    let summary = project.summary(&format!("{BUILD} --use {flags}"));
    (summary["applied"].clone(), project.read("builds").len())
}

#[test]
#[ignore = "needs clang"]
fn an_edited_function_is_repaired_and_a_profile_that_fits_costs_one_build() {
    let project = trained();
    let stored = project.read("stored");
    let (applied, builds) = apply(&project, "stored");
    assert_eq!((&applied["repaired"], builds), (&false.into(), 1));

    project.write("src/one.c", SOURCE.replace("/* edit */", CHECK));
    let summary = project.summary(&format!("{BUILD} --use stored --min-match 100"));
    assert_all_applied(&summary);
    assert_eq!(summary["applied"]["inferred_functions"], 1, "{summary}");
    assert_eq!(project.read("stored"), stored);
    assert!(!project.has_section("one", "__llvm_prf_cnts"));
}

#[test]
#[ignore = "needs clang"]
fn what_stays_lost_counts_against_the_gate_and_is_not_looked_for_twice() {
    let project = trained();
    project.write("src/one.c", SOURCE.replace("/* edit */", CHECK).replace(", other(i)", ""));
    project
        .optimize(&format!("{BUILD} --use stored --min-match 95 --work-dir work"))
        .fails(&["--min-match"]);
    project.shell("cp work/repaired.profdata again").ok();
    let (applied, builds) = apply(&project, "again");
    assert_eq!((&applied["functions"], builds), (&2.into(), 1), "{applied}");
}

#[test]
#[ignore = "needs clang"]
fn a_profile_without_shapes_gets_its_names_repaired() {
    let project = trained();
    project.shell("\"$0\" merge --no-shapes stored -o bare && mv src/one.c src/moved.c").ok();
    let (applied, builds) = apply(&project, "bare --min-match 100");
    assert_eq!(
        (&applied["repaired"], &applied["inferred_counts"], builds),
        (&true.into(), &0.into(), 3)
    );
}

#[test]
#[ignore = "needs clang"]
fn swapped_branches_are_repaired_though_the_hash_is_the_same() {
    let (rare, often) = ("if (x % 100 == 0) other(x);", "if (x > 5) sink = 1;");
    let source = |first: &str, second: &str| {
        let (start, end) = (SOURCE.find("if (x % 10)").unwrap(), SOURCE.find("}\nint").unwrap());
        [&SOURCE[..start], first, second, &SOURCE[end..]].concat()
    };
    for compiler in ["clang-16", "clang-22"] {
        let project = Project::new("c");
        let run = |source: String, flags: &str| {
            project.write("src/one.c", source);
            project.write("builds", "");
            project
                .shell(&format!("CC={compiler} \"$0\" optimize {BUILD} {flags} 2> messages"))
                .ok();
            project.shell("! grep 'IR Dump\\|^define\\|^!' messages").ok();
            project.read("builds").len()
        };
        project.shell("mkdir -p src; rm -f src/*").ok();
        run(source(rare, often), "--phase instrument,train,merge --train {bin} -o stored");
        assert_eq!(run(source(rare, &often.replace("= 1", "= 2")), "--use stored"), 1);
        assert_eq!(run(source(often, rare), "--use stored --min-match 100"), 3);
    }
}

#[test]
#[ignore = "needs clang"]
fn the_counts_of_other_programs_cost_no_second_build_and_count_where_they_apply() {
    let project = trained();
    let test = SOURCE.replace("work", "check").replace("for (", "if (!never) for (");
    project.write("test.c", test);
    project.write("probe.c", "int main(int n) { while (n--) if (n == 7) __builtin_trap(); }");
    project.shell("\"$0\" cc -- $CC -O2 test.c -o test && LLVM_PROFILE_FILE=raw ./test").ok();
    project.shell("\"$0\" merge stored raw -o both").ok();
    project.write("builds", "");
    let build = BUILD.replace("echo >> builds;", "echo >> builds; $CC -w -c probe.c;");
    let summary = project.summary(&format!("{build} --use both --min-match 1"));
    assert_eq!(project.read("builds").len(), 1, "{summary}");

    project.write("src/one.c", SOURCE.replace("/* edit */", CHECK));
    let build = build.replace("-w -c probe.c", "-O2 test.c -o test");
    let summary = project.summary(&format!("{build} --use both --min-match 100"));
    assert_eq!(summary["applied"]["inferred_functions"], 1, "{summary}");
}
