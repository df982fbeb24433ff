//! pgokit beside perf2bolt and llvm-bolt 22, on programs that are traced as they run.

use pgokit_binary::Binary;
use pgokit_binary::code::Program;
use testkit::{PerfOptions, Trace};

use crate::profiles::{assert_same_functions, counts, demo, functions, testdata, text};
use testkit::harness::Scratch;

const RELOCATIONS: &str = "-Wl,--emit-relocs,--build-id";
const REWRITE: &str =
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold";

/// Builds `app` with a shell command, in which `$P` is the folder of programs.
fn build(command: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.shell(&format!("P='{}'; {command} -o app", testdata("programs"))).ok();
    scratch
}

fn record(scratch: &Scratch, program: &str, args: &[&str]) {
    let trace = Trace::record(&scratch.path(program), args).unwrap();
    scratch.write("typed", trace.traces_text(true));
    scratch.write("untyped", trace.traces_text(false)).write("separate", trace.branches_text());
    trace.write_perf_data(scratch.path("perf.data"), &PerfOptions::default()).unwrap();
}

/// Converts with both tools, to `ours` and `theirs`, and to YAML beside each.
fn convert(scratch: &Scratch, words: &str, yaml: bool) -> [String; 2] {
    let output =
        |name: &str| if yaml { format!("-o {name} -w {name}.yaml") } else { format!("-o {name}") };
    scratch.run(&format!("perf2bolt {words} {}", output("ours"))).ok();
    scratch.run_program("perf2bolt-22", &format!("{words} {}", output("theirs")), b"").ok();
    [text(scratch, "ours"), text(scratch, "theirs")]
}

#[track_caller]
fn assert_same_lines(ours: &str, theirs: &str, case: &str) {
    let differing = ours.lines().zip(theirs.lines()).find(|(a, b)| a != b);
    assert_eq!((differing, ours.lines().count()), (None, theirs.lines().count()), "{case}");
}

/// Each as a field of a trace.
fn landing_pads(scratch: &Scratch, program: &str) -> Vec<String> {
    let program = Program::read(&Binary::open(&scratch.path(program)).unwrap()).unwrap();
    let pads = program.functions().flat_map(|it| program.landing_pads(it).unwrap());
    pads.map(|pad| format!("{:x} ", pad.0)).collect()
}

/// Compares the tools on every form of one trace.
fn compare(scratch: &Scratch, program: &str, case: &str) {
    // perf2bolt loses the continuation of a return from within the same function.
    // With the sources of returns hidden it has no such fault, and must agree exactly.
    // It also takes AArch64's unwinder, which enters a landing pad by `ret`, for a callee.
    let pads = landing_pads(scratch, program);
    let is_pad = |fields: &str| pads.iter().any(|pad| fields.starts_with(pad));
    let hide = |line: &str| match line.strip_prefix("R ").and_then(|rest| rest.split_once(' ')) {
        Some((_, rest)) if is_pad(rest) => {
            format!("T X:0 {rest}\n")
        }
        Some((_, rest)) => format!("R X:0 {rest}\n"),
        None => format!("{line}\n"),
    };
    scratch.write("hidden", text(scratch, "typed").lines().map(hide).collect::<String>());
    let enter = |line: &str| match line.strip_prefix("r ") {
        Some(rest) if is_pad(rest) => format!("T X:0 {rest}\n"),
        _ => format!("{line}\n"),
    };
    scratch.write("separate", text(scratch, "separate").lines().map(enter).collect::<String>());
    for input in
        ["separate", "separate --strict=0", "separate --impute-trace-fall-through", "hidden"]
    {
        // Only when it is told are pgokit's two outputs equally strict.
        let strict = if input.contains("--strict") { "" } else { "--strict" };
        let [ours, theirs] = convert(scratch, &format!("{program} --pa -p {input} {strict}"), true);
        assert_same_lines(&ours, &theirs, &format!("{case}, {input}"));
        let [ours, theirs] =
            ["ours.yaml", "theirs.yaml"].map(|name| functions(&scratch.read(name)));
        assert_same_functions(&ours, &theirs, &format!("{case}, {input}"));
    }
    let exact = text(scratch, "theirs");
    assert!(exact.lines().count() > 50, "{case}");
    let [ours, faulty] = convert(scratch, &format!("{program} --pa -p typed"), false);
    assert_same_lines(&ours, &exact, case);

    scratch.run(&format!("perf2bolt {program} -p hidden --profile-format=preagg -o written")).ok();
    for fdata in convert(scratch, &format!("{program} --pa -p written"), false) {
        assert_same_lines(&fdata, &exact, &format!("{case}, written"));
    }

    // pgokit needs no types to find the returns.
    let [untyped, their_untyped] = convert(scratch, &format!("{program} --pa -p untyped"), false);
    assert_same_lines(&untyped, &exact, &format!("{case}, untyped"));

    // Elsewhere the tools may differ on just the edges where that fault showed, and on the
    // returns from outside that perf2bolt takes for entries.
    let [exact, faulty, untyped, their_untyped] =
        [&exact, &faulty, &untyped, &their_untyped].map(|fdata| counts(fdata));
    let is_lost = |edge| {
        exact.get(edge) != faulty.get(edge)
            || exact.get(edge) == untyped.get(edge) && exact.get(edge) != their_untyped.get(edge)
    };
    for input in ["--pa -p untyped", "-p perf.data", "--ba -p perf.data"] {
        // perf2bolt gives a sample in a cold part its distance from the hot part.
        if input.starts_with("--ba") && program.ends_with(".bolt") {
            continue;
        }
        let both = convert(scratch, &format!("{program} {input}"), false);
        let [mut ours, mut theirs] = both.each_ref().map(|fdata| counts(fdata));
        for edge in exact.keys().filter(|&edge| is_lost(edge)) {
            assert!(ours.remove(edge) >= theirs.remove(edge), "{case}, {input}: {edge}");
        }
        theirs.retain(|line, _| {
            let (places, _mispredicted) = line.rsplit_once(' ').unwrap_or_default();
            !line.starts_with("0 [unknown]")
                || [&exact, &untyped].iter().any(|it| it.contains_key(&*format!("{places} 0")))
        });
        let differing =
            ours.keys().chain(theirs.keys()).find(|&line| ours.get(line) != theirs.get(line));
        assert_eq!(differing, None, "{case}, {input}");
    }
}

fn compare_builds(commands: &[String]) {
    for command in commands {
        let scratch = build(command);
        record(&scratch, "app", &[]);
        compare(&scratch, "app", command);
    }
}

#[test]
#[ignore = "needs perf2bolt-22, qemu-user, clang-22, lld-22, gcc and mold"]
fn c_programs_agree() {
    let builds = [
        format!("clang-22 -O2 -fuse-ld=lld {RELOCATIONS}"),
        format!("gcc -O2 -fno-pie -no-pie {RELOCATIONS}"),
        format!("gcc -O2 -fuse-ld=mold -Wl,-z,max-page-size=0x10000 {RELOCATIONS}"),
        "clang-22 -O1 -Wl,-z,max-page-size=0x200000,--build-id".to_owned(),
    ];
    compare_builds(&builds.map(|build| format!(r#"{build} "$P/switches.c""#)));
}

#[test]
#[ignore = "needs perf2bolt-22, qemu-user, clang-22, lld-22 and g++"]
fn cpp_programs_with_exceptions_agree() {
    let builds = ["clang++-22 -fuse-ld=lld", "g++"];
    compare_builds(
        &builds.map(|build| format!(r#"{build} -O2 {RELOCATIONS} "$P/exceptions.cpp""#)),
    );
}

#[test]
#[ignore = "needs perf2bolt-22 and qemu-user"]
fn rust_programs_agree() {
    compare_builds(&[format!(
        r#"rustc --edition=2021 -O -Clink-arg={RELOCATIONS} "$P/panics.rs""#
    )]);
}

#[test]
#[ignore = "needs perf2bolt-22, qemu-user and the AArch64 cross compilers"]
fn aarch64_programs_agree() {
    let builds = [
        r#"aarch64-linux-gnu-gcc "$P/switches.c""#,
        r#"aarch64-linux-gnu-g++ "$P/exceptions.cpp""#,
        r#"clang-22 --target=aarch64-linux-gnu -fuse-ld=lld "$P/switches.c""#,
    ];
    compare_builds(&builds.map(|build| format!("{build} -O2 {RELOCATIONS}")));
}

/// Runs llvm-bolt on `app`, and returns its report of the profile's counts.
fn optimise(scratch: &Scratch, profile: &str, flags: &str) -> String {
    let ran = scratch
        .run_program(
            "llvm-bolt-22",
            &format!("app -data {profile} -o app.bolt {REWRITE} {flags}"),
            b"",
        )
        .ok();
    let said = ran.text() + &ran.stderr;
    assert!(!said.contains("stale") && !said.contains("invalid"), "{profile}: {said}");
    let line = said.lines().find(|line| line.contains("have non-empty execution profile")).unwrap();
    assert!(!line.starts_with("BOLT-INFO: 0 "), "{line}");
    line.to_owned()
}

#[test]
#[ignore = "needs llvm-bolt-22, perf2bolt-22, qemu-user and gcc"]
fn yaml_has_the_graphs_that_llvm_bolt_builds_by_default() {
    let scratch = build(&format!(r#"gcc -O2 {RELOCATIONS} "$P/switches.c""#));
    record(&scratch, "app", &[]);
    scratch.run("perf2bolt app -p separate -o fdata -w yaml").ok();
    let [strict, _] = convert(&scratch, "app --pa -p separate --strict", true);
    assert_eq!(text(&scratch, "fdata"), strict);
    let ran = scratch.run_program("llvm-bolt-22", "app -data ours.yaml -o out -v=1", b"").ok();
    assert!(ran.stderr.contains("hash mismatch"), "the program does not show the difference");

    convert(&scratch, "app --pa -p separate --strict=0", true);
    let [ours, theirs] = ["yaml", "theirs.yaml"].map(|name| functions(&scratch.read(name)));
    assert_same_functions(&ours, &theirs, "default");
    let ran = scratch.run_program("llvm-bolt-22", "app -data yaml -o out -v=1", b"").ok();
    assert!(!ran.stderr.contains("hash mismatch"), "{}", ran.stderr);
}

#[test]
#[ignore = "needs llvm-bolt-22, perf2bolt-22, qemu-user and gcc"]
fn block_hashes_carry_a_profile_to_changed_code() {
    let scratch = build(&format!(r#"gcc -O2 {RELOCATIONS} "$P/switches.c""#));
    record(&scratch, "app", &[]);
    convert(&scratch, "app --pa -p separate --strict=0", true);
    // The same sources, with other instructions at the start and the end of each function.
    let flags = format!("-O2 -fno-omit-frame-pointer -fcf-protection {RELOCATIONS}");
    scratch.shell(&format!("gcc {flags} '{}/switches.c' -o new", testdata("programs"))).ok();
    let [ours, theirs] = ["ours", "theirs"].map(|name| {
        let words = format!("new -data {name}.yaml -infer-stale-profile -w {name}.inferred -o out");
        let said = scratch.run_program("llvm-bolt-22", &words, b"").ok().text();
        assert!(said.contains("inferred profile for"), "{said}");
        functions(&scratch.read(&format!("{name}.inferred")))
    });
    assert_same_functions(&ours, &theirs, "inferred");
}

#[test]
#[ignore = "needs perf2bolt-22 and strip"]
fn code_with_no_frame_description_is_unknown() {
    let scratch = demo();
    scratch.shell("strip demo-pie").ok();
    let words = "demo-pie --pa -p demo-pie.tr.preagg --allow-stripped";
    let [ours, theirs] = convert(&scratch, words, false);
    assert!(ours.contains("\n0 [unknown] 0 1 __BOLT_FDE_FUNCat1b00 0 0 20\n"));
    assert_same_lines(&ours, &theirs, "stripped");
    scratch.run(&format!("perf2bolt {words} -o out")).warns(&["; 0.0% of traces"]);
}

#[test]
#[ignore = "needs llvm-bolt-22, qemu-user, gcc and libsqlite3-dev"]
fn bolt_optimises_sqlite_from_either_output() {
    let workload = r#""$P/../../xtask/programs/sqlite-workload.c""#;
    let scratch = build(&format!("gcc -O2 {RELOCATIONS} {workload} -l:libsqlite3.a -lm"));
    record(&scratch, "app", &["30"]);
    compare(&scratch, "app", "SQLite");

    let expected = scratch.shell("./app 2000").quiet().text();
    for mode in ["", "--ba"] {
        scratch.run(&format!("perf2bolt app {mode} -p perf.data -o fdata -w yaml")).ok();
        let reports = ["fdata", "yaml"].map(|profile| {
            let report = optimise(&scratch, profile, "");
            assert_eq!(
                scratch.shell("./app.bolt 2000").quiet().text(),
                expected,
                "{mode} {profile}"
            );
            report
        });
        assert_eq!(reports[0], reports[1]);
    }
}

#[test]
#[ignore = "needs llvm-bolt-22, perf2bolt-22, qemu-user, clang-22 and lld-22"]
fn a_rewritten_binary_gives_a_profile_of_the_original() {
    for (compiler, source) in [("clang-22", "switches.c"), ("clang++-22", "exceptions.cpp")] {
        let scratch = build(&format!(r#"{compiler} -O2 -fuse-ld=lld {RELOCATIONS} "$P/{source}""#));
        record(&scratch, "app", &[]);
        // Half of a profile, so that some code that runs is split off as cold.
        scratch.write(
            "half",
            text(&scratch, "typed")
                .lines()
                .step_by(2)
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        );
        scratch.run("perf2bolt app -p half -o first").ok();
        optimise(&scratch, "first", "");
        scratch.run("perf2bolt app.bolt -p typed -o out").fails(&["-enable-bat"]);

        optimise(&scratch, "first", "-enable-bat");
        record(&scratch, "app.bolt", &[]);
        compare(&scratch, "app.bolt", source);
        let both = convert(&scratch, "app.bolt --ba -p perf.data", false);
        let [ours, theirs] = both.each_ref().map(|fdata| counts(fdata));
        assert_eq!(ours.values().sum::<u64>(), theirs.values().sum());
        let offset = |line: &&str| {
            line.split(' ').nth(2).map_or(0, |at| u64::from_str_radix(at, 16).unwrap())
        };
        assert!(ours.keys().map(offset).all(|at| at < 0x1000), "{ours:?}");

        scratch.run("perf2bolt app.bolt -p perf.data -o fdata -w yaml").ok();
        assert!(text(&scratch, "fdata").starts_with("boltedcollection\n"));
        for profile in ["ours", "fdata", "yaml"] {
            optimise(&scratch, profile, "");
        }
    }
}

#[test]
#[ignore = "needs perf, perf2bolt-22 and clang-22"]
fn real_samples_of_a_shared_library_agree() {
    let scratch = Scratch::new();
    scratch.write(
        "lib.c",
        "long spin(long n) { volatile long s = 0; while (n--) s += n % 3 ? n : 1; return s; }",
    );
    scratch.write("main.c", "long spin(long); int main(void) { return spin(100000000) == 0; }");
    let script = "clang-22 -O1 -shared -fPIC -Wl,--build-id lib.c -o libspin.so && clang-22 main.c ./libspin.so -o app &&
                  perf record -N -q -e cpu-clock:u -o perf.data -- sh -c './app; ./app'";
    scratch.shell(script).ok();
    let [ours, theirs] = convert(&scratch, "libspin.so --ba -p perf.data", false);
    assert!(ours.contains("\n1 spin "));
    assert_eq!(counts(&ours), counts(&theirs));
    scratch.run("perf2bolt libspin.so -p perf.data -o out").fails(&["--ba"]);

    scratch.shell("strip libspin.so").ok();
    scratch.run("perf2bolt libspin.so --ba -p perf.data -o out").fails(&["--allow-stripped"]);
    let [ours, theirs] = convert(&scratch, "libspin.so --ba --allow-stripped -p perf.data", false);
    assert_eq!(counts(&ours), counts(&theirs));
}

#[test]
#[ignore = "needs llvm-bolt-22, clang-22 and lld-22"]
fn data_in_a_function_that_never_ran_costs_its_neighbour_nothing() {
    // The string decodes as two short jumps into `hot`. llvm-bolt notes only the first.
    for second in [".Linside + 1", ".Lleave"] {
        let source = format!(
            ".globl _start, banner, hot
             .type _start, @function; .type banner, @function; .type hot, @function
             _start: call hot; ud2; .size _start, . - _start
             banner: ret; .byte 0x70, .Linside - . - 1, 0x72, {second} - . - 1
             .size banner, . - banner
             hot: push %r15
             .Linside: push %r14; mov $100, %ecx
             1: dec %ecx; jne 1b; pop %r14
             .Lleave: pop %r15; ret; .size hot, . - hot"
        );
        let scratch = Scratch::new();
        scratch.write("a.s", source).write("in", "T 1000 100c 1017 1\nT 1017 1015 1017 98\n");
        let link = "clang-22 -nostdlib -static -fuse-ld=lld -Wl,-q,--image-base=0,-Ttext=0x1000";
        scratch.shell(&format!("{link} a.s -o app")).ok();
        scratch.run("perf2bolt app -p in -o fdata -w ours").warns(&["; 0.0% of traces"]);
        assert!(text(&scratch, "fdata").contains("1 hot 4 1 hot 9 0 1\n"));
        scratch.run_program("llvm-bolt-22", "app --pa -p in -w theirs -o out", b"").ok();
        let [ours, theirs] = ["ours", "theirs"].map(|name| functions(&scratch.read(name)));
        assert_eq!(ours["hot"].lines().next(), theirs["hot"].lines().next(), "{second}");
    }
}

#[test]
#[ignore = "needs perf2bolt-22"]
fn the_build_id_in_pre_aggregated_output_changes_nothing_for_llvm() {
    let scratch = demo();
    for mode in ["", "--ba"] {
        let words = format!("demo-pie {mode} -p demo-pie.perf.data --profile-format=preagg");
        let with_id = scratch.run(&format!("perf2bolt {words} -o -")).ok().text();
        let without = with_id.split_once('\n').unwrap().1;
        let [first, second] = [&with_id, without].map(|text| {
            convert(scratch.write("in", text), &format!("demo-pie {mode} --pa -p in"), false)
        });
        assert!(first == second && first[1].lines().count() > 30, "{mode}");
    }
}
