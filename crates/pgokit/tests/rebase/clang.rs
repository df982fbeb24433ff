//! C and C++ programs whose sources move or change.

use std::process::Command;

use crate::project::{Project, number, reasons};
use testkit::harness::Expect;
use testkit::harness::ir::entry_counts;

const RELEASES: [u32; 2] = [16, 22];

/// `often` runs 900 times and `seldom` 100, both through a pointer.
const DISPATCH: &str = r#"
#define KEEP __attribute__((noinline))
volatile int sink;
KEEP static void often(int x) { if (x % 3) sink = x; }
KEEP static void seldom(int x) { sink = -x; }
void (*volatile handlers[2])(int) = {often, seldom};
KEEP void finish(void) { sink = 0; }
int main(void) {
  for (int i = 0; i < 1000; i++) handlers[i % 10 == 0](i);
  finish();
}
"#;

struct Clang {
    project: Project,
    release: u32,
}

impl Clang {
    fn new(release: u32) -> Self {
        Self { project: Project::new(), release }
    }

    fn command(&self, words: &str) -> Command {
        let driver = if words.contains(".cpp") { "clang++" } else { "clang" };
        let mut command = self.project.0.command(format!("{driver}-{}", self.release));
        command.arg("-O2").args(words.split_whitespace());
        command
    }

    /// Writes the sources, builds them with instrumentation, and trains the program.
    fn train(&self, program: &str, flags: &str, sources: &[(&str, &str)]) {
        sources.iter().for_each(|(name, text)| self.project.write(name, text));
        let names = Vec::from_iter(sources.iter().map(|&(name, _)| name)).join(" ");
        self.command(&format!("-fprofile-generate {flags} {names} -o {program}")).succeeds();
        self.project.train(program);
    }

    /// The optimised IR of `source`, and the compiler's remarks on indirect calls.
    fn optimise(&self, source: &str, profile: &str) -> (String, String) {
        let flags = "-mllvm -pgo-fix-entry-count=false -Rpass=pgo-icall-prom -S -emit-llvm -o -";
        let printed = self.command(&format!("{source} -fprofile-use={profile} {flags}")).succeeds();
        (printed.text(), printed.stderr)
    }
}

#[test]
#[ignore = "needs clang-16 and clang-22"]
fn static_functions_and_calls_to_them_follow_a_moved_source() {
    for (trainer, builder) in [(16, 16), (22, 22), (16, 22), (22, 16)] {
        let mut clang = Clang::new(trainer);
        clang.train("old", "", &[("app.c", DISPATCH)]);
        clang.release = builder;
        clang.train("new", "", &[("src/main.c", DISPATCH)]);

        // An older compiler cannot read the stored profile at all.
        if trainer <= builder {
            let (ir, remarks) = clang.optimise("src/main.c", "old.profdata");
            assert_eq!(entry_counts(&ir, "often"), [None]);
            assert!(!remarks.contains("Promote"), "{remarks}");
        }

        let report = clang.project.rebase();
        assert_eq!(report["renamed"]["functions"], 2);
        assert_eq!(report["share_after_rebase"], 1.0);
        let (ir, remarks) = clang.optimise("src/main.c", "rebased.profdata");
        assert_eq!(entry_counts(&ir, "often"), [Some(900)]);
        assert_eq!(entry_counts(&ir, "seldom"), [Some(100)]);
        assert!(remarks.contains("to often with count 900 out of 1000"), "{remarks}");
    }
}

#[test]
#[ignore = "needs clang-16 and clang-22"]
fn check_warns_of_a_profile_that_the_compiler_refuses() {
    let mut clang = Clang::new(22);
    clang.train("old", "", &[("app.c", DISPATCH)]);
    clang.release = 16;
    clang.train("new", "", &[("app.c", DISPATCH)]);
    clang.command("app.c -fprofile-use=old.profdata -c").fails();

    let sandbox = &clang.project.0;
    let printed = sandbox.pgokit().args(["check", "old.profdata", "--binary=new"]).succeeds();
    let version = sandbox.indexed_version("old.profdata");
    let warning = format!("old.profdata: it is indexed version {version}, which the compiler");
    assert!(printed.stderr.contains(&warning), "{}", printed.stderr);

    // No warning is due for a raw profile, an older one, or a rebased one.
    clang.project.rebase();
    for pair in ["old.profraw --binary new", "new.profdata --binary old"] {
        clang.project.json(&format!("check {pair}"));
    }
    assert_eq!(clang.project.json("check rebased.profdata --binary new")["matched"]["share"], 1.0);
}

/// A file with a static `helper`, which its function `entry` calls `times` times.
fn unit(entry: &str, times: u32) -> String {
    format!(
        "extern volatile int sink;
         __attribute__((noinline)) static void helper(int x) {{ if (x % 3) sink = x; }}
         void {entry}(void) {{ for (int i = 0; i < {times}; i++) helper(i); }}"
    )
}

/// Trains two files with a `helper` each, and builds them again under other names.
fn with_namesakes(release: u32, [first, second]: [&str; 2]) -> Clang {
    let clang = Clang::new(release);
    let main = "volatile int sink; void a(void), b(void); int main(void) { a(); b(); }";
    let (a, b) = (unit("a", 700), unit("b", 40));
    clang.train("old", "", &[("main.c", main), ("a.c", &a), ("b.c", &b)]);
    clang.train("new", "", &[("main.c", main), (first, &a), (second, &b)]);
    clang
}

#[test]
#[ignore = "needs clang-16 and clang-22"]
fn namesakes_are_told_apart_by_their_file_names() {
    for release in RELEASES {
        let clang = with_namesakes(release, ["src/a.c", "src/b.c"]);
        assert_eq!(clang.project.rebase()["share_after_rebase"], 1.0);
        for (source, calls) in [("src/a.c", 700), ("src/b.c", 40)] {
            let (ir, _) = clang.optimise(source, "rebased.profdata");
            assert_eq!(entry_counts(&ir, "helper"), [Some(calls)]);
        }
    }
}

#[test]
#[ignore = "needs clang-16 and clang-22"]
fn namesakes_that_nothing_tells_apart_stay_behind() {
    for release in RELEASES {
        let clang = with_namesakes(release, ["x.c", "y.c"]);
        let report = clang.project.rebase();
        assert_eq!(report["ambiguous"]["functions"], 2);
        assert_eq!(report["functions"][0]["candidates"], 2);
        let records = |profile| clang.project.records(profile);
        assert_eq!(records("rebased.profdata"), records("old.profdata"));
        assert_eq!(entry_counts(&clang.optimise("x.c", "rebased.profdata").0, "helper"), [None]);
    }
}

#[test]
#[ignore = "needs clang-16 and clang-22"]
fn changed_and_removed_functions_are_reported_and_get_no_counts() {
    for (release, separator) in RELEASES.into_iter().zip([':', ';']) {
        let clang = Clang::new(release);
        clang.train("old", "", &[("app.c", DISPATCH)]);
        let edited = DISPATCH
            .replace("if (x % 3) sink = x;", "while (x--) if (x % 3) sink = x;")
            .replace("finish", "clean_up");
        clang.train("new", "", &[("src/app.c", &edited)]);

        let [often, seldom] = ["often", "seldom"].map(|name| format!("app.c{separator}{name}"));
        let expected = [(&*often, "changed"), (&*seldom, "renamed"), ("finish", "gone")];
        assert_eq!(reasons(&clang.project.rebase()), expected);
        let after = clang.project.json("check rebased.profdata --binary new");
        assert_eq!(reasons(&after), [expected[0], expected[2]]);

        let (ir, remarks) = clang.optimise("src/app.c", "rebased.profdata");
        assert_eq!(entry_counts(&ir, "often"), [None]);
        assert_eq!(entry_counts(&ir, "clean_up"), [None]);
        assert_eq!(entry_counts(&ir, "seldom"), [Some(100)]);
        assert!(remarks.contains("to often with count 900"), "{remarks}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn the_result_is_what_training_again_gives() {
    let shapes = include_str!("../../../../testdata/instr/src/shapes.cpp");
    for (name, source, flags) in [
        ("app.c", DISPATCH, "-s"),
        ("app.c", DISPATCH, "-funique-internal-linkage-names"),
        ("app.c", DISPATCH, "-mllvm -pgo-temporal-instrumentation"),
        ("app.c", DISPATCH, "-mllvm -pgo-block-coverage"),
        ("app.cpp", shapes, "-mllvm -enable-vtable-value-profiling"),
    ] {
        let clang = Clang::new(22);
        clang.train("old", flags, &[(name, source)]);
        clang.train("new", flags, &[(&format!("src/{name}"), source)]);
        assert!(number(&clang.project.rebase()["renamed"]["count"]) > 0.0, "{flags}");
        let [rebased, fresh] = ["rebased", "new"].map(|name| format!("{name}.profdata"));
        assert_eq!(clang.project.records(&rebased), clang.project.records(&fresh), "{flags}");
        let traces = |name| clang.project.json(&format!("show {name}"))["temporal_traces"].take();
        assert_eq!(traces(&rebased), traces(&fresh), "{flags}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_library_counts_as_gone_until_it_is_named() {
    let clang = Clang::new(22);
    clang.project.write("a.c", &unit("a", 700));
    clang.project.write("main.c", "volatile int sink; void a(void); int main(void) { a(); }");
    clang.command("-fprofile-generate -fPIC -shared a.c -o liba.so").succeeds();
    clang.command("-fprofile-generate main.c ./liba.so -o app").succeeds();
    let sandbox = &clang.project.0;
    sandbox.command(sandbox.path("app")).env("LLVM_PROFILE_FILE", "raw/%m.profraw").succeeds();
    sandbox.pgokit_merge(&["raw".to_owned()], "app.profdata").succeeds();

    let alone = clang.project.json("check app.profdata --binary app");
    assert_eq!(reasons(&alone), [("a.c;helper", "gone"), ("a", "gone")]);
    let both = clang.project.json("check app.profdata --binary app --binary liba.so");
    assert_eq!(both["matched"]["share"], 1.0);
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn a_raw_front_end_profile_is_judged_as_its_merged_form() {
    // Clang 22 shortens the hashes of long functions, unless it is given an older profile.
    let mut clang = Clang::new(19);
    clang.command("-fprofile-instr-generate calls.c -o old").succeeds();
    clang.project.train("old");
    clang.release = 22;
    clang.command("-fprofile-instr-generate calls.c -o new").succeeds();
    let report = clang.project.json("rebase old.profraw --binary new -o rebased.profdata");
    assert_eq!(report["matched"]["share"], 1.0);
    clang.command("-fprofile-instr-use=rebased.profdata -c calls.c").succeeds_quietly();
}

#[test]
#[ignore = "needs clang-16, clang-22 and lld-22"]
fn records_are_found_where_a_windows_linker_merges_them_into_other_data() {
    // Stands in for LLVM's runtime, which marks the ends of the sections.
    const RUNTIME: &str = r#"
        int __llvm_profile_runtime = 1;
        void __llvm_profile_instrument_target(void) {}
        #pragma section(".lprfd$A", read, write)
        #pragma section(".lprfd$Z", read, write)
        #pragma section(".lprfn$A", read)
        __declspec(allocate(".lprfd$A")) long long first[8] = {0};
        __declspec(allocate(".lprfd$Z")) long long last[8] = {0};
        __declspec(allocate(".lprfn$A")) const char names = 0;
    "#;
    for release in RELEASES {
        let clang = Clang::new(release);
        clang.train("old", "", &[("app.c", DISPATCH)]);
        clang.project.write("runtime.c", RUNTIME);
        clang.command("--target=x86_64-pc-windows-msvc -c runtime.c").succeeds();
        clang.command("--target=x86_64-pc-windows-msvc -c -fprofile-generate app.c").succeeds();
        for merges in ["/merge:.lprfd=.data", "/merge:.lprfd=.data /merge:.lprfc=.data"] {
            let words = format!("/nodefaultlib /entry:main app.o runtime.o /out:new {merges}");
            clang.project.0.command("lld-link-22").args(words.split(' ')).succeeds();
            let report = clang.project.json("check old.profdata --binary new --min-match=100");
            assert_eq!(reasons(&report), [], "{release}: {merges}");
        }
    }
}
