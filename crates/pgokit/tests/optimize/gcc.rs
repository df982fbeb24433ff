//! Builds with GCC: Debian's, and a newer one.

mod files;
mod stored;

use serde_json::{Value, json as value};

use crate::project::{MAKE, Project, TRAIN, assert_all_applied, json, plain_output};

const RELEASES: [&str; 2] = ["gcc", "gcc-16"];

/// The summary of a run that succeeds, after the shell commands in `setup`.
#[track_caller]
fn summary(project: &Project, setup: &str, flags: &str) -> Value {
    json(&project.shell(&format!("{setup} \"$0\" optimize --format json {flags}")).ok())
}

fn show(project: &Project, profile: &str) -> Value {
    json(&project.shell(&format!("\"$0\" show --format json {profile}")).quiet())
}

/// The machine code of a file in the project.
fn code(project: &Project, file: &str) -> String {
    project.output_of(&format!("objdump -d {file} | tail -n +4"))
}

#[test]
#[ignore = "needs GCC 12 and 16, make and BOLT"]
fn c_and_cxx_with_libraries_get_every_phase() {
    let (project, expected) = (Project::new("c"), plain_output());
    let flags = format!("{MAKE} {TRAIN} --bolt --bench '{{bin}} 9' --bench-runs 2");
    let by_default = summary(&project, "unset CC;", &flags);
    let release = project.output_of("cc -dumpfullversion");
    assert_eq!(by_default["compilers"], value!([format!("GCC {}", release.trim())]));
    assert_eq!(by_default["bench"].as_array().unwrap().len(), 3);
    assert_eq!(project.output_of("./app 1000"), expected);

    let setup = "CC=gcc-16 CXX='g++-16 -flto -pipe'";
    let newer = summary(&project, setup, &format!("{MAKE} {TRAIN} --work-dir a,b"));
    assert!(newer["compilers"][0].as_str().unwrap().starts_with("GCC 16."));
    assert_eq!(project.output_of("./app 1000"), expected);
    for summary in [by_default, newer] {
        assert_all_applied(&summary);
        assert_eq!(summary["applied"]["functions"], 6);
        assert_eq!(summary["files"].as_array().unwrap().len(), 2, "{summary}");
    }
    assert_eq!(
        project.output_of("find . -name '*.gcda' -not -path '*/raw/*' -not -path '*/applied/*'"),
        ""
    );
}

#[test]
#[ignore = "needs GCC 12 and 16"]
fn the_code_is_that_of_a_build_by_hand() {
    for (gcc, flags) in [("gcc", "-O2 -flto"), ("gcc-16", "-O3")] {
        let project = Project::new("gcc");
        let build = format!("{gcc} {flags} calls.c steps.c -o app");
        let train = "./app 5000 && ./app 300 more";
        project
            .shell(&format!("{build} -fprofile-generate && {train} && {build} -fprofile-use"))
            .ok();
        let expected = code(&project, "app");
        // The build names the compiler itself.
        let flags = format!("--build '{build}' --bin app --train '{train}'");
        assert_all_applied(&summary(&project, &format!("CC={gcc}"), &flags));
        assert!(code(&project, "app") == expected, "{gcc}");
        let [ours, theirs] = [".pgokit/raw", "."].map(|folder| show(&project, folder));
        assert_eq!(ours["objects"], theirs["objects"], "{gcc}");
    }
}

#[test]
#[ignore = "needs GCC 12 and 16"]
fn every_worker_is_counted_once_however_it_ends() {
    for gcc in RELEASES {
        let project = Project::new("gcc");
        let flags = "--build '$CC -O2 -pthread workers.c -o app' --bin app --train '{bin}'";
        assert_all_applied(&summary(&project, &format!("CC={gcc}"), flags));
        let profile = show(&project, ".pgokit/raw");
        let counters = profile["functions"].as_array().unwrap().iter().map(|it| &it["counters"]);
        let counters = Vec::from_iter(counters.flat_map(|it| it.as_array().unwrap()));
        let work = value!({ "kind": "arcs", "counts": [120_000] });
        assert!(counters.contains(&&work), "{profile}");
        let calls = &counters.iter().find(|it| it["kind"] == "indirect_call").unwrap()["sites"][0];
        assert_eq!([&calls["total"], &calls["values"][0][1]], [120_000; 2], "{gcc}");
    }
}

#[test]
#[ignore = "needs GCC"]
fn unusual_inputs_of_a_link_draw_no_complaint() {
    for build in [
        "$CC -O2 -r calls.c steps.c -o all.o && $CC all.o -o app",
        "$CC -O2 -c steps.c && ar rcsT libs.a steps.o && $CC -O2 calls.c libs.a -o app",
        "$CC -O2 -fsanitize=address calls.c steps.c -o app",
    ] {
        let project = Project::new("gcc");
        let flags = format!("--format json --build '{build}' --bin app --train '{{bin}} 900'");
        let setup = "CC=gcc ASAN_OPTIONS=detect_leaks=0";
        let ran = project.shell(&format!("{setup} \"$0\" optimize {flags}")).ok();
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
        assert_all_applied(&json(&ran));
    }
}

#[test]
#[ignore = "needs GCC"]
fn each_program_is_timed_with_its_own_copy_of_a_library() {
    let project = Project::new("gcc");
    let build = "$CC -O2 -fPIC -shared steps.c -o libs.so && install -D libs.so lib/libs.so && \
                 $CC -O2 calls.c lib/libs.so -o app";
    let bench = "--bench '{bin} 900 && cmp libs.so lib/libs.so' --bench-runs 2";
    summary(
        &project,
        "CC=gcc",
        &format!("--build '{build}' --bin app --train '{{bin}} 900' {bench}"),
    );
}

#[test]
#[ignore = "needs GCC"]
fn a_loop_that_is_killed_keeps_its_counts() {
    let project = Project::new("gcc");
    project.write(
        "spin.c",
        "#include <unistd.h>
         volatile unsigned sink;
         int main(int argc, char **argv) { if (argc > 1) ualarm(200000, 0); while (argc > 1) sink++; }",
    );
    let flags = "--build '$CC -O2 spin.c' --bin a.out --train '{bin} spin || true'";
    let summary = summary(&project, "CC=gcc", flags);
    assert_all_applied(&summary);
}

#[test]
#[ignore = "needs GCC, clang and make"]
fn the_plain_build_has_the_default_for_a_language_that_is_not_named() {
    let project = Project::new("c");
    let build = "make && readelf -p .comment area.o | grep -o -e GCC -e clang >>used";
    let flags = format!("--build '{build}' --bin app {TRAIN} --bench '{{bin}}' --bench-runs 2");
    project.optimize(&flags).warns(&["CXX is not set", "every build but the plain one"]);
    assert_eq!(project.output_of("cat used"), "clang\nGCC\nclang\n");

    let script = format!("unset CC; CXX=g++ \"$0\" optimize {MAKE} {TRAIN}");
    assert!(!project.shell(&script).ok().stderr.contains("warning"));
}

#[test]
#[ignore = "needs GCC and clang"]
fn clang_replaces_a_default_gcc_only_where_it_is_needed() {
    let project = Project::new("gcc");
    let build = "--build '$CC -O2 calls.c steps.c -o app' --bin app --train '{bin} 900'";
    let run = |flags| project.shell(&format!("unset CC; \"$0\" optimize {build} {flags}"));
    run("--phase instrument --continuous").warns(&["CC is not set and --continuous needs clang"]);
    run("--phase train,merge -o stored").warns(&["the instrumented program needs clang"]);
    assert!(run("").ok().text().contains("GCC"));
    let flags = "--build '$CC -O2 calls.c steps.c -o app' --bin app --use stored";
    let summary = summary(&project, "unset CC;", flags);
    assert_all_applied(&summary);
    assert!(summary["compilers"].to_string().contains("clang"), "{summary}");
}

#[test]
#[ignore = "needs GCC and make"]
fn what_gcc_cannot_do_is_refused() {
    let project = Project::new("c");
    let optimize =
        |setup, flags| project.shell(&format!("{setup} \"$0\" optimize {MAKE} {TRAIN} {flags}"));
    optimize("CC=gcc", "--sampling adaptive").fails(&["--sampling needs clang", "GCC"]);
    optimize("CC=gcc CXX=clang++-22", "").fails(&["different profile formats"]);
    optimize("CC='gcc --coverage'", "").fails(&["is in the build's own flags"]);
}
