//! Builds the programs in `testdata/programs` in many ways, and compares every function.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::oracle::{differences, run};
use crate::{listing, testdata};

/// gcc finds lld only under its plain name, which Debian keeps in this folder.
const LINKERS: [&str; 3] =
    ["-fuse-ld=bfd", "-fuse-ld=lld -B/usr/lib/llvm-22/bin", "-B/usr/libexec/mold"];
const RELOCATIONS: [&str; 2] = ["", "-Wl,--emit-relocs"];

fn folder_with(source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(testdata("programs").join(source), folder.path().join(source)).unwrap();
    folder
}

fn check(folder: &Path, command: &str) {
    run(folder, command);
    assert_eq!(differences(folder, "a.out"), [""; 0], "{command}");
}

fn check_every_link(compiler: &str, source: &str) {
    let folder = folder_with(source);
    for (compile, link) in [("-fpie", "-pie"), ("-fno-pie", "-no-pie"), ("-fpic", "-shared")] {
        run(folder.path(), &format!("{compiler} -O2 {compile} -c {source} -o a.o"));
        for linker in LINKERS {
            for relocations in RELOCATIONS {
                check(folder.path(), &format!("{compiler} a.o {link} {linker} {relocations}"));
            }
        }
    }
}

#[test]
#[ignore = "needs bolt-22, gcc, g++, lld-22 and mold"]
fn gcc() {
    check_every_link("gcc", "switches.c");
    check_every_link("g++", "exceptions.cpp");
}

#[test]
#[ignore = "needs bolt-22, clang-22, lld-22 and mold"]
fn clang() {
    check_every_link("clang-22", "switches.c");
    check_every_link("clang++-22", "exceptions.cpp");
}

#[test]
#[ignore = "needs bolt-22, g++-aarch64-linux-gnu, clang-22, lld-22 and mold"]
fn aarch64() {
    check_every_link("aarch64-linux-gnu-gcc", "switches.c");
    check_every_link("aarch64-linux-gnu-g++", "exceptions.cpp");
    let folder = folder_with("switches.c");
    for relocations in RELOCATIONS {
        let target = "--target=aarch64-linux-gnu -fuse-ld=lld -mbranch-protection=standard";
        check(folder.path(), &format!("clang-22 {target} -O2 switches.c {relocations}"));
    }
}

#[test]
#[ignore = "needs bolt-22 and rustc"]
fn rust() {
    let folder = folder_with("panics.rs");
    for flags in ["", "-Clink-arg=-Wl,--emit-relocs"] {
        check(folder.path(), &format!("rustc -O panics.rs -o a.out {flags}"));
    }
}

#[test]
#[ignore = "needs bolt-22, gcc and clang-22"]
fn unusual_code() {
    for (source, compiler) in [
        ("handwritten.c", "gcc -O2"),
        ("switches.c", "gcc -O0"),
        ("switches.c", "gcc -O2 -fcf-protection -Wl,-z,ibtplt"),
        ("switches.c", "gcc -O2 -fno-plt -Wl,-z,pack-relative-relocs"),
        ("switches.c", "clang-22 -Os"),
        ("switches.c", "clang-22 -O3 -march=x86-64-v4"),
    ] {
        let folder = folder_with(source);
        for relocations in RELOCATIONS {
            check(folder.path(), &format!("{compiler} {source} {relocations}"));
        }
    }
}

#[test]
#[ignore = "needs bolt-22 and g++"]
fn stripped() {
    let folder = folder_with("exceptions.cpp");
    for flags in ["", "-fpic -shared"] {
        check(folder.path(), &format!("g++ -O2 -s {flags} exceptions.cpp"));
        assert!(crate::open(&folder.path().join("a.out")).unwrap().is_stripped());
    }
}

#[test]
#[ignore = "needs bolt-22 and clang-22"]
fn rewritten_by_bolt() {
    let folder = folder_with("switches.c");
    let folder = folder.path();
    check(folder, "clang-22 -O2 switches.c -Wl,--emit-relocs");
    run(folder, "llvm-bolt-22 a.out -o bolted -data all.fdata -enable-bat -reorder-blocks=ext-tsp");
    let program = crate::open(&folder.join("bolted")).unwrap();
    assert!(program.section(".note.bolt_bat").unwrap().is_some());

    let enter = |id| format!("B X:0 {:x} 1 0\n", program.address(id).0);
    fs::write(folder.join("all.preagg"), program.functions().map(enter).collect::<String>())
        .unwrap();
    run(folder, "perf2bolt-22 bolted --pa -p all.preagg -o all.fdata");
    let fdata = fs::read_to_string(folder.join("all.fdata")).unwrap();
    for id in program.functions() {
        let name = String::from_utf8(program.name_with_file(id)).unwrap();
        assert!(fdata.contains(&format!(" 1 {name} 0 0 1\n")), "{}", listing::name(&program, id));
    }
    assert!(fdata.contains(" next/switches.c/1 "));
}
