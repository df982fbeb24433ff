//! Programs that call LLVM's functions for writing and resetting their profile.

use crate::project::{Project, STEPS};

#[test]
#[ignore = "needs clang"]
fn each_count_is_written_once_and_no_reset_reaches_another_run() {
    let project = Project::with_steps();
    for (steps, expected) in [
        ("1 reset 20", 20),
        ("1 write 20", 21),
        ("1 write 20 write kill", 21),
        ("1 write reset 20 write reset 300", 321),
        ("1 reset 20 dump 300", 20),
        ("1 dump reset 20", 21),
        ("1 fork reset 20 write end 300", 321),
        ("1 write fork 20 end 300", 321),
    ] {
        project.run(&format!("rm -f default_*; ./steps 9000; ./steps {steps} || true"));
        project.merge_by_llvm("default_*").assert_steps(9000 + expected);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_kill_after_a_write_loses_nothing_and_llvm_reads_what_was_written() {
    let project = Project::with_steps();
    for (steps, written, all) in [
        ("1 write 20", 1, 21),
        ("1 write 20 write 300", 21, 321),
        ("1 write 20 reset 300", 1, 301),
        ("1 dump 20 reset 300", 1, 301),
        ("1 write fork 20 kill end 300", 1, 321),
        ("1 write 20 fork 300 end write 4000", 321, 4321),
    ] {
        project.run(&format!("rm -f default_*; ./steps 90000; ./steps {steps} kill || true"));
        project.merge("default_*").assert_steps(90_000 + all);
        project.merge_by_llvm("default_*").assert_steps(90_000 + written);
        project.run("./steps 500000");
        project.merge_by_llvm("default_*").assert_steps(590_000 + all);
    }
    project.run("rm default_*; chmod 700 .; ./steps 1 nobody write 20 write 300 kill || true");
    project.merge("default_*").assert_steps(321);
}

#[test]
#[ignore = "needs clang 16 and 19"]
fn older_releases_of_llvm_read_what_was_written() {
    let project = Project::new();
    for release in [16, 19] {
        project.run(&format!(
            "{}; export LLVM_PROFILE_FILE=raw; ./steps 1 write 20 kill || true
             llvm-profdata-{release} merge raw -o written",
            STEPS.replace("22", &release.to_string())
        ));
        project.read("written").assert_steps(1);
        project.merge("raw").assert_steps(21);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_run_that_ends_adds_to_a_written_file() {
    let project = Project::with_steps();
    project.run("./steps 1 write shell './steps 20' 300 kill || true");
    project.merge("default_*").assert_steps(321);
    project.merge_by_llvm("default_*").assert_steps(21);
}

#[test]
#[ignore = "needs clang"]
fn a_program_may_take_away_each_file_that_it_has_written() {
    let project = Project::with_steps();
    for take in ["mv raw first", "cp raw first; rm raw", "cp raw first; : > raw"] {
        project.run(&format!("LLVM_PROFILE_FILE=raw ./steps 1 write shell '{take}' 20 write 300"));
        project.merge("first").assert_steps(1);
        project.merge_by_llvm("raw").assert_steps(320);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_program_that_ships_each_file_may_go_on_counting_before_the_copy() {
    let project = Project::with_steps();
    for write in ["write", "dump reset"] {
        let ship = |name| format!("shell 'cp raw {name}; rm raw'");
        let (first, second, third) = (ship("first"), ship("second"), ship("third"));
        project.run(&format!(
            "LLVM_PROFILE_FILE=raw ./steps 1 {write} {first} 20 {write} 300 {second} \
               4000 {write} 50000 {third} {write} {write} 600000 kill || true"
        ));
        for (file, expected) in [("first", 1), ("second", 20), ("third", 4300), ("raw", 650_000)] {
            project.merge(file).assert_steps(expected);
        }
        project.merge_by_llvm("first second third").assert_steps(4321);
    }
}

#[test]
#[ignore = "needs clang"]
fn writing_while_another_thread_counts_repeats_no_count() {
    let project = Project::new();
    let source = r#"#include <pthread.h>
                    #include <stdio.h>
                    int __llvm_profile_write_file(void);
                    volatile long done, calls;
                    void step(void) { calls++; }
                    void *work(void *unused) { while (!done) step(); return unused; }
                    int main(void) {
                      pthread_t thread; pthread_create(&thread, 0, work, 0);
                      for (int left = 300; left > 0; left--) __llvm_profile_write_file();
                      done = 1; pthread_join(thread, 0); printf("%ld", calls);
                    }"#;
    project.0.write("steps.c", source);
    // Without optimisation, an update is a load and a store.
    let calls = project.run(&format!("{}; ./steps", STEPS.replace("-O2", "-O0")));
    let counted = project.merge_by_llvm("default_*").of("step");
    assert!(counted <= calls.parse().unwrap(), "{counted} for {calls}");
}

#[test]
#[ignore = "needs clang"]
fn a_new_name_takes_the_counts_with_it() {
    let project = Project::with_steps();
    project.run("./steps 1 name out/new.profraw 20 fork 300 end; ! ls default_*");
    project.merge_by_llvm("out/new.profraw").assert_steps(321);
    project.run("./steps 9000; ./steps 1 name first 20 write name second 300");
    for (file, expected) in [("default_*", 9000), ("first", 21), ("second", 321)] {
        project.merge_by_llvm(file).assert_steps(expected);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_continuous_program_goes_on_counting_after_it_writes() {
    let project = Project::new();
    project.run(&STEPS.replace(" -- ", " --continuous -- "));
    project.run("./steps 1 write reset 20 dump 300 kill || true");
    project.merge("default_*").assert_steps(321);
}

#[test]
#[ignore = "needs clang"]
fn a_program_that_starts_the_runtime_itself_gets_llvms() {
    let project = Project::new();
    project.0.write(
        "own.c",
        "int __llvm_profile_runtime;
         void __llvm_profile_initialize_file(void);
         __attribute__((constructor)) void start(void) { __llvm_profile_initialize_file(); }",
    );
    project.run(&format!("{STEPS} own.c; ./steps 1 write 20"));
    project.merge_by_llvm("default_*").assert_steps(1);
}

#[test]
#[ignore = "needs clang"]
fn a_signal_handler_may_write_while_a_call_is_being_counted() {
    let project = Project::new();
    let handler = "#include <signal.h>
                   #include <unistd.h>
                   int __llvm_profile_write_file(void);
                   volatile int done;
                   void on(int number) { done = !__llvm_profile_write_file(); }
                   void step(void) {}
                   void (*volatile target)(void) = step;
                   int main(void) { signal(SIGALRM, on); ualarm(2000, 0); while (!done) target(); }";
    project.0.write("steps.c", handler);
    project.run(&format!("{STEPS}; for run in $(seq 60); do ./steps; done"));
    assert!(project.merge_by_llvm("default_*").of("step") > 60);
}
