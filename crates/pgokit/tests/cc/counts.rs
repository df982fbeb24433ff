//! The counts themselves: where they are exact, and where they equal LLVM's.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::profile::Counts;
use crate::project::{Project, RELEASES, ROUNDS, assert_estimates_rounds};
use testkit::harness::Expect;

fn counts(project: &Project, build: &str) -> Counts {
    project.run(&format!("{build} -o program"));
    project.train("./program").1
}

/// This also shows that the hashes are those of the stock pipeline at every level.
#[test]
#[ignore = "needs clang-19, clang-22 and their lld"]
fn adaptive_counts_are_exact_while_code_is_cold() {
    let project = Project::new();
    for release in RELEASES {
        let [thin, full] = ["thin", "full"].map(|m| format!("-flto={m} -fuse-ld=lld-{release}"));
        let levels = ["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz"];
        let with_lto = levels.iter().zip([&thin, &full].into_iter().cycle());
        let with_lto = with_lto.map(|(level, lto)| format!("{level} {lto}"));
        for flags in levels.map(String::from).into_iter().chain(with_lto) {
            let clang = format!("clang-{release} {flags} -DROUNDS=120 values.c");
            let exact = counts(&project, &format!("{clang} -fprofile-generate"));
            assert_eq!(exact.function("main").targets[0].len(), 3);
            assert!(exact.function("copy").sizes[0].len() > 5);
            assert_eq!(counts(&project, &format!("pgokit cc -- {clang}")), exact, "{clang}");
        }
    }
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn hot_value_sites_are_weighted() {
    let project = Project::new();
    for release in RELEASES {
        let clang = format!("clang-{release} -O2 values.c");
        let exact = counts(&project, &format!("{clang} -fprofile-generate"));
        let sampled = counts(&project, &format!("pgokit cc -- {clang}"));
        let sites = |counts: &Counts| {
            [counts.function("main").targets[0].clone(), counts.function("copy").sizes[0].clone()]
        };
        for (exact, sampled) in sites(&exact).iter().zip(&sites(&sampled)) {
            assert_ne!(exact, sampled);
            assert!(exact.keys().eq(sampled.keys()), "{exact:?} and {sampled:?}");
            let error: u64 =
                exact.values().zip(sampled.values()).map(|(a, b)| a.abs_diff(*b)).sum();
            assert!(error < ROUNDS / 6, "{exact:?} and {sampled:?}");
        }
    }
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn a_function_that_calls_setjmp_stays_exact() {
    let project = Project::new();
    for release in RELEASES {
        let clang = format!("clang-{release} -O2 setjmp.c");
        let exact = counts(&project, &format!("{clang} -fprofile-generate"));
        let sampled = counts(&project, &format!("pgokit cc -- {clang}"));
        assert_eq!(sampled.function("guarded"), exact.function("guarded"));
        assert_ne!(sampled.function("risky"), exact.function("risky"));
    }
}

#[test]
#[ignore = "needs clang-22"]
fn bursts_count_what_llvm_counts() {
    let project = Project::new();
    for (flavour, burst, period) in [
        ("full, in 16 bits", 17, 1009),
        ("full, at the top of 16 bits", 200, 65535),
        ("full, in 32 bits", 300, 100_003),
        ("fast", 200, 65536),
        ("simple", 1, 101),
        ("simple, in 32 bits", 1, 70_001),
        ("simple and fast", 1, 65536),
        ("everything", 50, 50),
    ] {
        for level in ["-O0", "-O2"] {
            let clang = format!("clang-22 {level} values.c");
            let theirs = format!(
                "{clang} -fprofile-generate -mllvm -sampled-instrumentation \
                 -mllvm -sampled-instr-period={period} \
                 -mllvm -sampled-instr-burst-duration={burst}"
            );
            let theirs = counts(&project, &theirs);
            assert!(theirs.total() > 0.0);
            let ours = format!("pgokit cc --burst {burst} --period {period} -- {clang}");
            assert_eq!(counts(&project, &ours), theirs, "{flavour}, {level}");
        }
    }
}

#[test]
#[ignore = "needs clang-16"]
fn with_sampling_off_any_clang_counts_everything() {
    let project = Project::new();
    let exact = counts(&project, "clang-16 -O2 values.c -fprofile-generate");
    assert_eq!(counts(&project, "pgokit cc --sampling off -- clang-16 -O2 values.c"), exact);
}

#[test]
#[ignore = "needs clang-22"]
fn updates_are_atomic_only_on_request() {
    let project = Project::new();
    for mode in ["adaptive", "burst"] {
        let ir = |flag: &str| {
            let clang = "clang-22 -O2 -S -emit-llvm hello.c -o -";
            project.run(&format!("pgokit cc --sampling {mode} -- {clang} {flag}"))
        };
        let is_atomic = |line: &str| line.contains("atomicrmw") && line.contains("@__profc_");
        assert!(!ir("").lines().any(is_atomic), "{mode}");
        for flag in
            ["-fprofile-update=prefer-atomic", "-mllvm -instrprof-atomic-counter-update-all"]
        {
            assert!(ir(flag).lines().any(is_atomic), "{mode}, {flag}");
        }
    }
}

fn kill_when_ready(project: &Project) {
    let mut server = project.shell("rm -rf *.profraw out; exec ./server");
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a server");
    let mut line = String::new();
    BufReader::new(server.stdout.as_mut().expect("a pipe")).read_line(&mut line).expect("a line");
    assert_ne!(line, "");
    server.kill().expect("a signal");
    assert_eq!(server.wait().expect("a status").code(), None);
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn a_killed_server_leaves_a_profile() {
    let project = Project::new();
    let counts = |command: &str, profiles: &str| {
        project.run(&format!("pgokit cc {command} -O2 -c server.c"));
        project.run(&format!("pgokit cc {command} -Werror server.o -o server"));
        kill_when_ready(&project);
        project.merge(profiles)
    };
    for (command, profiles) in [
        ("--continuous -- clang-19", "default_*.profraw"),
        ("--continuous -- clang-22 -fprofile-generate=out", "out/default_*.profraw"),
        ("--continuous -- clang-22 -fprofile-continuous", "default_*.profraw"),
        ("-- clang-22 -fprofile-continuous", "default_*.profraw"),
    ] {
        assert_estimates_rounds(&counts(command, profiles));
    }
    let use_profile = "-fprofile-use=merged.profdata -Werror=backend-plugin";
    project.shell(&format!("clang-22 -O2 -c server.c {use_profile}")).succeeds_quietly();

    let exact = counts("--continuous --sampling off -- clang-22", "*.profraw");
    assert!(exact.function("main").counters.contains(&ROUNDS));
    let burst = counts("--continuous --burst 10 --period 1000 -- clang-22", "*.profraw");
    assert!((0.009..0.011).contains(&(burst.total() / exact.total())), "{burst:?}");
}

#[test]
#[ignore = "needs clang-22"]
fn threads_that_do_the_same_work_sample_different_passes() {
    let project = Project::new();
    let clang = "clang-22 -O2 -pthread repeats.c";
    let exact = counts(&project, &format!("{clang} -fprofile-generate"));
    let sampled = counts(&project, &format!("pgokit cc -- {clang}"));
    let (exact, sampled) = (&exact.function("step").counters, &sampled.function("step").counters);
    assert_ne!(exact, sampled);
    // Each case gets a handful of samples. If the threads sampled alike, most would get none.
    assert!(exact.iter().zip(sampled).all(|(&a, b)| (a / 2..a * 2).contains(b)), "{sampled:?}");
}

#[test]
#[ignore = "needs clang-22, and address randomisation"]
fn runs_sample_different_passes_unless_there_is_a_seed() {
    let project = Project::new();
    let build = |seed: &str| {
        counts(&project, &format!("unset PGOKIT_SEED; pgokit cc {seed} -- clang-22 -O2 values.c"))
    };
    assert_ne!(build(""), project.train("./program").1);
    let seeded = build("--seed 7");
    assert_eq!(seeded, project.train("./program").1);
    assert_ne!(seeded, build("--seed 8"));
}
