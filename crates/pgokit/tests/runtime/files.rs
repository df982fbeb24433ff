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
