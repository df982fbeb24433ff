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
