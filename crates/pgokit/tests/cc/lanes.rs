//! Threads move to sampling state of their own, and one thread keeps to one.

use crate::project::Project;

/// The program ends once a thread has moved.
#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn a_thread_leaves_a_lane_that_another_is_using() {
    let project = Project::new();
    for (options, table) in [
        ("", "pgokit.sites"),
        ("--seed 1", "pgokit.sites"),
        ("--sampling burst", "__pgokit_positions_16"),
    ] {
        project.run(&format!(
            "unset PGOKIT_SEED
             pgokit cc {options} -- clang-22 -O2 -DTABLE=table -c lanes.c
             llvm-objcopy-22 --redefine-sym {table}=state lanes.o
             llvm-objcopy-22 --globalize-symbol state lanes.o
             clang-22 -fprofile-generate lanes.o -pthread -Wl,--defsym=table=state -o program
             ./program"
        ));
    }
}

#[test]
#[ignore = "needs clang-22"]
fn threads_that_must_share_a_lane_are_counted_without_bias() {
    let project = Project::new();
    let clang = "clang-22 -O2 -fprofile-update=atomic -DSAME_SLOT lanes.c -pthread -o program";
    project.run(&format!("{clang} -fprofile-generate"));
    let (expected, exact) = project.train("./program");
    project.run(&format!("unset PGOKIT_SEED; pgokit cc -- {clang}"));
    let (output, sampled) = project.train("./program");
    assert_eq!(output, expected);
    assert!((0.93..1.07).contains(&(sampled.total() / exact.total())), "{sampled:?} for {exact:?}");
}

#[test]
#[ignore = "needs clang-22"]
fn a_deep_stack_and_a_library_do_not_change_one_threads_counts() {
    let project = Project::new();
    project
        .write("step.c", "unsigned step(unsigned sum, unsigned x) { return x & 3 ? sum + x : x; }");
    let counts = |compiler: &str| {
        project.run(&format!(
            "{compiler} -O2 -fPIC -shared step.c -o libstep.so
             {compiler} -O2 deep.c ./libstep.so -o program"
        ));
        project.train("./program").1
    };
    let llvm = counts("clang-22 -fprofile-generate -mllvm -sampled-instrumentation");
    assert_eq!(counts("pgokit cc --sampling burst -- clang-22"), llvm);

    let seeded = counts("pgokit cc --seed 1 -- clang-22");
    assert_eq!(project.train("./program").1, seeded);
    let exact = counts("clang-22 -fprofile-generate");
    let unseeded = counts("env -u PGOKIT_SEED pgokit cc -- clang-22");
    assert!((0.95..1.05).contains(&(unseeded.total() / exact.total())), "{unseeded:?}");
}
