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
