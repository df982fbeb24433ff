//! What sampling may have missed does not reach the compiler as code that never runs.

use crate::project::{Project, RELEASES};

/// Each branch goes both ways, but most go one of them only once, long after sampling has begun.
const RARE: &str = "
    #define APART __attribute__((noinline))
    volatile long cells[9], rounds = 2000000;
    APART static void seldom(long i) { cells[0] = i; }
    APART static void small(long i) { if (i == 1500001) seldom(i); else cells[1]++; }
    APART static long choice(long i) { return i == 1600001 ? cells[2] : 7; }
    APART void outside(long i) { if (i != 1700001) cells[3]++; }
    void (*volatile pointer)(long) = outside;
    APART void run(void) {
      for (long i = 0; i < rounds; i++) {
        if (i == 1200001) cells[4]++;
        if (i != 1300001) cells[5]++;
        switch (i) { case 1400001: cells[6]++; break; case 1400777: cells[7] = 1; }
        small(i), pointer(i);
        cells[8] += choice(i);
      }
    }
    void never(long i) { if (i) cells[0]++; }";

#[test]
#[ignore = "needs clang-19, clang-22 and their llvm"]
fn a_branch_that_no_sample_took_keeps_a_weight() {
    let project = Project::new();
    project.write("rare.c", &format!("{RARE} int main(void) {{ run(); }}"));
    for (release, level) in RELEASES.into_iter().cycle().zip(["-O2", "-O2", "-O0", "-Os"]) {
        let clang = format!("clang-{release} {level} rare.c");
        project.run(&format!("pgokit cc -- {clang} -o program"));
        let counts = project.train("./program").1;
        assert_eq!(counts.function("never").counters, [0, 0], "{clang}");
        assert!(counts.function("rare.c;seldom").counters[0] > 0, "{clang}");

        let weights = project.run(&format!(
            "llvm-profdata-{release} merge raw/*.profraw -o stock.profdata
             {clang} -fprofile-use=stock.profdata -mllvm -disable-icp -S -emit-llvm -o - |
             grep branch_weights"
        ));
        assert!(weights.lines().count() >= 4, "{clang}: {weights}");
        assert!(!weights.contains("i32 0"), "{clang}: {weights}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn floors_come_back_after_the_counters_are_reset() {
    let project = Project::new();
    let main = "void __llvm_profile_reset_counters(void);
                int main(void) { run(); __llvm_profile_reset_counters(); run(); }";
    project.write("rare.c", &format!("{RARE} {main}"));
    project.run("pgokit cc -- clang-22 -O2 rare.c -o program");
    assert!(project.train("./program").1.function("rare.c;seldom").counters[0] > 0);
}

/// A loop with two ways out, and a rare branch beside one of them.
const EXIT: &str = "
    volatile int sink, length = 200; volatile char marks[2000000];
    __attribute__((noinline)) int scan(int from, int n) {
      for (int i = 0; i < n; i++) { sink = i; if (!marks[from + i] && i == length - 2) return sink; }
      return ++sink;
    }
    int main(void) {
      for (int i = 0; i < 100; i++) marks[i * 20000 + 9105] = marks[i * 20000 + 198] = 1;
      for (int i = 0; i < 2000000; i += 200) scan(i, length);
    }";

#[test]
#[ignore = "needs clang-22 and its llvm"]
fn a_rare_branch_beside_the_exit_of_a_loop_keeps_a_weight() {
    let project = Project::new();
    project.write("exit.c", EXIT);
    let loses_a_branch = |profile: &str| {
        let clang = format!("clang-22 -O2 exit.c -fprofile-use={profile} -S -emit-llvm -o -");
        project.run(&format!("{clang} | grep branch_weights")).contains("i32 0")
    };
    let mut were_lost = 0;
    for seed in 1..=5 {
        project.run(&format!("pgokit cc --seed {seed} -- clang-22 -O2 exit.c -o program"));
        project.train("./program");
        project.run(
            "llvm-profdata-22 merge raw/*.profraw -o stock
             pgokit merge --text raw -o text; llvm-profdata-22 merge text -o from-text
             pgokit collect -o collected -- ./program 2>&1
             CC=clang-22 pgokit optimize --build false --bin program --phase merge --use raw -o used 2>&1",
        );
        were_lost += usize::from(loses_a_branch("stock"));
        for profile in ["merged.profdata", "from-text", "collected", "used"] {
            assert!(!loses_a_branch(profile), "seed {seed}: {profile}");
        }
        project.run("rm collected");
    }
    assert!(were_lost > 0, "this program no longer shows the fault");
}

#[test]
#[ignore = "needs clang-22"]
fn what_a_merge_adds_for_a_rare_branch_does_not_add_up() {
    let project = Project::new();
    project.write("exit.c", EXIT);
    project.run(
        "for seed in 1 2 3 4 5; do
           pgokit cc --seed $seed -- clang-22 -O2 exit.c -o program
           LLVM_PROFILE_FILE=raw/$seed.profraw ./program
           pgokit merge --shardable raw/$seed.profraw -o $seed.profdata
         done 2>&1
         grep -q PGOLIFTS ?.profdata
         same() {
           for name in one other; do pgokit show --all-functions --counts $name >$name.txt; done
           cmp one.txt other.txt
         }
         pgokit merge --shardable raw --weighted-input=3,raw/1.profraw -o one 2>&1
         pgokit merge --shardable ?.profdata --weighted-input=3,1.profdata -o other 2>&1
         same
         pgokit merge --shardable raw/[1-4].profraw -o earlier 2>&1
         pgokit merge --shardable raw --subtract earlier -o one 2>&1
         cp 5.profdata other
         same",
    );
}

/// Both files are of one run of [`EXIT`], in which a counter of `scan` was lifted from 1972469.
#[test]
fn stored_lifts_are_taken_out_again() {
    let project = Project::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/sampling/lifts");
    let lifted = format!("'{stored}-version-1.profdata'");
    assert_eq!(project.merge(&lifted).function("scan").counters[0], 1_972_572);
    let rest = project.merge(&format!("'{stored}-plain-sums.proftext' --subtract {lifted}"));
    assert_eq!(rest.function("scan").counters, [0; 5]);
}
