//! An earlier profile spares cold functions their second copy.

use testkit::harness::Expect;

use crate::project::{Project, RELEASES};

/// An argument makes `sometimes` hot. `main` runs once, but a hot loop is inlined into it.
const PROGRAM: &str = "
    #define APART __attribute__((noinline))
    volatile long cells[4], rounds = 2000000;
    APART void hot(long i) { if (i & 1) cells[0]++; }
    APART void sometimes(long n) { for (long i = 0; i < n; i++) if (cells[3] == 0) cells[1]++; }
    APART void never(long n) { while (cells[2] < n) cells[2]++; }
    static void work(void) { for (long i = 0; i < rounds; i++) hot(i), cells[2] = 0; }
    int main(int count, char **words) { work(); sometimes(count > 1 ? rounds : 9); }";

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn cold_functions_count_exactly_and_hot_ones_are_still_sampled() {
    let project = Project::new();
    project.write("program.c", PROGRAM);
    for release in RELEASES {
        let clang = format!("clang-{release} -O2 program.c");
        project.run(&format!("pgokit cc --sampling off -- {clang} -o exact"));
        let exact = project.train("./exact more").1;
        project.run(&format!("pgokit cc -- {clang} -o first"));
        project.train("./first");
        let cc = "pgokit cc --earlier-profile merged.profdata --";
        let ir = project.run(&format!("{cc} {clang} -o second; {cc} {clang} -S -emit-llvm -o -"));
        let is_sampled = |name: &str| {
            let mut functions = ir.split("\ndefine ").skip(1);
            let own = functions.find(|it| it.split('(').next().unwrap().ends_with(name)).unwrap();
            own.split("\n}").next().unwrap().contains("@pgokit.")
        };
        let sampled = ["@main", "@hot", "@sometimes", "@never"].map(is_sampled);
        assert_eq!(sampled, [true, true, false, false], "{clang}");

        // The workload has changed since.
        let counts = project.train("./second more").1;
        for name in ["sometimes", "never"] {
            assert_eq!(counts.function(name).counters, exact.function(name).counters, "{clang}");
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn code_that_never_ran_still_gets_the_inlining_that_it_needs() {
    let project = Project::new();
    project.write(
        "needy.c",
        r#"volatile int sink;
           void refuse(void) __attribute__((error("not a constant")));
           #define WORK(x) sink += x, sink ^= x, sink += x * 3, sink -= x, sink += x * 5, sink ^= x * 7
           static void constant(int x) { WORK(x), WORK(x); if (!__builtin_constant_p(x)) refuse(); }
           static void immediate(int x) { WORK(x), WORK(x); __asm__ volatile("// %0" :: "i"(x)); }
           void one(void) { constant(1), constant(2); }
           void other(void) { immediate(1), immediate(2); }
           int main(void) { while (sink < 100000) sink++; }"#,
    );
    project.run("pgokit cc -- clang-22 -O2 needy.c -o program");
    project.train("./program");
    project.run("pgokit cc --earlier-profile merged.profdata -- clang-22 -O2 needy.c -o program");
}

#[test]
fn a_file_that_is_no_profile_is_refused() {
    let project = Project::new();
    let refusal = |flags: &str| {
        let script = format!("pgokit cc {flags} --earlier-profile absent -- clang hello.c");
        project.shell(&script).exits_with(1).stderr
    };
    assert!(refusal("").contains("absent"));
    assert!(refusal("--sampling off").contains("only to adaptive sampling"));
}
