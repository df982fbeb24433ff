//! Every kind of command line does what it does with clang alone.

use crate::project::{Project, RELEASES, assert_estimates_rounds};
use testkit::harness::Expect;

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn compiling_and_linking_together_or_apart() {
    let project = Project::new();
    for release in RELEASES {
        let cc = format!("pgokit cc -- clang-{release} -Werror");
        project.run(&format!("{cc} -O2 -DUNIT=unit unit.c hello.c"));
        project.assert_sampled("./a.out");
        project
            .run(&format!("{cc} -O2 -DUNIT=unit -c unit.c hello.c; {cc} unit.o hello.o -o apart"));
        project.assert_sampled("./apart");
    }
    project.assert_no_temporary_files();
}

#[test]
#[ignore = "needs clang-22"]
fn the_users_profile_folder_is_kept() {
    let project = Project::new();
    project.run("pgokit cc -- clang-22 -fprofile-generate=out hello.c; ./a.out");
    assert_estimates_rounds(&project.merge("out/default_*.profraw"));
}

#[test]
#[ignore = "needs clang-22"]
fn partial_links_do_not_each_hold_the_runtime() {
    let project = Project::new();
    project.run(
        "cc='pgokit cc -- clang-22 -Werror'
         $cc -r hello.c -o first.o
         $cc -c unit.c -DUNIT=unit; $cc -r unit.o -o second.o
         $cc first.o second.o",
    );
    project.assert_sampled("./a.out");
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn calls_that_compile_nothing_print_what_clang_prints() {
    let project = Project::new();
    project.write("empty.s", "");
    project.write("empty.S", "#define NOTHING\nNOTHING\n");
    for release in RELEASES {
        for arguments in [
            "--version",
            "-v",
            "-dumpmachine",
            "-print-search-dirs",
            "-print-prog-name=ld",
            "-Werror -E -P hello.c",
            "-Werror -M hello.c",
            "-Werror -fsyntax-only hello.c",
            "-Werror -c empty.s -o -",
            "-Werror -c empty.S -o -",
            "",
            "-c missing.c hello.c",
            "-fno-such-flag -c hello.c",
            "-Werror -c hello.c -lm",
        ] {
            let [ours, theirs] = ["pgokit cc --", ""].map(|launcher| {
                project.shell(&format!("{launcher} clang-{release} {arguments}")).output().unwrap()
            });
            assert_eq!(ours, theirs, "clang-{release} {arguments}");
        }
    }
    assert!(!project.has("hello.o"));
}

#[test]
#[ignore = "needs clang-22"]
fn the_preprocessor_sees_what_a_compilation_sees() {
    let macros = Project::new().run("pgokit cc -- clang-22 -E -dM hello.c");
    assert!(macros.contains("__LLVM_INSTR_PROFILE_GENERATE"));
}

#[test]
#[ignore = "needs clang-22"]
fn a_dry_run_writes_nothing() {
    let project = Project::new();
    let plan = project.shell("pgokit cc -- clang-22 -c hello.c '-###'").succeeds().stderr;
    assert!(plan.contains("-fprofile-instrument=llvm"), "{plan}");
    assert!(!project.has("hello.o"));
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn each_warning_is_printed_once() {
    let project = Project::new();
    project.write("warn.c", "void f(void) { int unused; }\n");
    for release in RELEASES {
        let clang = format!("clang-{release} -c warn.c -Wall -Wnonsense -lm");
        let warnings = project.shell(&format!("pgokit cc -- {clang}")).succeeds().stderr;
        for flag in ["unused-command-line-argument", "unknown-warning", "unused-var"] {
            assert_eq!(warnings.matches(&format!("[-W{flag}")).count(), 1, "{warnings}");
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_failing_source_stops_only_what_needs_it() {
    let project = Project::new();
    project.write("bad.c", "int f(void) { return missing; }\n");
    project.write("bad.o", "from an earlier build");
    let output = project.shell("pgokit cc -- clang-22 -c bad.c hello.c").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(project.has("hello.o") && !project.has("bad.o"));
    assert_eq!(output.stderr, project.shell("clang-22 -c bad.c").fails().as_bytes());

    let errors = project.shell("pgokit cc -- clang-22 bad.c hello.c").fails();
    assert_eq!(errors.as_bytes(), output.stderr, "the linker must not run");
    project.write("a.out", "from an earlier build");
    let errors = project.shell("pgokit cc -- clang-22 units.c").fails();
    assert!(errors.contains("undefined") && errors.contains("ld failed"), "{errors}");
    assert!(!project.has("a.out"));
    project.assert_no_temporary_files();
}

#[test]
#[ignore = "needs clang-22"]
fn a_build_that_is_stopped_leaves_no_temporary_files() {
    let project = Project::new();
    // Opening the pipe for writing returns once the front end has opened it for reading.
    let mut stopped = project.shell(
        "mkfifo slow.c
         pgokit cc -- clang-22 slow.c &
         exec 3>slow.c
         test -d tmp/pgokit-cc-*
         kill $!; wait $! || echo $?",
    );
    assert_eq!(stopped.succeeds().text(), "143\n");
    project.assert_no_temporary_files();
}

#[test]
#[ignore = "needs clang-22"]
fn response_files_may_exceed_the_longest_command_line() {
    let project = Project::new();
    // Linux takes no single word above 128 KiB, whatever its limit on the total.
    let long = "x".repeat(200_000);
    project.write("inner.rsp", &format!("-DLONG={long} -Wl,--defsym={long}=0"));
    project.write("outer.rsp", "-O2 hello.c @inner.rsp -o 'the \"$ program'");
    project.run("pgokit cc -- clang-22 @outer.rsp");
    project.assert_sampled("'./the \"$ program'");
}

#[test]
#[ignore = "needs clang-22"]
fn paths_may_hold_any_bytes() {
    let project = Project::new();
    project.run(
        r#"name=$(printf 'a "b\\ $c\n\377'); mkdir "$name"; cp hello.c "$name.c"
           TMPDIR="$PWD/$name" pgokit cc -- clang-22 -g "$name.c" -o "$name.out"
           mv "$name.out" program; rmdir "$name""#,
    );
    project.assert_sampled("./program");
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn every_route_from_source_to_program_is_sampled() {
    let project = Project::new();
    for release in RELEASES {
        for script in [
            "$cc -x c - <hello.c",
            "$cc -c hello.c -o - >piped.o; $cc piped.o",
            "$cc -S hello.c; $cc hello.s",
            "$cc -E hello.c -o hello.i; $cc hello.i",
            "$cc -fno-integrated-as hello.c",
            "$cc -save-temps hello.c; $cc -save-temps hello.c; test -s hello.bc",
            "$cc -x c-header work.h -o work.pch; $cc -include-pch work.pch hello.c",
            "$clang -S -emit-llvm -Xclang -disable-llvm-passes hello.c; $cc hello.ll",
            "$cc -c -emit-llvm hello.c; $clang -c hello.bc; $cc hello.o",
        ] {
            let clang = format!("clang-{release} -O1");
            let variables = format!("clang='{clang}'; cc='pgokit cc -- {clang} -Werror'");
            project.run(&format!("{variables}; rm -f a.out; {script}"));
            project.assert_sampled("./a.out");
        }
    }
    project.assert_no_temporary_files();
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn module_units_are_sampled() {
    let project = Project::new();
    project.write(
        "spin.cppm",
        "export module spin; volatile int sink;
         export void spin() { for (int i = 0; i < 1000000; i++) sink = i; }",
    );
    project.write("main.cpp", "import spin; int main() { spin(); }");
    for release in RELEASES {
        for interface in [
            "$cc -c spin.cppm -fmodule-output=spin.pcm",
            "$cc --precompile spin.cppm; $cc -c spin.pcm",
        ] {
            project.run(&format!(
                "cc='pgokit cc --burst 1 --period 100 -- clang++-{release} -std=c++20'
                 rm -f spin.pcm spin.o; {interface}
                 $cc -fmodule-file=spin=spin.pcm main.cpp spin.o"
            ));
            let total = project.train("./a.out").1.total();
            assert!((9_000.0..11_000.0).contains(&total), "{release}, {interface}: {total}");
        }
    }
}

#[test]
#[ignore = "needs clang-22 and ccache"]
fn ccache_serves_no_object_of_another_build() {
    let project = Project::new();
    project.run("mkdir masked; ln -s \"$(command -v ccache)\" masked/clang-22");
    for compiler in ["ccache clang-22", "masked/clang-22"] {
        project.run(&format!(
            "export CCACHE_DIR=$PWD/cache
             for launcher in '' 'pgokit cc --sampling off --' 'pgokit cc --' 'pgokit cc --'; do
                 $launcher {compiler} -O2 -c hello.c
             done
             pgokit cc -- {compiler} hello.o"
        ));
        project.assert_sampled("./a.out");
    }
}
