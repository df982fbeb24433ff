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
                // What never ran in hot code has a floor, since it may only have been missed.
                let margin = if exact == 0 && name != "aftermath" { 4 } else { exact / 10 };
                assert!(exact.abs_diff(estimate) <= margin, "{case}");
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

#[test]
#[ignore = "needs clang-22"]
fn a_crash_in_a_bounded_loop_keeps_what_it_has_counted() {
    let project = Project::new();
    project.write(
        "crash.c",
        "#include <stdlib.h>
         #include <sys/mman.h>
         __attribute__((noinline)) long fill(volatile char *at, long count) {
           long rare = 0;
           for (long i = 0; i < count; i++) {
             if (i % 1000 == 7) at[0] = rare++;
             at[i] = 1;
           }
           return rare;
         }
         int main(int count, char **words) {
           char *area = mmap(0, 1 << 22, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
           mprotect(area, 1 << 21, PROT_READ | PROT_WRITE);
           return fill(area + (1 << 21) - atol(words[1]), 3 * atol(words[1]));
         }",
    );
    for mode in ["off", "adaptive"] {
        project.run(&format!("pgokit cc --sampling {mode} -- clang-22 -O2 crash.c -o {mode}"));
    }
    for rounds in [1, 20, 200, 3000, 200_000, 2_000_000] {
        let [exact, sampled] = ["off", "adaptive"].map(|mode| {
            let run = format!("ulimit -c 0; ./{mode} {rounds} || true");
            project.run(&format!("rm -f *.profraw; ({run}) 2>/dev/null"));
            project.merge("*.profraw").function("fill").counters.clone()
        });
        assert!(exact.iter().sum::<u64>() >= rounds, "{exact:?}");
        let is_near =
            |(&exact, sampled): (&u64, _)| (exact - exact / 256..=exact).contains(sampled);
        assert!(exact.iter().zip(&sampled).all(is_near), "{sampled:?} for {exact:?}");
    }
}
