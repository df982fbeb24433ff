//! With each compiler and linker, the runtime gives the profile that LLVM's own does.

use crate::project::Project;

/// Builds a C++ program with virtual calls and copies both ways, and runs it twice.
#[track_caller]
fn assert_same_as_stock(release: u32, flags: &str, name: &str) {
    let project = Project::new();
    let source = format!("{}/../../testdata/instr/src/shapes.cpp", env!("CARGO_MANIFEST_DIR"));
    let compile = format!("clang++-{release} -O2 {flags} '{source}'");
    let text = |folder: &str| {
        let merge = format!("llvm-profdata-{release} merge --text {folder} | grep -v '^#'");
        project.run(&format!("{merge} | sort"))
    };
    project.run(&format!(
        "{compile} -fprofile-generate -o theirs; \"$0\" cc --sampling off -- {compile} -o ours
         for rounds in 100 37; do
           LLVM_PROFILE_FILE=stock/%p ./theirs $rounds; LLVM_PROFILE_FILE=kept/{name} ./ours $rounds
         done"
    ));
    assert_eq!(text("kept"), text("stock"), "{release} {flags}");
}

/// The counters are in the file only if the linker gave them pages of their own.
#[track_caller]
fn assert_survives_a_kill(compiler: &str) {
    let project = Project::new();
    project.run(&format!(
        "\"$0\" cc --sampling off -- {compiler} -O2 -o steps 2> /dev/null
         ./steps 1 fork 20 end 300 kill || true"
    ));
    project.merge("default_*").assert_steps(321);
}

#[test]
#[ignore = "needs clang 16, 19 and 22"]
fn each_release_gives_its_own_profile() {
    for release in [16, 19, 22] {
        assert_same_as_stock(release, "", "%m");
        assert_survives_a_kill(&format!("clang-{release} steps.c"));
    }
}

#[test]
#[ignore = "needs clang"]
fn vtables_and_other_kinds_of_counter_are_kept() {
    assert_same_as_stock(22, "-mllvm -enable-vtable-value-profiling", "%m");
    // This kind is left to LLVM's runtime.
    assert_same_as_stock(22, "-mllvm -pgo-block-coverage", "%p");
}

#[test]
#[ignore = "needs clang, lld and mold"]
fn each_linker_gives_the_counters_their_own_pages() {
    for flags in [
        "-fuse-ld=bfd -static",
        "-fuse-ld=bfd -Wl,--gc-sections -s",
        "-fuse-ld=gold -Wl,--gc-sections",
        "-fuse-ld=lld -ffunction-sections -Wl,--gc-sections",
        "-fuse-ld=lld -flto=thin",
        "-fuse-ld=mold -Wl,--gc-sections",
        "-fprofile-continuous",
        "-fsanitize=address",
    ] {
        assert_survives_a_kill(&format!("clang-22 steps.c {flags}"));
    }
}
