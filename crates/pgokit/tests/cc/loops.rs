//! The kinds of loop that adaptive sampling treats in ways of their own.

use crate::project::{Project, RELEASES};

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn each_kind_of_loop_is_estimated_well() {
    let project = Project::new();
    for release in RELEASES {
        let clang = format!("clang-{release} -O2 loops.c -o program");
        project.run(&format!("{clang} -fprofile-generate"));
        let (expected, full) = project.train("./program");
        project.run(&format!("pgokit cc -- {clang}"));
        let (output, sampled) = project.train("./program");
        assert_eq!(output, expected);

        // Only jumps are checked, so half a million opcodes with a hundred jumps are all counted.
        assert_eq!(sampled.function("few_jumps"), full.function("few_jumps"));
        for name in ["bounded", "scan", "periodic", "aftermath", "many_jumps", "lexer"] {
            let (full, sampled) = (&full.function(name).counters, &sampled.function(name).counters);
            let case = format!("{name}, clang {release}: {sampled:?} for {full:?}");
            assert_ne!(sampled, full, "{case}");
            for (&exact, &estimate) in full.iter().zip(sampled) {
                // What ran a few times is counted exactly, and the rest to within a tenth.
                assert!(exact.abs_diff(estimate) <= exact / 10, "{case}");
            }
        }
    }
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn a_bounded_loop_is_still_vectorised() {
    let project = Project::new();
    for release in RELEASES {
        let clang = format!("clang-{release} -O2 -S -emit-llvm loops.c -o -");
        let ir =
            project.run(&format!("pgokit cc -- {clang} | sed -n '/^define.*@bounded/,/^}}/p'"));
        assert!(ir.contains("@llvm.vector.reduce.add"), "{ir}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_loop_that_never_ends_keeps_its_counts() {
    let project = Project::new();
    for (options, bound, signal) in
        [("--continuous", "limit", "SIGKILL"), ("", "limit", "SIGINT"), ("", "1L << 60", "SIGINT")]
    {
        project.write(
            "endless.c",
            &format!(
                "#include <signal.h>
                 #include <stdlib.h>
                 #include <sys/time.h>
                 long limit = 1L << 60;
                 volatile long rounds;
                 void tick(int unused) {{ if (rounds > 1000000) raise({signal}); }}
                 int main(void) {{
                   signal(SIGINT, exit);
                   signal(SIGALRM, tick);
                   setitimer(ITIMER_REAL, &(struct itimerval){{{{0, 1000}}, {{0, 1000}}}}, 0);
                   for (long i = 0, end = {bound}; i < end; i++) rounds++;
                 }}"
            ),
        );
        project.run(&format!("pgokit cc {options} -- clang-22 -O2 endless.c -o program"));
        project.run("rm -f *.profraw; (./program || true) 2>/dev/null");
        let counts = project.merge("*.profraw");
        assert!(counts.function("main").counters.iter().any(|&n| n > 900_000), "{counts:?}");
    }
}
