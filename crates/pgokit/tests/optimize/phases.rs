//! Phases that run alone.

use crate::project::{MAKE, Project, TRAIN, assert_all_applied, plain_output};

#[test]
#[ignore = "needs clang, make and BOLT"]
fn each_phase_runs_alone() {
    let project = Project::new("c");
    project.write(
        "pgokit.toml",
        "[optimize]\nbuild = 'make'\nbin = 'app'\ntrain = '{bin} 1000'\nbolt = true\n\
         bench = '{bin} 10'\nbench-runs = 2\noutput = 'fast'\n",
    );
    for (phase, needs) in [("train", "instrument"), ("use", "merge"), ("bolt", "use")] {
        project
            .optimize(&format!("--phase {phase}"))
            .fails(&[&format!("run `--phase {needs}` first")]);
    }
    for phase in ["instrument", "train", "merge"] {
        project.summary(&format!("--phase {phase}"));
        assert!(!project.path("fast").exists());
    }
    assert_all_applied(&project.summary("--phase use"));
    assert_eq!(project.summary("--phase bolt")["build"], "bolt");
    assert_eq!(project.summary("--phase bench")["bench"].as_array().unwrap().len(), 3);
    assert_eq!(project.read("fast"), project.read("app"));
    assert_eq!(project.output_of("./fast 1000"), plain_output());
}

#[test]
#[ignore = "needs clang and make"]
fn profiles_from_production_are_used() {
    let project = Project::new("c");
    project.summary(&format!("{MAKE} --phase instrument --sampling adaptive -o shipped"));
    project
        .shell("for n in 1000 2000; do LLVM_PROFILE_FILE=fleet/%p-%m.profraw ./shipped $n; done")
        .ok();
    assert_all_applied(&project.summary(&format!("{MAKE} --use fleet")));
}

#[test]
#[ignore = "needs clang and make"]
fn an_instrumented_build_leaves_the_users_programs_for_the_training() {
    let project = Project::new("c");
    project.shell("CXX=clang++-22 make").ok();
    let program = project.read("app");
    let library = "--build make --bin libmix.so --train './app 1000'";
    project.summary(&format!("{library} --phase instrument"));
    assert_eq!(project.read("app"), program);
    project.summary(&format!("{library} --phase train"));
    assert_eq!(project.summary(&format!("{library} --phase use"))["applied"]["functions"], 6);
    assert_eq!(project.output_of("grep -l __llvm_prf_cnts * || true"), "");

    let program = project.read("app");
    project.summary(&format!("{MAKE} --phase instrument -o counted"));
    assert_eq!(project.read("app"), program);
}

#[test]
#[ignore = "needs clang and make"]
fn a_new_training_is_merged_before_it_is_used() {
    let project = Project::new("c");
    let counts = |flags: &str| {
        project.summary(&format!("{MAKE} {flags}"))["applied"]["counts"].as_u64().unwrap()
    };
    let once = counts(TRAIN);
    project.summary(&format!("{MAKE} --phase train --train '{{bin}} 1000; {{bin}} 1000'"));
    assert_eq!(counts("--phase use"), 2 * once);
}

#[test]
#[ignore = "needs clang and make"]
fn the_share_is_that_of_the_functions_which_still_match() {
    let project = Project::new("c");
    project.summary(&format!("{MAKE} {TRAIN} --phase instrument,train,merge -o old.profdata"));
    // Text has no shapes and no build id to find them by, so a changed function cannot be repaired.
    project
        .shell("\"$0\" merge --text old.profdata -o bare && mv bare old.profdata && rm -r .pgokit")
        .ok();
    // A changed function must not fail the build, in spite of -Werror.
    project.shell("sed -i 's/  unsigned steps = 0;/&  if (!n) return mix(1, 2);/' collatz.c").ok();
    let ran = project.optimize(&format!("{MAKE} --use old.profdata --format json"));
    let applied =
        &crate::project::json(&ran.warns(&["of the profile's counts applied"]))["applied"];

    let shown = crate::project::json(&project.shell("\"$0\" show old.profdata --format json").ok());
    let functions = shown["functions"].as_array().unwrap().iter();
    let kept = functions.filter(|function| function["name"] != "collatz");
    let counters = kept.flat_map(|function| function["counters"].as_array().unwrap());
    assert_eq!(applied["counts"], counters.map(|it| it.as_u64().unwrap()).sum::<u64>());
    assert_eq!(applied["total_counts"], shown["summary"]["total_count"]);

    project
        .optimize(&format!("{MAKE} --use old.profdata --min-match 90"))
        .fails(&["--min-match is 90.00%"]);
    project.write("other.proftext", ":ir\nelsewhere\n1\n1\n5\n");
    project.optimize(&format!("{MAKE} --use other.proftext")).fails(&["none of the profile fits"]);
    project.write("coverage.proftext", "main\n1\n1\n5\n");
    project.optimize(&format!("{MAKE} --use coverage.proftext")).fails(&["front-end"]);
}
