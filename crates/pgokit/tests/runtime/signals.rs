//! SIGBUS, which a process gets when the file that it counts in is emptied.

use crate::project::Project;

const CC: &str = "\"$0\" cc --sampling off -- clang-22 -O2";

#[test]
#[ignore = "needs clang"]
fn a_program_keeps_its_handler_and_survives_an_emptied_file() {
    let project = Project::new();
    project.run("clang-22 -shared -fPIC -DSETTER handler.c -o plain.so");
    for flags in ["./plain.so", "-DSETTER -static", "-DSETTER -std=c99 -fsanitize=address"] {
        project.run(&format!("{CC} -DPROGRAM handler.c {flags} -o handler"));
        for way in ["sigaction", "signal", "sigprocmask", "pthread_sigmask"] {
            project.run(&format!("LLVM_PROFILE_FILE=raw ./handler {way}"));
            assert_eq!(project.merge_by_llvm("raw").of("step"), 20, "{flags} {way}");
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn a_program_sees_the_signal_as_a_plain_one_does() {
    const CASES: [&str; 15] = [
        "fault",
        "handle raise send empty step",
        "once raise raise",
        "recover recover empty step",
        "other thread",
        "block-all thread empty step unblock-all",
        "block-all send wait empty step",
        "block-all raise unblock-all",
        "handle block-all fault",
        "handle block-all send thread block-all unblock-all",
        "handle block-all unblock raise block-all raise empty step",
        "block send wait empty step thread exec ./plain see",
        "ignore send empty step exec ./plain see",
        "exec ./plain block-all exec $1 empty step send wait",
        "exec ./plain block ignore exec $1 empty step send",
    ];
    let project = Project::new();
    for flags in ["", "-static", "-fsanitize=memory"] {
        project.run(&format!(
            "clang-22 {flags} signals.c -o plain; {CC} {flags} signals.c -o counted"
        ));
        for case in CASES {
            let [plain, counted] = ["./plain", "./counted"].map(|program| {
                let script = format!("LLVM_PROFILE_FILE=raw $1 {case} 2> /dev/null || echo $?");
                project.run(&format!("rm -f raw*; set -- {program}; {script}"))
            });
            assert_eq!(counted, plain, "{flags} {case}");
        }
    }
}

#[test]
#[ignore = "needs clang and mold"]
fn only_a_program_that_singles_out_the_signal_counts_in_the_companion() {
    let project = Project::new();
    project.run(&format!("{CC} -fuse-ld=mold signals.c -o counted"));
    for (way, files) in [("block-all other", 1), ("block", 2), ("ignore", 2)] {
        let counted = "LLVM_PROFILE_FILE=out/%m ./counted";
        project.run(&format!("rm -rf out; {counted} step; {counted} step {way} step kill || true"));
        assert_eq!(project.run("ls out").lines().count(), files, "{way}");
        assert_eq!(project.merge("out").of("step"), 3, "{way}");
        project.run(&format!("{counted} step {way} step"));
        assert_eq!(project.merge_by_llvm("out").of("step"), 5, "{way}");
    }
}

#[test]
#[ignore = "needs clang"]
fn other_definitions_of_the_functions_are_still_called() {
    let project = Project::new();
    let main = "int sigprocmask(); int main(void) { return sigprocmask(0, 0L, 0L) != 7; }";
    project.0.write("main.c", main);
    project.0.write("own.c", "int sigprocmask(int how, void *mask, void *old) { return 7; }");
    project.run("clang-22 -fPIC -c own.c; ar rc libown.a own.o; clang-22 -shared own.o -o own.so");
    for own in ["own.o", "-L. -lown", "./own.so"] {
        project.run(&format!("{CC} -w main.c {own} -o program; ./program"));
    }
}

#[test]
#[ignore = "needs clang"]
fn a_variable_may_be_named_signal() {
    let project = Project::new();
    project.0.write("a.c", "int signal = 7;");
    project.0.write("b.c", "extern int signal; int main(void) { return ++signal != 8; }");
    project.run(&format!("{CC} a.c b.c -o program; ./program"));
}

#[test]
#[ignore = "needs clang"]
fn a_library_in_a_plain_program_has_no_handler_and_needs_none() {
    let project = Project::new();
    let host = r#"#include <dlfcn.h>
                  #include <signal.h>
                  #include <unistd.h>
                  int main(int count, char **words) {
                    void *library = dlopen("./l.so", RTLD_NOW);
                    void (*step)(void) = dlsym(library, "library_step");
                    if (signal(SIGBUS, SIG_DFL) != SIG_DFL) return 1;
                    step();
                    truncate("out/raw", 0);
                    step();
                    return count > 1 ? raise(SIGKILL) : dlclose(library);
                  }"#;
    project.0.write("host.c", host);
    project.run(&format!("{CC} -shared -fPIC library.c -o l.so; clang-22 host.c -o host"));
    project.run("LLVM_PROFILE_FILE=out/raw ./host");
    assert_eq!(project.run("ls -A out"), "raw\n");
    assert_eq!(project.merge_by_llvm("out").of("library_step"), 2);
    project.run("LLVM_PROFILE_FILE=out/raw ./host kill || true");
    assert_eq!(project.merge("out").of("library_step"), 2);
    project.run("\"$0\" report out/raw -o report.html");
    project.run("\"$0\" collect --watch out -o sum --once");
    assert_eq!((project.read("sum").of("library_step"), project.run("ls out")), (2, String::new()));
}
