//! The command line.

use super::*;

#[test]
fn a_flag_that_is_not_supported_is_refused_by_name() {
    let scratch = Scratch::new();
    for flag in
        ["show-disassembly-only", "llvm-sample-profile", "data-access-perftrace", "no-such-flag"]
    {
        scratch
            .run(&format!("profgen -binary a -ps b -output c -{flag}=1"))
            .fails(&[&format!("--{flag}")]);
    }
}

#[test]
fn an_output_replaces_neither_an_input_nor_another_output() {
    let scratch = Scratch::new();
    scratch.write("app", "binary").write("script", "text");
    for output in ["app", "./script"] {
        scratch
            .run(&format!("profgen --binary app --ps script -o {output}"))
            .fails(&["cannot be the same"]);
    }
    scratch.run("profgen --binary app --binary b --ps script -o x -o ./x").fails(&["two binaries"]);
    assert_eq!([scratch.read("app"), scratch.read("script")].concat(), b"binarytext");
}

#[test]
#[cfg(unix)]
fn it_answers_to_llvm_s_name() {
    let scratch = Scratch::new();
    scratch.run("link-tools tools").quiet();
    let tool = |words| scratch.run_program(scratch.path("tools/llvm-profgen"), words, b"");
    assert!(tool("--version").quiet().text().contains("LLVM version 22"));
    tool("-binary=missing -use-offset=0 -pd x -o y").fails(&["missing: cannot read the binary"]);
}

#[test]
#[ignore = "needs llvm-profgen"]
fn each_flag_that_llvm_profgen_lists_is_known() {
    let scratch = Scratch::new();
    let help = scratch.run_program("llvm-profgen-22", "--help-hidden", b"").ok().text();
    let own = help.split_once("ProfGen Options:").unwrap().1;
    let flags = Vec::from_iter(
        own.lines().filter_map(|it| it.strip_prefix("  --")?.split([' ', '=']).next()),
    );
    assert!(flags.len() > 30);
    for flag in flags {
        let ran = scratch.run(&format!("profgen --{flag}=1"));
        assert!(!ran.stderr.contains("unexpected argument"), "{}", ran.stderr);
    }
}
