//! Training with GCC.

use serde_json::Value;

use crate::project::Project;

#[test]
#[ignore = "needs GCC"]
fn objects_of_one_name_from_separate_commands_each_get_their_counts() {
    let project = Project::new();
    let source = "static __attribute__((noinline)) int odd(int n) { return n % 2 ? n * 3 : 1; }
                  int NAME(int n) { return odd(n) + odd(n + 1); }";
    let main = "int a(int), b(int), c(int); volatile int sink;
                int main(int n, char **v) { for (; n < 99; n++) sink = a(n) + b(n) + b(-n) + c(n); }";
    project.run("mkdir a b");
    project.0.write("a/x.c", source).write("b/x.c", source).write("main.c", main).write(
        "build.sh",
        "$CC -O2 -DNAME=a -c a/x.c; $CC -O2 -DNAME=a -c a/x.c; mv x.o a.o
         $CC -O2 -DNAME=b -c b/x.c -save-temps; mv x.o b.o
         $CC -O2 -DNAME=c -c b/x.c -save-temps
         $CC -O2 main.c a.o b.o x.o -o app; rm a.o b.o",
    );
    let flags = "--build 'sh -e build.sh' --bin app --train '{bin}' --min-match 100";
    project.run(&format!("CC=gcc \"$0\" optimize {flags}"));
    let raw = project.run("LC_ALL=C ls .pgokit/raw | grep ^x");
    assert_eq!(raw, "x.2.gcda\nx.3.gcda\nx.gcda\n");
    for (name, most) in [("x", 196), ("x.2", 392), ("x.3", 196)] {
        let shown = project.run(&format!("\"$0\" show --format json .pgokit/raw/{name}.gcda"));
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap()["summary"]["max_count"], most);
    }
}

/// There are more runs than slots, and each spends its time in one of two functions.
#[test]
#[ignore = "needs GCC"]
fn sum_max_has_the_largest_count_of_every_run() {
    let project = Project::new();
    let source = "#include <sys/wait.h>
                  #include <unistd.h>
                  void even(void) {}
                  void odd(void) {}
                  int main(void) {
                    for (int run = 0; run < 1100; run++, wait(0))
                      if (fork() == 0) {
                        if (run % 2) for (int n = 0; n < 5000; n++) odd();
                        else for (int n = 0; n < 5000; n++) even();
                        _exit(0);
                      }
                  }";
    project.0.write("runs.c", source);
    project.run(
        "CC=gcc \"$0\" optimize --build '$CC -O0 runs.c' --bin a.out --train '{bin}' \
           --phase instrument,train",
    );
    let dump = project.run("gcov-dump .pgokit/raw/*.gcda");
    assert!(dump.contains(&format!("runs=1101, sum_max={}", 1100 * 5000 + 1100)), "{dump}");
}
