//! `--sampling perf`, and `--use` with recordings and sample profiles.

use serde_json::Value;

use crate::project::{MAKE, Project, json, plain_output};

/// Long enough for some thousands of samples.
const TRAIN: &str = "--train '{bin} 400000' --no-check";
const PERF: &str = "--sampling perf";

#[track_caller]
fn assert_applied(summary: &Value) {
    assert!(summary["applied"]["share"].as_f64().unwrap() > 0.9, "{summary}");
}

#[test]
#[ignore = "needs clang 22, GCC 12 and 16, make and perf"]
fn each_compiler_applies_the_samples_of_a_program_and_its_library() {
    let expected = plain_output();
    for compiler in ["clang-22", "gcc-12", "gcc-16"] {
        let project = Project::new("c");
        // The added flags must not rename a local function.
        let alias = "unsigned long stride(unsigned long) __attribute__((alias(\"step\")));\n";
        project.write("collatz.c", [project.read("collatz.c"), alias.into()].concat());
        // Neither way of stripping may cost the samples their places.
        let build = "--build 'make LDFLAGS=-s && strip libmix.so' --bin app";
        let command = format!("CC={compiler} \"$0\" optimize --format json {build} {PERF} {TRAIN}");
        let summary = json(&project.shell(&command).warns(&["of them in", "libmix.so"]));
        assert_applied(&summary);
        assert!(summary["samples"].as_u64().unwrap() > 100, "{summary}");
        assert_eq!(summary["build"], "pgo");
        assert_eq!(project.output_of("./app 1000"), expected, "{compiler}");
        assert!(!project.has_section("app", ".symtab"), "{compiler}");
        let shown = project.output_of("\"$0\" show --sample --hot-func-list .pgokit/merged.afdo");
        assert!(shown.contains("collatz") && shown.contains("step"), "{shown}");
    }
}

#[test]
#[ignore = "needs clang 22, make and perf"]
fn recordings_and_profiles_from_elsewhere_are_used() {
    let project = Project::new("c");
    let built = project.summary(&format!("{MAKE} {PERF} --phase instrument -o deployed/"));
    assert_eq!(built["build"], "sampled");
    project.output_of(
        "mkdir hosts; perf record -N -e cpu-clock:u -F 20000 -o hosts/1 -- deployed/app 400000",
    );
    // The work folder still has the program.
    assert_applied(&project.summary(&format!("{MAKE} --use hosts")));

    let elsewhere = format!("{MAKE} --work-dir other");
    project.optimize(&format!("{elsewhere} --use hosts/1")).fails(&["needs the program"]);
    project.optimize(&format!("{elsewhere} --use hosts/1 app")).fails(&["build id"]);
    project.summary(&format!("{elsewhere} --phase merge --use hosts/1 deployed/app -o app.afdo"));
    assert_applied(&project.summary(&format!("{elsewhere} --phase use")));

    // The compiler's own report shows what no longer fits.
    project.output_of("sed -i s/step/next/g collatz.c");
    let stale = project.optimize(&format!("{elsewhere} --use app.afdo --min-match 95"));
    stale.fails(&["of the profile's counts applied", "record again"]);

    // Counters then take the place of the samples.
    let counted = project.summary(&format!("{elsewhere} --train '{{bin}} 1000'"));
    assert!(counted["profile"].as_str().unwrap().ends_with(".profdata"), "{counted}");
}

#[test]
#[ignore = "needs clang 22, make and perf"]
fn a_profile_of_lines_gets_the_flags_of_its_build() {
    let project = Project::new("c");
    project.output_of(
        "CXX=clang++-22 make -s CFLAGS='-O2 -fPIC -gline-tables-only -fdebug-info-for-profiling \
         -funique-internal-linkage-names' && perf record -N -e cpu-clock:u -F 20000 -o perf.data ./app 400000 \
         && cp app recorded",
    );
    assert_applied(&project.summary(&format!("{MAKE} --use perf.data recorded")));
}

#[test]
#[ignore = "needs clang 22"]
fn a_profile_without_discriminators_counts_for_every_block_of_a_line() {
    let project = Project::new("c");
    let source = "volatile int sink;\nint main(void) { while (sink) sink = sink - 1; }\n";
    project.write("loop.c", source);
    project.write("app.afdo", "main:9000:1\n 0: 9000\n");
    let build = "--build '$CC -O2 -S -emit-llvm loop.c && $CC -O2 loop.c -o app' --bin app";
    assert_applied(&project.summary(&format!("{build} --use app.afdo")));
    assert!(!project.output_of("cat loop.ll").contains("DILexicalBlockFile"));

    project.write("app.afdo", "main:9000:1\n 0: 1\n 0.1: 9000\n");
    assert_applied(&project.summary(&format!("{build} --use app.afdo")));
    assert!(project.output_of("cat loop.ll").contains("DILexicalBlockFile"));
}

#[test]
#[ignore = "needs Cargo and perf"]
fn rustc_needs_leave_for_its_unstable_flag() {
    let project = Project::new("workspace");
    let optimize =
        format!("\"$0\" optimize --format json -p app {PERF} --no-check --train '{{bin}} 900000'");
    let refused = project.shell(&format!("unset RUSTC_BOOTSTRAP; {optimize}"));
    let refused = refused.fails(&["-Zprofile-sample-use", "nightly", "RUSTC_BOOTSTRAP=1"]);
    assert!(!refused.stderr.contains("building"), "{}", refused.stderr);

    let summary = json(&project.shell(&format!("RUSTC_BOOTSTRAP=1 {optimize}")).ok());
    assert_applied(&summary);
    assert!(!project.has_section(summary["program"].as_str().unwrap(), ".debug_info"));
}

#[test]
fn what_needs_counters_is_refused() {
    let project = Project::new("c");
    project.write("app.afdo", "main:1:1\n 1: 1\n");
    for flags in ["--tune --bench true", "--second-pass", "--vtables"] {
        for profile in [format!("{PERF} --train true"), "--use app.afdo".into()] {
            let ran = project.optimize(&format!("{MAKE} {profile} {flags}"));
            ran.fails(&["needs a profile of counters"]);
        }
    }
    for command in ["cc", "cargo"] {
        let ran = project.shell(&format!("\"$0\" {command} {PERF} -- build"));
        assert!(ran.code != Some(0) && ran.stderr.contains("invalid value 'perf'"), "{ran:?}");
    }
}

/// Nearly all of its time is in the loop of `step`.
const STEP: &str = "volatile long sink;
__attribute__((noinline)) long step(long n) {
  for (long i = 0; i < n; i++) {
    sink = sink * 3 + i;
    sink = sink / 7;
  }
  return n;
}
int main(void) {
  for (int i = 0; i < 100; i++) step(100000 + sink % 2);
}
";

fn share(summary: &Value) -> f64 {
    summary["applied"]["share"].as_f64().unwrap()
}

#[test]
#[ignore = "needs clang 22, GCC 12 and 16, and perf"]
fn samples_follow_lines_that_move_and_an_edited_function_is_not_applied() {
    for compiler in ["clang-22", "gcc-12", "gcc-16"] {
        let project = Project::new("c");
        let build = format!("--build '$CC -O2 a.c -o app' --bin app --compiler {compiler}");
        project.write("a.c", STEP);
        project.summary(&format!("{build} {PERF} --phase instrument,train --train {{bin}}"));
        // The edit comes before the recording is converted.
        project.write("a.c", STEP.replace("  for (long", "  // a\n  // b\n  // c\n  for (long"));
        project.summary(&format!("{build} --phase merge -o app.afdo"));
        let stored = format!("{build} --work-dir other --use app.afdo");
        assert!(share(&project.summary(&stored)) > 0.99, "{compiler}");
        if compiler != "clang-22" {
            let show = "\"$0\" show --sample --function step other/applied/*.profdata";
            let given = project.output_of(show);
            assert!(given.contains("\n  6") && !given.contains("\n  3"), "{given}");
        }

        let other = "    if (i % 5) sink = i;\n    else if (sink) sink = 0;\n";
        project
            .write("a.c", STEP.replace("    sink = sink * 3 + i;\n    sink = sink / 7;\n", other));
        let ran = project.optimize(&format!("{stored} --min-match 80"));
        ran.fails(&["record again"]);
    }
}

#[test]
#[ignore = "needs clang 22 and perf"]
fn local_functions_of_one_name_keep_their_own_samples_in_any_checkout() {
    let project = Project::new("c");
    let local = |caller: &str, body: &str| {
        format!(
            "extern volatile long sink;\n__attribute__((noinline)) static void step(long n) {{\n\
             for (long i = 0; i < n; i++) {body};\n}}\nvoid {caller}(long n) {{ step(n); }}\n"
        )
    };
    project.write("old/a.c", local("a", "sink = sink / 7 + i"));
    project.write("old/b.c", local("b", "if (sink) sink = sink / 9 + i"));
    // This source cannot have unique names.
    project.write(
        "old/main.c",
        "volatile long sink = 1;\nvoid a(long), b(long);\nstatic void own(void) {}\n\
         void other(void) __attribute__((alias(\"own\")));\n\
         int main(void) { for (int i = 0; i < 50; i++) { a(100000); b(100000); } }\n",
    );
    let build = "--build 'for f in a b main; do $CC -O2 -c \"$PWD/$f.c\"; done; $CC a.o b.o main.o -o app' --bin app";
    let run = |folder: &str, flags: &str| {
        json(
            &project
                .shell(&format!("cd {folder}; \"$0\" optimize --format json {build} {flags}"))
                .ok(),
        )
    };
    project.output_of("cp -r old new");
    run("old", &format!("{PERF} --phase instrument,train,merge --train {{bin}} -o ../app.afdo"));
    let shown = project.output_of("\"$0\" show --sample app.afdo");
    let steps = shown.lines().filter(|it| it.starts_with("Function: ") && it.contains("step"));
    assert_eq!(steps.count(), 2, "{shown}");
    for folder in ["old", "new"] {
        assert_applied(&run(folder, "--use ../app.afdo"));
    }
}

#[test]
#[ignore = "needs GCC 12 and 16, and perf"]
fn gcc_gives_each_source_the_samples_of_its_own_local_functions() {
    let local = |caller: &str, hot: &str| {
        format!(
            "extern volatile long sink;\n__attribute__((noinline)) static void step(long n) {{\n\
             for (long i = 0; i < n; i++)\n if (sink {hot} 0)\n sink = sink / 7 + i + 1;\n else\n\
             sink = sink / (i + 9) - i - 1;\n}}\nvoid {caller}(long n) {{ sink = 0 {hot} 1 ? -1 : 1; step(n); }}\n"
        )
    };
    let project = Project::new("c");
    project.write("a/util.c", local("a", ">"));
    project.write(
        "b/util.c",
        local("b", "<").replace("step(long n) {", "step(long n) {\n\n\n\n\n\n\n\n"),
    );
    project.write(
        "main.c",
        "volatile long sink;\nvoid a(long), b(long);\n\
         int main(void) { for (int i = 0; i < 50; i++) { a(100000); b(100000); } }\n",
    );
    for compiler in ["gcc-12", "gcc-16"] {
        let build = format!(
            "--build '$CC -O2 a/util.c b/util.c main.c -o app' --bin app --compiler {compiler}"
        );
        let summary = project.summary(&format!("{build} {PERF} --train {{bin}} --no-check"));
        assert!(share(&summary) > 0.99, "{summary}");
        // Only the second has code so far below its first line.
        let shown = project.output_of(
            "for f in .pgokit/applied/*.afdo; do \"$0\" show --sample --function step $f; echo ==; done",
        );
        let has =
            |line: &str| Vec::from_iter(shown.split_terminator("==\n").map(|it| it.contains(line)));
        let (near, far) = (has("\n  2"), has("\n  9"));
        assert!(
            near.len() == 2 && near[0] != near[1] && near[0] == far[1] && near[1] == far[0],
            "{shown}"
        );

        let listing = project.output_of(
            "\"$0\" annotate .pgokit/merged.afdo --binary .pgokit/sampled-links/*/app --function step",
        );
        assert!(listing.contains("a/util.c") && listing.contains("b/util.c"), "{listing}");
    }
    project
        .write("b/util.c", local("b", "<").replace("sink / (i + 9)", "i").replace("sink < 0", "n"));
    let build = "--build '$CC -O2 a/util.c b/util.c main.c -o app' --bin app --compiler gcc-16";
    let edited = share(&project.summary(&format!("{build} --phase use")));
    assert!(edited < 0.99);
    // The compiler proper then sees only a preprocessed file.
    let build = build.replace("-O2", "-O2 -no-integrated-cpp");
    assert_eq!(share(&project.summary(&format!("{build} --phase use"))), edited);
}

#[test]
#[ignore = "needs clang 22"]
fn a_library_whose_assembly_calls_a_local_function_keeps_its_names() {
    let project = Project::new("c");
    let step = "__attribute__((used)) static void step(void) {}\n";
    project.write("a.c", [step, "__asm__(\".data; .dc.a step; .text\");\n"].concat());
    project.write("b.c", [step, "int main(void) { return 0; }\n"].concat());
    let build = "--build '$CC -O2 -fPIC -shared a.c -o liba.so && $CC -O2 b.c -o app' --bin app";
    project
        .optimize(&format!("{build} {PERF} --phase instrument"))
        .warns(&["needs the plain names"]);
    assert!(!project.output_of("nm -u liba.so").contains("step"));
}

#[test]
#[ignore = "needs GCC 12 and perf"]
fn profiles_of_two_versions_are_added_up_on_the_same_lines() {
    let project = Project::new("c");
    let build = "--build '$CC -O2 a.c -o app' --bin app --compiler gcc-12";
    let longer = STEP.replace("  for (long", &format!("{}  for (long", "  //\n".repeat(10)));
    for (name, source) in [("old", STEP), ("new", &longer)] {
        project.write("a.c", source);
        let phases = "--phase instrument,train,merge --train {bin}";
        project.summary(&format!("{build} {PERF} {phases} -o {name}.afdo"));
    }
    for inputs in ["old.afdo new.afdo", "new.afdo old.afdo"] {
        assert!(share(&project.summary(&format!("{build} --use {inputs}"))) > 0.99);
        let show = "\"$0\" show --sample --function step .pgokit/applied/*.profdata";
        let given = project.output_of(show);
        let has = |offset| given.contains(&format!("\n  {offset}:"));
        assert!(has(13) && !has(3) && !has(23), "{inputs}: {given}");
    }
}

#[test]
#[ignore = "needs GCC 12"]
fn the_first_version_of_the_notes_on_sources_is_read() {
    let project = Project::new("c");
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/optimize/notes-1.afdo");
    let flags =
        format!("--build '$CC -O2 a.c -o app' --bin app --compiler gcc-12 --use '{stored}'");
    project.write("a.c", STEP);
    assert!(share(&project.summary(&flags)) > 0.99);
    project.write("a.c", STEP.replace("sink / 7", "0"));
    assert!(share(&project.summary(&flags)) < 0.9);
}
