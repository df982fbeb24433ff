//! Make and CMake.

use crate::project::{MAKE, Project, TRAIN, assert_all_applied, json, plain_output};

const CMAKE: &str = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release";

#[track_caller]
fn check(project: &Project, build: &str, program: &str, bolt: bool) {
    let flag = if bolt { "--bolt" } else { "" };
    let summary = project.summary(&format!("--build '{build}' --bin {program} {TRAIN} {flag}"));
    assert_all_applied(&summary);
    // main, collatz, step, mix, area and square: the program and both of its libraries.
    assert_eq!(summary["applied"]["functions"], 6);
    assert_eq!(project.output_of(&format!("./{program} 1000")), plain_output());
    assert_eq!(project.has_section(program, ".note.bolt_info"), bolt);
    assert!(!project.has_section(program, "__llvm_prf_cnts"));
    assert_eq!(project.output_of("find . -name '*.profraw' -not -path './.pgokit/*'"), "");
}

#[test]
#[ignore = "needs clang, make and BOLT"]
fn a_makefile_project_with_and_without_bolt() {
    let project = Project::new("c");
    check(&project, "make -j2", "app", false);
    // Only a profile marks a function as hot.
    assert!(project.has_section("collatz.o", ".text.hot."));
    check(&project, "make -j2", "app", true);
    assert!(project.output_of("make").contains("up to date"));
}

#[test]
#[ignore = "needs clang, CMake, Ninja and BOLT"]
fn a_cmake_project_with_and_without_bolt() {
    for generator in ["", "-G Ninja"] {
        let project = Project::new("c");
        let build = format!("{CMAKE} {generator} && cmake --build build");
        check(&project, &build, "build/app", false);
        check(&project, &build, "build/app", true);
        // CMake keeps its compilers, which now add nothing.
        project.shell("cmake --build build --clean-first").ok();
        assert!(!project.has_section("build/CMakeFiles/collatz.dir/collatz.c.o", ".text.hot."));
        assert_eq!(project.output_of("build/app 1000"), plain_output());
    }
}

#[test]
#[ignore = "needs clang and make"]
fn objects_of_the_users_own_build_are_not_reused() {
    let project = Project::new("c");
    project.shell("CC=gcc CXX=g++ make").ok();
    check(&project, "make", "app", false);
}

#[test]
#[ignore = "needs clang, make and ccache"]
fn older_compilers_launchers_lto_and_sampling_work() {
    let expected = plain_output();
    for (compiler, flags) in [
        ("clang-16", ""),
        ("ccache clang-19", "--sampling adaptive"),
        ("clang-22 -g", "--sampling burst"),
        ("clang-22 -flto=thin -fuse-ld=lld -Qunused-arguments", ""),
    ] {
        let project = Project::new("c");
        let script = format!(
            "CC='{compiler}' AR=llvm-ar-22 \"$0\" optimize {MAKE} {TRAIN} {flags} --format json"
        );
        assert_all_applied(&json(&project.shell(&script).ok()));
        assert_eq!(project.output_of("./app 1000"), expected);
    }
}

#[test]
#[ignore = "needs clang and make"]
fn the_training_may_be_a_make_target() {
    // The profile runtime would expand this name.
    let flags = format!("{MAKE} --train 'make check' --work-dir 100%p");
    assert_all_applied(&Project::new("c").summary(&flags));
}

#[test]
#[ignore = "needs clang"]
fn an_object_that_the_build_never_remakes_is_refused_unless_cleaned() {
    let project = Project::new("c");
    project.shell("$CC -O2 -c mix.c && touch -d 2020-01-01 mix.o").ok();
    let build =
        "test -e mix.o || $CC -O2 -c mix.c; $CC -O2 main.c collatz.c area.cpp mix.o -lstdc++";
    let flags = format!("--build '{build}' --bin a.out {TRAIN}");
    project.optimize(&flags).fails(&["linked mix.o without compiling", "--clean"]);
    assert_eq!(project.output_of("date -r mix.o +%F"), "2020-01-01\n");
    let summary = project.summary(&format!("{flags} --clean 'rm -f mix.o'"));
    assert_eq!(summary["applied"]["functions"], 6);
}

#[test]
#[ignore = "needs clang and make"]
fn the_benchmark_runs_each_program_in_turn() {
    let project = Project::new("c");
    let bench = "cksum <{bin} >>order";
    let summary =
        project.summary(&format!("{MAKE} {TRAIN} --bolt --bench '{bench}' --bench-runs 3"));
    let builds = summary["bench"].as_array().unwrap();
    let names: Vec<_> = builds.iter().map(|it| it["build"].as_str().unwrap()).collect();
    assert_eq!(names, ["plain", "pgo", "bolt"]);
    assert!(builds.iter().all(|it| it["runs"].as_array().unwrap().len() == 3));
    assert_eq!(builds[2]["speedups"][1]["over"], "pgo");

    let order = String::from_utf8(project.read("order")).unwrap();
    let order: Vec<_> = order.lines().collect();
    let indices: Vec<_> =
        order.iter().map(|sum| order.iter().position(|it| it == sum).unwrap()).collect();
    // The check comes first, with two plain runs. A program that seems slower adds more rounds.
    assert_eq!(indices[..13], [0, 0, 2, 3, 0, 2, 3, 2, 3, 0, 3, 0, 2]);
    let delivered = names.iter().position(|&name| summary["build"] == name).unwrap();
    assert_eq!(summary["rejected"].as_array().unwrap().len(), 2 - delivered);
    // In BOLT's place, the PGO program is delivered without what it kept for BOLT.
    assert_eq!(project.output_of("cksum <app").trim_end() == order[1 + delivered], delivered != 1);
}

#[test]
#[ignore = "needs GCC, clang, autoconf, automake and libtool"]
fn a_libtool_project_that_was_configured_before() {
    let project = Project::new("libtool");
    // libtool cannot work in a folder with a space in its name.
    let run = |script: &str| project.shell(&format!("cd ../tree; unset CC; {script}")).ok();
    project.shell("cp -r . ../tree").ok();
    run("autoreconf -i && ./configure && make");
    for (setup, flags) in [
        ("", "--build make --bin app"),
        ("CC=clang-22", "--build './configure -C && make' --bin .libs/app"),
    ] {
        let script = format!("{setup} \"$0\" optimize --format json --train '{{bin}}' {flags}");
        let summary = json(&run(&script));
        assert_all_applied(&summary);
        assert_eq!(summary["applied"]["functions"], 2);
        assert_eq!(summary["files"].as_array().unwrap().len(), 2, "{summary}");
        run("./app");
    }
    // Nothing of an instrumented build is left for the user's own.
    run("CC=clang-22 \"$0\" optimize --build make --bin app --phase instrument -o counted");
    run("make && ./app && ! grep __llvm_prf .libs/app .libs/libmix.so");
}

#[test]
#[ignore = "needs GCC, clang, Meson and Ninja"]
fn the_probes_of_a_build_system_see_the_plain_compiler() {
    let project = Project::new("gcc");
    project.write(
        "meson.build",
        "project('app', 'c')
         probe = 'void __gcov_dump(void); int main(void) { __gcov_dump(); }'
         assert(not meson.get_compiler('c').links(probe))
         executable('app', 'calls.c', 'steps.c')",
    );
    let build = "meson setup build --buildtype release -Db_lto=true; ninja -C build";
    let script =
        format!("CC=gcc \"$0\" optimize --format json --build '{build}' --bin build/app {TRAIN}");
    assert_all_applied(&json(&project.shell(&script).ok()));
}

#[test]
#[ignore = "needs GCC and clang"]
fn only_the_files_that_ran_are_in_the_summary() {
    for compiler in ["gcc", "clang-22", "clang-22 -Wl,--build-id=none -Qunused-arguments"] {
        let project = Project::new("gcc");
        project.write("idle.c", "int idle(int number) { return number + 1; }");
        project.write("tool.c", "int main(int argc, char **argv) { return argc > 5; }");
        let build = "$CC -O2 -shared -fPIC idle.c -o idle.so && $CC -O2 tool.c -o tool &&
                     $CC -O2 tool.c idle.c -o unused &&
                     $CC -O2 calls.c steps.c -Wl,--no-as-needed ./idle.so -o app";
        let flags = format!("--build '{build}' --bin app --train '{{bin}} 900 && ./tool'");
        let script = format!("CC='{compiler}' \"$0\" optimize --format json {flags}");
        let summary = json(&project.shell(&script).ok());
        let paths = summary["files"].as_array().unwrap().iter().map(|it| it["path"].as_str());
        let names = Vec::from_iter(paths.filter_map(|path| path?.rsplit('/').next()));
        assert_eq!(names, ["app", "tool"], "{compiler}");
    }
}

#[test]
#[ignore = "needs clang, lld and llvm-ar"]
fn a_windows_program_gets_through_instrument() {
    let project = Project::new("gcc");
    // There is no profile runtime for the target, so an empty one stands in.
    project.write(
        "app.c",
        "int __llvm_profile_runtime; int start(int n) { return n > 2 ? n * 3 : 1; }",
    );
    let script = r#"export CC='clang-22 --target=x86_64-pc-windows-msvc'
        $CC -xc -c /dev/null -o empty.obj && llvm-ar-22 rc clang_rt.profile.lib empty.obj &&
        "$0" optimize --phase instrument --bin app.exe --build '$CC -O2 -c app.c -o app.o &&
            $CC -nostdlib -fuse-ld=lld -Wl,/entry:start,/subsystem:console app.o -o app.exe'"#;
    project.shell(script).ok();
    assert!(project.output_of("llvm-objdump-22 -h app.exe").contains(".lprfc"));
}
