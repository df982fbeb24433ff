//! Sampling must not change what a program does, and must give nearly the full profile.

use crate::profile::Counts;
use crate::project::{Project, RELEASES};
use testkit::harness::Expect;

const STRICT_USE: &str = "-fprofile-use=merged.profdata -Werror=profile-instr-out-of-date \
                          -Werror=profile-instr-unprofiled -Werror=backend-plugin";

/// Both releases, each at both levels.
const EVERYWHERE: [(u32, &str); 4] = [(19, "-O0"), (19, "-O2"), (22, "-O0"), (22, "-O2")];

/// Each release and each level once, for programs whose IR is ordinary.
const ACROSS: [(u32, &str); 2] = [(19, "-O0"), (22, "-O2")];

/// The share of updates that the default burst counts.
const BURST_SHARE: f64 = 200.0 / 65536.0;

/// A script that makes `./program` with `$CC` and `$CXX`.
struct Program<'a> {
    project: Project,
    script: &'a str,
    /// What to run, and compare the output of.
    command: &'a str,
    /// The edge overlap with the full profile that both modes must exceed.
    least_overlap: f64,
}

impl<'a> Program<'a> {
    fn new(script: &'a str) -> Self {
        Self { project: Project::new(), script, command: "./program", least_overlap: 0.95 }
    }

    fn build(&self, launcher: &str, release: u32, flags: &str) {
        let mut script = self.project.shell(self.script);
        script.env("CC", format!("{launcher} clang-{release} {flags}"));
        script.env("CXX", format!("{launcher} clang++-{release} {flags}"));
        script.env("RELEASE", release.to_string()).succeeds_quietly();
    }

    fn train(&self, launcher: &str, release: u32, flags: &str) -> (String, Counts) {
        self.build(launcher, release, flags);
        self.project.train(self.command)
    }

    fn check(&self, builds: &[(u32, &str)]) {
        self.build("", 22, "-O1");
        let plain = self.project.run(self.command);
        assert_ne!(plain, "");
        for &(release, flags) in builds {
            let exact = format!("{flags} -fprofile-generate -fprofile-update=atomic");
            let (_, full) = self.train("", release, &exact);
            for (mode, share) in [("burst", BURST_SHARE), ("adaptive", 1.0)] {
                let case = format!("{mode}, clang {release}, {flags}");
                let launcher = format!("pgokit cc --sampling {mode} --");
                let (output, sampled) = self.train(&launcher, release, flags);
                assert_eq!(output, plain, "{case}");
                assert_eq!(sampled.shape(), full.shape(), "{case}");
                assert!(sampled != full, "{case}: nothing was sampled");
                let scale = sampled.total() / full.total() / share;
                assert!((0.7..1.1).contains(&scale), "{case}: the total is {scale} of that due");
                let overlap = sampled.overlap(&full);
                assert!(overlap > self.least_overlap, "{case}: the overlap is {overlap}");
            }
            // The two profiles have one shape, so clang accepts both or neither.
            self.build("", release, &format!("{flags} {STRICT_USE}"));
        }
        self.project.assert_no_temporary_files();
    }
}

macro_rules! unchanged {
    ($($name:ident, $builds:ident: $script:expr;)*) => {$(
        #[test]
        #[ignore = "needs clang-19 and clang-22"]
        fn $name() {
            Program::new($script).check(&$builds);
        }
    )*};
}

unchanged! {
    threads, ACROSS: "$CC threads.c -pthread -o program";
    fork, ACROSS: "$CC fork.c -o program";
    exceptions, EVERYWHERE: "$CXX exceptions.cpp -o program";
    setjmp, ACROSS: "$CC setjmp.c -o program";
    computed_goto, EVERYWHERE: "$CC computed_goto.c -o program";
    arrays_tail_calls_and_varargs, EVERYWHERE: "$CC frames.c -o program";
    coroutines, EVERYWHERE: "$CXX -std=c++20 coroutines.cpp -pthread -o program";
    indirect_functions, ACROSS: "$CC ifunc.c -o program";
}

#[cfg(target_arch = "x86_64")]
unchanged! {
    inline_assembly, ACROSS: "$CC assembly.c -o program";
}

const UNITS: &str = "
    $CC -c unit.c -DUNIT=loose -o loose.o
    $CC -c unit.c -DUNIT=archived -o a.o
    $CC -c unit.c -DUNIT=also_archived -fvisibility=hidden -o b.o
    rm -f libunits.a; llvm-ar-$RELEASE rcs libunits.a a.o b.o
    $CC -fPIC -shared unit.c -DUNIT=linked -o liblinked.so $LDFLAGS
    $CC -fPIC -shared unit.c -DUNIT=loaded -o plugin.so $LDFLAGS
    $CC units.c loose.o -L. -lunits -llinked -Wl,-rpath,. -ldl -o program $LDFLAGS";

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn archives_and_shared_libraries() {
    Program::new(&UNITS.replace("$LDFLAGS", "")).check(&ACROSS);
}

#[test]
#[ignore = "needs clang-19, clang-22 and their lld"]
fn the_users_lto() {
    let script = UNITS.replace("$LDFLAGS", "-fuse-ld=lld-$RELEASE");
    Program::new(&script).check(&[(19, "-O2 -flto"), (22, "-O2 -flto=thin")]);
}

#[test]
#[ignore = "needs clang-19, clang-22 and their lld"]
fn the_users_lto_with_exceptions() {
    let builds = [(19, "-O2 -flto=thin"), (22, "-O2 -flto -fwhole-program-vtables")];
    Program::new("$CXX exceptions.cpp -fuse-ld=lld-$RELEASE -o program").check(&builds);
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn indirect_functions_in_a_static_program() {
    Program::new("$CC -static ifunc.c -o program").check(&ACROSS);
}

#[test]
#[ignore = "needs clang-22"]
fn a_small_stack_among_thousands_of_functions() {
    let program = Program::new("$CC small_stack.c -pthread -o program");
    // Each function runs some hundreds of times, and a burst sees it once or twice.
    Program { least_overlap: 0.7, ..program }.check(&[(22, "-O0")]);
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn backtraces() {
    let command =
        "./program >frames; llvm-symbolizer-22 -e program -s -f=short <frames | cut -d: -f1,2";
    // One command, so that the name of the profile can be set in front of it.
    let command = format!("sh -ec '{command}'");
    let program = Program::new("$CC -g -fPIE -pie backtrace.c -o program");
    let program = Program { command: &command, ..program };
    program.check(&ACROSS);
    let frames = program.project.run(&command);
    assert_eq!(frames.matches("outer\nbacktrace.c:21\n").count(), 4, "{frames}");
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn native_code() {
    Program::new("$CC -march=native values.c -o program").check(&[(19, "-O3"), (22, "-O3")]);
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn address_sanitizer() {
    let program = Program::new("$CC -g -fsanitize=address overflow.c -o program");
    // The leak check needs ptrace, which containers often forbid.
    let program = Program { command: "ASAN_OPTIONS=detect_leaks=0 ./program", ..program };
    program.check(&ACROSS);
    for release in RELEASES {
        program.build("pgokit cc --", release, "-O2");
        let report = program.project.shell("./program overflow").fails();
        assert!(report.contains("heap-buffer-overflow"), "{report}");
    }
}
