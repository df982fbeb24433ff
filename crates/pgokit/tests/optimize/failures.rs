//! Builds and training runs that go wrong.

use crate::project::{MAKE, Project, TRAIN};

#[test]
#[ignore = "needs clang and make"]
fn each_failure_names_its_cause_and_leaves_the_users_build() {
    let project = Project::new("c");
    project.shell("CXX=clang++-22 make").ok();
    let state = || project.output_of("cksum app libmix.so libcollatz.a; ./app 9");
    let before = state();
    let built_by = |build: &str| format!("--build '{build}' --bin app {TRAIN}");
    let trained_by = |train: &str| format!("{MAKE} --train '{train}'");
    for (flags, phrases) in [
        (built_by("make; exit 3"), &["instrumented build failed with status 3"][..]),
        (built_by("make CFLAGS=-fprofile-instr-generate"), &["in the build's own flags"]),
        (format!("--build make --bin ap {TRAIN}"), &["did not make", "it linked app"]),
        (format!("--build make --bin main.c {TRAIN}"), &["main.c: it is not a compiled program"]),
        (trained_by("{bin} 10; exit 4"), &["training command failed with status 4", "|| true"]),
        (trained_by("no-such-command"), &["status 127"]),
        (trained_by("true"), &["wrote no profile", "write {bin}"]),
        (trained_by("true || {bin}"), &["wrote no profile", "gets as far as"]),
        (
            format!("{MAKE} {TRAIN} --bench 'echo why >&2; false'"),
            &["plain program with status 1: why"],
        ),
        (
            format!("{MAKE} {TRAIN} --bench 'cp {{bin}} x; mv x {{bin}}'"),
            &["benchmark command replaced"],
        ),
        (
            format!("{MAKE} --phase bench --bench {{bin}} --bin other"),
            &["is from --bin", "/app, not"],
        ),
        (format!("{MAKE} {TRAIN} -o /dev/null"), &["/dev/null: it is not a file"]),
        (format!("{MAKE} {TRAIN} -o main.c/fast"), &["main.c/fast"]),
        (format!("{MAKE} {TRAIN} --work-dir ."), &["did not make", "--work-dir"]),
        (format!("{MAKE} --use missing"), &["missing: No such file", "check the path"]),
    ] {
        project.optimize(&flags).fails(phrases);
        assert_eq!(state(), before, "{flags}");
    }
    let ran = project.optimize(&built_by("make CC=gcc CXX=g++"));
    ran.fails(&["compiled nothing with $CC", "make CC="]);
    project
        .shell(&format!("CC=true \"$0\" optimize {MAKE} {TRAIN}"))
        .fails(&["it names no LLVM version", "set CC"]);
}

#[test]
#[ignore = "needs clang and make"]
fn a_benchmark_that_cannot_compare_the_programs_says_so() {
    let project = Project::new("c");
    project.summary(&format!("{MAKE} {TRAIN} -o copy"));
    // The sources may have changed since the PGO program was built.
    let ran = project.optimize(&format!("{MAKE} --phase bench --bench {{bin}}"));
    ran.fails(&["holds no plain program", "--phase use,bench"]);
    let ran = project.optimize(&format!("{MAKE} --phase use,bench --bench ./copy"));
    let phrases = ["error: the benchmark did not run", "warning: the benchmark has no {bin}"];
    assert!(phrases.iter().any(|phrase| ran.stderr.contains(phrase)), "{}", ran.stderr);
}

#[test]
#[ignore = "needs clang and make"]
fn code_that_no_profile_can_reach_is_warned_of() {
    let project = Project::new("c");
    project
        .shell("mkdir ../lib; gcc -O2 -c mix.c -o ../lib/m.o; ar rc ../lib/libm2.a ../lib/m.o")
        .ok();
    let build = "gcc -O2 -c collatz.c; $CC -O2 main.c area.cpp collatz.o ../lib/libm2.a -lstdc++";
    let ran = project.optimize(&format!("--build '{build}' --bin a.out {TRAIN}"));
    let ran = ran.warns(&["no profile reaches collatz.o", "libm2.a without making that again"]);
    assert_eq!(ran.stderr.matches("warning:").count(), 2, "{}", ran.stderr);
    let script = format!("CXX=clang++-22 \"$0\" optimize {MAKE} {TRAIN}");
    let ran = Project::new("c").shell(&script).ok();
    assert!(!ran.stderr.contains("warning:"), "{}", ran.stderr);
}

#[test]
#[ignore = "needs clang"]
fn a_failed_run_leaves_no_instrumented_archive_and_no_changed_time() {
    let project = Project::new("c");
    project.shell("touch -d 2020-01-01 vendor.o").ok();
    let build = "$CC -O2 -c mix.c; ar rc libunused.a mix.o; exit 1";
    project.optimize(&format!("--build '{build}' --bin app {TRAIN}")).fails(&["build failed"]);
    assert!(!project.path("libunused.a").exists());
    assert_eq!(
        project.optimize(&format!("--build 'kill -9 $PPID' --bin app {TRAIN}")).code,
        Some(137)
    );
    project.optimize(&format!("{MAKE} --phase merge")).fails(&["holds no profiles"]);
    assert_eq!(project.output_of("date -r vendor.o +%F"), "2020-01-01\n");
}

#[test]
#[ignore = "needs clang and make"]
fn a_build_without_optimisation_is_warned_of() {
    let flags = format!("--build 'make CFLAGS=-fPIC' --bin app {TRAIN} --phase instrument");
    Project::new("c").optimize(&flags).warns(&["nothing was compiled with optimisation"]);
}

#[test]
#[ignore = "needs clang"]
fn one_run_has_the_work_folder_at_a_time() {
    let project = Project::new("c");
    project.optimize(&format!("{MAKE} --phase merge")).fails(&["holds no profiles"]);
    let script = format!("flock .pgokit/*.lock \"$0\" optimize {MAKE} {TRAIN}");
    project.shell(&script).fails(&["another `pgokit optimize` is using it"]);
}
