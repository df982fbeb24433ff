//! `pgokit cc` under make and CMake.

use crate::project::Project;
use testkit::harness::Expect;

#[test]
#[ignore = "needs clang-19 and make"]
fn as_cc_and_cxx_in_a_makefile() {
    let project = Project::new();
    let make = "make CC='pgokit cc -- clang-19' CXX='pgokit cc -- clang++-19'";
    project.run(make);
    project.assert_sampled("./hello");
    assert!(project.train("./exceptions").1.total() > 0.0);
    project.run(&format!("{make} --question hello"));
    project.shell(&format!("{make} --question --what-if=work.h hello")).fails();
}

/// Configures and builds, and returns what the project's checks found.
fn cmake(project: &Project, variables: &str) -> String {
    let configure = format!("rm -rf build; {variables} cmake -B build -DCMAKE_BUILD_TYPE=Release");
    let log = project.shell(&configure).succeeds_quietly();
    project.run("cmake --build build");
    let found = |line: &&str| line.starts_with("-- checks") || line.starts_with("-- implicit");
    log.lines().filter(found).collect()
}

#[test]
#[ignore = "needs clang-22, cmake and make"]
fn as_cmakes_launcher_or_compiler() {
    let project = Project::new();
    let clang = "CC=clang-22 CXX=clang++-22";
    let expected = cmake(&project, clang);
    assert!(expected.contains("Clang 1,,1,,4") && expected.contains("stdc++"), "{expected}");

    let launchers = ["C_COMPILER", "CXX_COMPILER", "C_LINKER", "CXX_LINKER"]
        .map(|tool| format!("CMAKE_{tool}_LAUNCHER='pgokit;cc;--'"));
    let launched = format!("{clang} {}", launchers.join(" "));
    for variables in [&launched, "CC='pgokit cc -- clang-22' CXX='pgokit cc -- clang++-22'"] {
        assert_eq!(cmake(&project, variables), expected, "{variables}");
        project.assert_sampled("build/hello");
    }
}
