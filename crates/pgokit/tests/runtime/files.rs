//! The files of programs that `pgokit cc` has built.

use crate::project::Project;

const DEFAULT: &str = "default_*.profraw";

#[test]
#[ignore = "needs clang"]
fn a_normal_exit_leaves_one_ordinary_file_with_every_run() {
    let project = Project::with_steps();
    project.run("./steps 1 fork 20 end 300; ./steps 4000 kill || true");
    project.merge(DEFAULT).assert_steps(4321);
    project.shell(&format!("llvm-profdata-22 merge -o /dev/null {DEFAULT}")).fails(&[]);
    project.run("./steps 50000");
    project.merge_by_llvm(DEFAULT).assert_steps(54_321);
    let size = project.run(&format!("cat {DEFAULT} | wc -c"));
    project.run("./steps 600000");
    project.merge_by_llvm(DEFAULT).assert_steps(654_321);
    assert_eq!(project.run(&format!("cat {DEFAULT} | wc -c")), size);
    assert_eq!(project.run("ls -A | grep -c 'profraw$\\|tmp'"), "1\n");
}

#[test]
#[ignore = "needs clang"]
fn dropped_privileges_lose_nothing() {
    let project = Project::with_steps();
    project.run("chmod 700 .; ./steps 1 nobody 20 fork 300 kill end");
    project.merge_by_llvm(DEFAULT).assert_steps(321);
    project.run("./steps nobody close 4000");
    project.merge(DEFAULT).assert_steps(4321);
}

#[test]
#[ignore = "needs clang"]
fn more_processes_than_slots_all_count() {
    let project = Project::with_steps();
    project.run("./steps crowd 1000");
    project.merge_by_llvm(DEFAULT).assert_steps(1000);
}

#[test]
#[ignore = "needs clang"]
fn a_fixed_name_holds_the_last_run_with_its_children_and_libraries() {
    let project = Project::with_steps();
    project.run(
        "\"$0\" cc --sampling off -- clang-22 -O2 -shared -fPIC library.c -o ours.so
         clang-22 -O2 -fprofile-generate -shared -fPIC library.c -o stock.so
         export LLVM_PROFILE_FILE=new/one.profraw
         ./steps 9000; ./steps 1 library ./ours.so shell './steps 20' library ./stock.so 300",
    );
    let counts = project.merge_by_llvm("new/one.profraw");
    assert_eq!((counts.of("step"), counts.of("library_step")), (323, 14));
}

#[test]
#[ignore = "needs clang"]
fn a_file_that_is_deleted_or_cannot_be_mapped_is_written_at_exit() {
    let project = Project::with_steps();
    project.run("./steps 1 shell 'rm default_*' 20");
    project.merge_by_llvm(DEFAULT).assert_steps(21);
    project.run("LLVM_PROFILE_FILE=/dev/stdout ./steps 1 fork 20 exit end 300 | cat > piped");
    project.merge_by_llvm("piped").assert_steps(321);
    project.run("ulimit -f 16; LLVM_PROFILE_FILE=small ./steps 5");
    project.merge_by_llvm("small").assert_steps(5);
    project.shell("LLVM_PROFILE_FILE=/dev/null ./steps 1").quiet();
    project.shell("LLVM_PROFILE_FILE=steps.c/x ./steps 1").warns(&["cannot write", "steps.c/x"]);
}

#[test]
#[ignore = "needs clang and unshare"]
fn a_full_disk_neither_ends_the_program_nor_loses_its_counts() {
    let project = Project::with_steps();
    let script =
        "mkdir disk; mount -t tmpfs -o size=256k none disk; export LLVM_PROFILE_FILE=disk/%m
                  ./steps 1 shell 'cat /dev/zero > disk/full 2>&1' fork 20 end 300
                  rm disk/full; cp disk/* saved";
    project.0.write("run.sh", script);
    project.run("unshare --map-root-user --mount sh -e run.sh");
    project.merge("saved").assert_steps(321);
}

#[test]
#[ignore = "needs clang"]
fn a_running_program_gives_the_profile_of_a_window() {
    let project = Project::with_steps();
    let read = |flags: &str| format!("shell \"'$0' merge {DEFAULT} {flags}\"");
    let (first, second) = (read("-o before"), read("--subtract before -o window"));
    project.run(&format!("./steps 1 {first} 20 fork 300 end {second} 4000"));
    project.read("before").assert_steps(1);
    project.read("window").assert_steps(320);
    let backwards = "\"$0\" merge before --subtract window -o wrong";
    project.shell(backwards).fails(&["window: it is not an earlier reading"]);
}

#[test]
#[ignore = "needs clang"]
fn a_library_that_comes_late_counts_beside_the_program() {
    let project = Project::with_steps();
    project.run(
        "\"$0\" cc --sampling off -- clang-22 -O2 -shared -fPIC library.c -o l.so; chmod 755 .",
    );
    for steps in ["nobody library ./l.so", "cd sub library ../l.so"] {
        project.shell(&format!("rm -f default_*; mkdir -p sub; ./steps {steps}")).quiet();
        assert_eq!(project.merge_by_llvm(DEFAULT).of("library_step"), 7, "{steps}");
    }
}

/// A file with a second name cannot be replaced by renaming, like one that another user owns.
#[test]
#[ignore = "needs clang and strace"]
fn a_kill_while_the_file_is_rewritten_in_place_changes_no_count() {
    let project = Project::with_steps();
    project.run(&format!("./steps 1; ln {DEFAULT} link"));
    let mut runs = 1;
    // Three writes and one ftruncate come before the program counts.
    for (call, numbers) in [("write", 4..=9), ("ftruncate", 2..=2)] {
        for number in numbers {
            let strace = format!("strace -o /dev/null -e inject={call}:signal=KILL:when={number}");
            assert_eq!(project.shell(&format!("{strace} ./steps 1; true")).code, Some(137));
            project.merge(DEFAULT).assert_steps(runs + 1);
            project.run("./steps 1");
            runs += 2;
            project.merge_by_llvm(DEFAULT).assert_steps(runs);
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn a_program_may_define_the_c_librarys_functions() {
    let project = Project::new();
    let shim = "int (*real)(int); int close(int file) { return real(file); }";
    project.0.write("shim.c", shim);
    project.run(&format!("{} shim.c; ./steps 5", crate::project::STEPS));
    project.merge_by_llvm(DEFAULT).assert_steps(5);
}

#[test]
#[ignore = "needs clang"]
fn opening_a_library_again_and_again_leaks_no_mapping() {
    let project = Project::with_steps();
    let thread = "#include <pthread.h>
                  #include <unistd.h>
                  void *rest(void *unused) { pause(); return unused; }
                  __attribute__((constructor)) void start(void) {
                    pthread_t thread; pthread_create(&thread, 0, rest, 0);
                  }";
    project.0.write("thread.c", thread);
    project.run(&format!("{} thread.c", crate::project::STEPS));
    project.run("\"$0\" cc --sampling off -- clang-22 -O2 -shared -fPIC library.c -o l.so");
    let (size, cycle) = ("shell 'grep VmSize /proc/$PPID/status'", "library ./l.so ");
    let sizes = project.run(&format!("./steps {cycle} {size} {} {size}", cycle.repeat(50)));
    let kib = Vec::from_iter(sizes.split_whitespace().filter_map(|it| it.parse::<u64>().ok()));
    // The shell may still see the stack that `system` started it on. A page each time would be 200.
    assert!(kib[1] < kib[0] + 100, "{sizes}");
}

#[test]
#[ignore = "needs clang"]
fn a_file_that_is_emptied_gets_what_is_counted_afterwards() {
    let project = Project::with_steps();
    project.run("\"$0\" cc --sampling off -- clang-22 -O2 -shared -fPIC library.c -o l.so");
    for (before, after, expected) in [
        ("1", "20", 20),
        ("1", "20 fork 300 end write 4000", 4320),
        ("1 library ./l.so", "20 library ./l.so", 21),
    ] {
        project.run(&format!("LLVM_PROFILE_FILE=raw ./steps {before} shell ': > raw' {after}"));
        assert_eq!(project.merge_by_llvm("raw").of("step"), expected, "{after}");
    }
    let ran = project.shell("./steps shell 'kill -BUS $PPID'; true");
    assert_eq!(ran.code, Some(128 + 7));
}

#[test]
#[ignore = "needs clang and GCC"]
fn a_fork_in_a_librarys_constructor_repeats_no_count() {
    let project = Project::new();
    let library = "#include <sys/wait.h>
                   #include <unistd.h>
                   void step(void), repeat(void (*)(void), long);
                   __attribute__((constructor)) void early(void) {
                     repeat(step, 300);
                     if (fork() == 0) repeat(step, 20); else wait(0);
                   }";
    project.0.write("early.c", library);
    let link = "-Wl,--no-as-needed ./early.so";
    project.run(&format!(
        "clang-22 -shared -fPIC early.c -o early.so; {} {link}; ./steps 1",
        crate::project::STEPS
    ));
    project.merge_by_llvm(DEFAULT).assert_steps(322);

    let plain = "void step(void) {}
                 void repeat(void (*target)(void), long times) { while (times--) target(); }
                 int main(void) {}";
    project.0.write("plain.c", plain);
    let shown = project.run(&format!(
        "CC=gcc \"$0\" optimize --build '$CC -O0 plain.c {link}' --bin a.out --train '{{bin}}' \\
           --phase instrument,train >&2
         \"$0\" show --format json .pgokit/raw"
    ));
    let shown: serde_json::Value = serde_json::from_str(&shown).unwrap();
    assert_eq!(shown["summary"]["max_count"], 320);
}
