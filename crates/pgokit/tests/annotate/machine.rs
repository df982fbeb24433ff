//! Profiles of machine code. A trace has every branch of a run, so their counts can be checked.

use pgokit_binary::Binary;
use pgokit_lines::{Annotation, Options};
use testkit::{PerfOptions, ScriptOptions, Trace};

use crate::{Project, assert_has};

/// Builds `app`, and writes all its branches to `traces`.
fn traced(compiler: &str) -> (Project, Trace) {
    let project = Project::with(&["shapes/example.c"]);
    project.run(&format!("{compiler} -Wl,--build-id example.c -o app"));
    let trace = Trace::record(&project.0.path("app"), &[]).unwrap();
    project.0.write("traces", trace.traces_text(false));
    (project, trace)
}

/// The lines with the switch, the first case, `memset` and the indirect call, and their counts.
const LINES: [(usize, u64); 4] = [(16, 100), (18, 10), (22, 20), (27, 100)];

/// Checks that the counts are in the proportions of the run. A sampler sees a branch several times.
#[track_caller]
fn assert_proportions(project: &Project, profile: &str) {
    let counts = project.counts(&format!("{profile} --binary app"), "example.c");
    assert!(counts[&16] >= 80, "{profile}: {counts:?}");
    for (line, count) in LINES {
        let percent = counts[&line] * 100 / counts[&16];
        assert!(percent.abs_diff(count) <= count / 5, "{profile}: line {line} of {counts:?}");
    }
    assert_eq!(counts.get(&25).unwrap_or(&0), &0, "{profile}");
    let listing = project.run(&format!("pgokit annotate {profile} --binary app"));
    assert_has(
        &listing,
        &["Counts are samples.", "^ calls ", "% even", "% odd", "^ inlined at line"],
    );
}

#[test]
#[ignore = "needs clang 22, GCC and qemu"]
fn bolt_profiles_and_branch_stacks_have_the_counts_of_the_run() {
    for compiler in
        ["clang-22 -O1 -gline-tables-only", "clang-22 -O1 -g -gsplit-dwarf", "gcc -O1 -gdwarf-4"]
    {
        let (project, trace) = traced(compiler);
        project.run("pgokit perf2bolt app --pa -p traces -o app.fdata -w app.yaml");
        for profile in ["app.fdata", "app.yaml"] {
            let counts = project.counts(&format!("{profile} --binary app"), "example.c");
            assert_eq!(
                LINES.map(|(line, _)| (line, counts[&line])),
                LINES,
                "{compiler}: {profile}"
            );
            let listing = project.run(&format!("pgokit annotate {profile} --binary app"));
            assert_has(
                &listing,
                &["classify, 100 calls", "^ calls 50.0% even, 50.0% odd", "^ 99.0% to line"],
            );
        }
        trace.write_perf_data(project.0.path("perf.data"), &PerfOptions::default()).unwrap();
        assert_proportions(&project, "perf.data");
    }
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn sample_profiles_of_every_kind_have_the_proportions_of_the_run() {
    for flags in
        ["-gline-tables-only -fdebug-info-for-profiling", "-g -fpseudo-probe-for-profiling"]
    {
        let (project, trace) = traced(&format!("clang-22 -O1 {flags}"));
        for call_stacks in [false, true] {
            project.0.write(
                "script",
                trace.perf_script(ScriptOptions { call_stacks, period: 3, phase: 0 }),
            );
            project.run("pgokit profgen --binary app --perfscript script -o app.prof");
            assert_proportions(&project, "app.prof");
        }
        project.run("pgokit merge --sample --extbinary --use-md5 app.prof -o hashed.prof");
        assert_proportions(&project, "hashed.prof");
    }
}

#[test]
#[ignore = "needs clang 22, qemu and binutils"]
fn a_binary_that_cannot_place_a_profile_says_how_to_build() {
    let (project, trace) = traced("clang-22 -O1 -g");
    trace.write_perf_data(project.0.path("perf.data"), &PerfOptions::default()).unwrap();
    project.0.write("samples", "classify:5:1\n 1: 5\n").write("foreign", "other:5:1\n 1: 5\n");
    project.run("pgokit perf2bolt app --pa -p traces -o app.fdata; strip -g app -o plain");
    for words in ["perf.data", "perf.data --format pprof", "app.fdata", "samples"] {
        let ran = project.shell(&format!("pgokit annotate {words} --binary plain"));
        ran.fails(&["plain: it has no debug information", "-g"]);
    }
    project
        .shell("mkdir new; clang-22 -O0 -g -Wl,--build-id example.c -o new/app; pgokit annotate perf.data --binary new/app")
        .fails(&["build id", "record this one"]);
    project
        .shell("pgokit annotate foreign --binary app")
        .fails(&["app: it has none of the profile's"]);
    project
        .shell("clang-22 -O0 -gline-tables-only example.c -o app; pgokit annotate samples --binary app")
        .fails(&["-fdebug-info-for-profiling"]);
}

#[test]
#[ignore = "needs clang 22, and perf with the right to record"]
fn plain_samples_land_on_the_hot_line_under_their_callers() {
    let project = Project::with(&[]);
    let source = "volatile int sink;
        static void spin(int n) { for (int i = 0; i < n; i++) sink += i; }
        __attribute__((noinline)) void work(int n) { sink = n; }
        __attribute__((noinline)) void inner(int n) { spin(n); work(n); }
        __attribute__((noinline)) void outer(int n) { inner(n); sink = 0; }
        int main(void) { outer(100000000); return sink; }";
    project.0.write("spin.c", source);
    let listing = project.run(
        "clang-22 -O1 -g -fno-omit-frame-pointer spin.c -o app
         perf record -q -N -g -e cpu-clock:u -F 2000 -o perf.data ./app
         pgokit annotate perf.data --binary app",
    );
    assert_has(&listing, &["Counts are samples.", "2 static void spin", "^ inlined at line 4"]);

    let (binary, paths) =
        (Binary::open(&project.0.path("app")).unwrap(), [project.0.path("perf.data")]);
    let options = Options { with_stacks: true, ..Options::default() };
    let annotation = Annotation::of_recordings(&paths, &binary, options, &mut |_| {}).unwrap();
    let frames = &annotation.stacks.frames;
    let total: u64 = frames.iter().map(|frame| frame.weight).sum();
    assert!(annotation.stacks.has_callers && total == annotation.weight + annotation.outside);
    let hottest = frames.iter().max_by_key(|frame| frame.weight);
    let stack = std::iter::successors(hottest, |frame| Some(&frames[frame.parent?])).take(4);
    let stack = stack.map(|it| format!("{}:{}", it.symbol.escape_ascii(), it.at.unwrap().line));
    assert_eq!(Vec::from_iter(stack), ["spin:2", "inner:4", "outer:5", "main:6"]);
}
