//! Servers that write their profile, and whose file is then taken away.

use crate::project::{Project, STEPS};

const LIBRARY: &str = "\"$0\" cc --sampling off -- clang-22 -O2 -shared -fPIC library.c -o l.so";

fn ship(to: &str) -> String {
    format!("shell 'cat out/*.profraw > {to}; rm out/*.profraw'")
}

#[test]
#[ignore = "needs clang"]
fn each_upload_has_what_was_written_and_the_next_run_has_the_rest() {
    let project = Project::with_steps();
    let (first, second) = (ship("first"), ship("second"));
    for (name, write) in [("%m", "write"), ("fixed", "write"), ("fixed", "dump reset")] {
        let steps = format!("LLVM_PROFILE_FILE=out/{name}.profraw ./steps");
        project.run(&format!(
            "rm -rf out; {steps} 1 {write} 20 {first} 300 {write} 4000 {second} 50000 kill || true"
        ));
        project.merge("first").assert_steps(1);
        project.merge("second").assert_steps(320);
        project.merge("out").assert_steps(54_000);
        project.run(&format!("{steps} 600000"));
        assert_eq!(project.run("ls -A out | wc -l"), "1\n");
        project.merge_by_llvm("out").assert_steps(654_000);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_written_file_is_an_ordinary_one_and_stands_for_its_companion() {
    let project = Project::with_steps();
    project.run(
        "export LLVM_PROFILE_FILE=out/raw; ./steps 1 write 20 kill || true; ln -s out/raw link
         LLVM_PROFILE_FILE=whole ./steps 1",
    );
    assert_eq!(project.run("wc -c < out/raw"), project.run("wc -c < whole"));
    assert!(
        project.run("llvm-profdata-22 show --topn 9 out/raw").contains("  step, max count = 1")
    );
    project.merge_by_llvm("out").assert_steps(1);
    project.read("out/raw").assert_steps(21);
    for inputs in ["out", "out/raw", "out/*", "link", "out/raw.pgokit-live ./out/raw"] {
        project.merge(inputs).assert_steps(21);
    }
    assert!(project.run("\"$0\" show --function step --counts out/raw").contains("[21]"));
    let types = |inputs: &str| project.run(&format!("\"$0\" types show --format json {inputs}"));
    assert_eq!(types("out/*"), types("merged.profdata"));
    project.run("mv out/raw shipped");
    project.merge("out/raw").assert_steps(20);
    // Without %m, a run replaces both.
    project.run("mv shipped out/raw; LLVM_PROFILE_FILE=out/raw ./steps 300");
    project.merge("out").assert_steps(300);
}

#[test]
#[ignore = "needs clang"]
fn other_processes_and_libraries_leave_a_written_file_alone() {
    let project = Project::with_steps();
    // Earlier runs stay in the file, and a reset still takes back all of the parent's counts.
    project.run("./steps 1; ./steps 20 fork 300 write end reset 4000 kill || true");
    assert_eq!(project.merge_by_llvm("default_*").of("step"), 301);
    project.merge("default_*.profraw").assert_steps(4301);

    project.run(&format!("{LIBRARY}; {STEPS} -Wl,--no-as-needed ./l.so"));
    // The child writes while its parent and the library are counting in the same file.
    let first = ship("first");
    project.run(&format!(
        "export LLVM_PROFILE_FILE=out/raw.profraw
         ./steps 20 shell './steps 300' library ./l.so fork 4000 write 50000 {first} end kill || true"
    ));
    assert_eq!(project.merge_by_llvm("first").of("step"), 4000);
    let rest = project.merge("out");
    assert_eq!((rest.of("step"), rest.of("library_step")), (50_321, 7));
}

#[test]
#[ignore = "needs clang"]
fn a_watch_gets_each_write_of_a_running_server_once() {
    let project = Project::with_steps();
    let watch = "\"$0\" collect --watch out -o sum --once";
    let look =
        |copy: &str| format!("shell \"'$0' collect --watch out -o sum --once; cp sum {copy}\"");
    let (first, second) = (look("first"), look("second"));
    project.run(&format!(
        "export LLVM_PROFILE_FILE=out/%m.profraw
         ./steps 1 write 20 {first} write 300 {second} write 4000 kill || true; {watch}"
    ));
    for (file, expected) in [("first", 1), ("second", 21), ("sum", 4321)] {
        project.read(file).assert_steps(expected);
    }
    assert_eq!(project.run("ls out"), "");
}

#[test]
#[ignore = "needs clang and strace"]
fn a_kill_during_a_write_changes_no_count() {
    let project = Project::with_steps();
    for (call, numbers) in [("rename", 1..=3), ("write", 4..=14), ("munmap", 4..=9)] {
        for number in numbers {
            let strace = format!("strace -o /dev/null -e inject={call}:signal=KILL:when={number}");
            project.run(&format!(
                "rm -f default_*; ./steps 1; {strace} ./steps 20 write 300 write || true"
            ));
            let counted = project.merge("default_*.profraw").of("step");
            assert!([1, 21, 321].contains(&counted), "{call} {number}: {counted}");
            project.run("./steps 4000");
            project.merge_by_llvm("default_*").assert_steps(counted + 4000);
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn a_deleted_file_comes_back_at_the_next_fork_or_write() {
    let project = Project::with_steps();
    let (all, companion) = ("shell 'rm default_*'", "shell 'rm *.pgokit-live'");
    for steps in [
        format!("1 {all} 20 fork 300 end 4000"),
        format!("1 {all} 20 write 300 {companion} 4000 write"),
        format!("9 {all} reset 4321"),
    ] {
        project.run(&format!("rm -f default_*; ./steps {steps} kill || true"));
        project.merge("default_*.profraw").assert_steps(4321);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_thread_that_never_stops_writing_changes_no_reading() {
    let project = Project::with_steps();
    let writer = "#include <pthread.h>
                  int __llvm_profile_write_file(void);
                  void *work(void *unused) { for (;;) __llvm_profile_write_file(); }
                  __attribute__((constructor)) void start(void) {
                    pthread_t thread; pthread_create(&thread, 0, work, 0);
                  }";
    project.0.write("writer.c", writer);
    let read = |to: usize| format!("20 shell \"'$0' merge out/raw -o {to}\" ");
    project.run(&format!(
        "{STEPS} writer.c; LLVM_PROFILE_FILE=out/raw ./steps write shell 'sleep 0.1' {} 4000",
        String::from_iter((1..=5).map(read))
    ));
    (1..=5).for_each(|number| project.read(&number.to_string()).assert_steps(20 * number));
    assert_eq!(project.run("ls out"), "raw\n");
    project.merge_by_llvm("out").assert_steps(4100);
}
