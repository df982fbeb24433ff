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
