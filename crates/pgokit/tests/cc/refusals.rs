//! What cannot be sampled is refused, and nothing is built.

use crate::project::{Project, RELEASES};
use testkit::harness::Expect;

#[track_caller]
fn assert_refused(project: &Project, command: &str, words: &[&str]) {
    let message = project.shell(&format!("pgokit cc {command} -c hello.c -o refused.o")).fails();
    assert!(message.starts_with("error: "), "{command}: {message}");
    assert!(words.iter().all(|word| message.contains(word)), "{command}: {message}");
    assert!(!project.has("refused.o"), "{command}");
    project.assert_no_temporary_files();
}

#[test]
fn usage_errors_come_before_the_compiler_is_run() {
    let project = Project::new();
    for (options, cause) in [
        ("--period 0", "the period is 0"),
        ("--burst 0", "the burst is 0"),
        ("--burst 11 --period 10", "is above the period"),
        ("--sampling adaptive --burst 10", "only to burst sampling"),
        ("", "no-such-compiler: cannot run it"),
    ] {
        assert_refused(&project, &format!("{options} -- no-such-compiler"), &[cause]);
    }
}

#[test]
#[ignore = "needs gcc, clang-16 and clang-22"]
fn other_compilers_and_targets() {
    let project = Project::new();
    for (command, words) in [
        ("-- gcc", ["not clang", "name a clang"]),
        ("--sampling off -- gcc", ["not clang", "name a clang"]),
        ("-- true", ["not clang", "name a clang"]),
        ("-- clang-16", ["clang 16", "--sampling off"]),
        ("-- clang-22 -cc1", ["-cc1", "driver"]),
        ("-- clang-22 --driver-mode=cl", ["windows-msvc", "--sampling off"]),
        ("-- clang-22 --target=arm64-apple-macos", ["apple", "--sampling off"]),
        ("-- clang-22 --target=wasm32-wasi", ["wasm32", "--sampling off"]),
        ("-- clang-22 -x hip -nogpuinc -nogpulib", ["amdgcn", "--sampling off"]),
    ] {
        assert_refused(&project, command, &words);
    }
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn flags_that_would_leave_the_build_wrong() {
    let project = Project::new();
    project.run("pgokit cc -- clang-19 -c -emit-llvm hello.c; pgokit cc -- clang-19 hello.c");
    project.train("./a.out");
    project.write("flags.rsp", "-fno-profile-generate");
    project.write("flags.cfg", "-mllvm --sampled-instrumentation=true");
    for release in RELEASES {
        for (flags, named) in [
            ("-fno-profile-generate", "-fno-profile-generate"),
            ("@flags.rsp", "-fno-profile-generate"),
            ("--config=./flags.cfg", "-sampled-instrumentation"),
            ("-fprofile-use=merged.profdata", "-fprofile-use"),
            ("-fprofile-instr-use=merged.profdata", "-fprofile-instr-use"),
            ("-fprofile-instr-generate -fcoverage-mapping", "-fprofile-instr-generate"),
            ("-fcs-profile-generate", "-fcs-profile-generate"),
            ("--coverage", "--coverage"),
            ("-flto -ffat-lto-objects", "-ffat-lto-objects"),
            ("-flto=thin -fsplit-lto-unit", "-fsplit-lto-unit"),
            ("-fembed-bitcode", "-fembed-bitcode"),
            ("-x ir -fthinlto-index=hello.bc", "-fthinlto-index"),
            ("-fsanitize=thread,undefined", "-fsanitize=thread"),
            ("-Xclang -disable-llvm-passes", "-disable-llvm-passes"),
            ("-save-temps -Xclang -disable-llvm-passes", "-disable-llvm-passes"),
            ("-mllvm -pgo-block-coverage", "-pgo-block-coverage"),
            ("-mllvm -pgo-function-entry-coverage", "-pgo-function-entry-coverage"),
            ("-mllvm -do-counter-promotion", "-do-counter-promotion"),
        ] {
            assert_refused(&project, &format!("-- clang-{release} {flags}"), &[named]);
        }
        let clang = format!("pgokit cc -- clang-{release} -c");
        let message = project.shell(&format!("{clang} hello.bc")).fails();
        assert!(message.contains("hello.bc: this IR is instrumented already"), "{message}");
        project.run(&format!("{clang} hello.c -mllvm -do-counter-promotion=false"));
    }
    assert_refused(&project, "--sampling off -- clang-22 @flags.rsp", &["-fno-profile-generate"]);
    project.run("pgokit cc --sampling off -- clang-22 -c hello.c -fembed-bitcode");
}

/// A static program that runs clang-22 under its own name stands in for a static clang.
#[test]
#[ignore = "needs clang-19 and clang-22"]
fn a_clang_that_loads_no_library() {
    let project = Project::new();
    project.write(
        "static.c",
        r#"#include <stdlib.h>
           #include <unistd.h>
           int main(int argc, char **argv) {
               unsetenv("LD_TRACE_LOADED_OBJECTS");
               return execvp("clang-22", argv);
           }"#,
    );
    project.run("mkdir -p static/bin static/lib; clang-22 -static static.c -o static/bin/clang");
    // The first flag keeps clang from resolving its own path, and so from finding its headers.
    let command = "-- $PWD/static/bin/clang -no-canonical-prefixes \
                   -resource-dir=$(clang-22 -print-resource-dir)";
    assert_refused(&project, command, &["loads no libLLVM", "--sampling off"]);

    let install = |release: u32| {
        let library = format!("$(ldd $(command -v clang-{release}) | grep -o '/.*libLLVM[^ ]*')");
        project.run(&format!("ln -sf {library} static/lib/libLLVM.so"));
    };
    install(19);
    assert_refused(&project, command, &["it is LLVM 19", "the compiler is clang 22"]);
    install(22);
    project.run(&format!("pgokit cc {command} hello.c"));
    project.assert_sampled("./a.out");
}
