//! Builds programs with clang, and compares their probes with llvm-profdata's.
#![cfg(test)]

use std::fs;
use std::path::Path;
use std::process::Command;

use pgokit_binary::Binary;
use pgokit_binary::correlation::{DebugProbes, debug_probes, probes_yaml};

const INSTRUMENT: &str =
    "clang-22 -g -fprofile-instr-generate -mllvm -profile-correlate=debug-info";

/// Returns the command's output and its error output.
fn run(folder: &Path, command: &str) -> (String, String) {
    let words: Vec<_> = command.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{}: {error}", words[0]));
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{command}: {stderr}");
    (String::from_utf8(output.stdout).unwrap(), stderr)
}

/// Checks `a.out`'s listing, and returns its probes and LLVM's warnings.
fn compare(folder: &Path) -> (DebugProbes, Vec<String>) {
    let (yaml, stderr) = run(
        folder,
        "llvm-profdata-22 show --debug-info=a.out --show-format=yaml \
         --max-debug-info-correlation-warnings=0",
    );
    let found = debug_probes(&Binary::open(&folder.join("a.out")).unwrap()).unwrap();
    let ours = probes_yaml(&found.probes);
    ours.split('\n').zip(yaml.split('\n')).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert_eq!(ours.len(), yaml.len());
    (found, stderr.lines().map(|line| line.replacen("warning: ", "", 1)).collect())
}

fn cpp_project() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    write(
        "sub/shared.h",
        "template <class T> T twice(T x) { return x ? x + x : 1; }
         struct Shape { int area(int); int side() { return 3; } };",
    );
    write(
        "a.cpp",
        "#include \"sub/shared.h\"
         int Shape::area(int x) { return twice(x) * side(); }
         int dead(int x) { return x ? 1 : 2; }",
    );
    write(
        "b.cpp",
        "#include \"sub/shared.h\"
         static int local(int x) { return [=] { return twice(x); }(); }
         int main(int n, char **) { Shape s; return s.area(local(n)) + s.side(); }",
    );
    folder
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-profdata-22"]
fn probes_match_for_each_way_of_building() {
    let folder = cpp_project();
    let sections = "-ffunction-sections -fdata-sections -Wl,--gc-sections";
    for dwarf in ["-gdwarf-4", "-gdwarf-5"] {
        for flags in [
            "-O0",
            "-O0 -fuse-ld=lld -gz=zstd -gdwarf64",
            "-O2 -gz=zlib -fdebug-types-section",
            "-O2 -fuse-ld=lld -flto",
            "-O2 -fuse-ld=lld -flto=thin",
            &format!("-O2 {sections}"),
            &format!("-O1 -fuse-ld=lld {sections}"),
        ] {
            run(folder.path(), &format!("{INSTRUMENT} {dwarf} {flags} a.cpp b.cpp"));
            let (found, warnings) = compare(folder.path());
            assert_eq!(found.warnings, warnings, "{dwarf} {flags}");
        }
    }
}

#[test]
#[ignore = "needs clang-22 and llvm-profdata-22"]
fn units_with_split_dwarf_get_a_warning_that_llvm_lacks() {
    let folder = cpp_project();
    run(folder.path(), &format!("{INSTRUMENT} -gsplit-dwarf -c a.cpp"));
    run(folder.path(), &format!("{INSTRUMENT} a.o b.cpp"));
    let (found, warnings) = compare(folder.path());
    assert_eq!(found.warnings.len(), warnings.len() + 1);
    assert!(found.warnings.last().unwrap().contains("-gsplit-dwarf"));
}

#[test]
#[ignore = "needs clang-22 and llvm-profdata-22"]
fn quoting_matches() {
    let words = "null NULL nULL true False .nan .NaN .inf .Inf .INF inf nan 1 1. .5 . .e1 1e 1e5 \
                 1E-5 1e+5 1.e2 1.2.3 e5 0x 0x1F 0xg 0o7 0o8 0b1 -1 +1 1_0 1e999";
    let unusual = (1..0x180).chain([0x301, 0x378, 0x200b, 0x2003, 0x2028, 0x2029, 0x3000, 0x4e2d]);
    let unusual = unusual.chain([0xe000, 0xfeff, 0xfffd, 0x1f600, 0xe0001, 0x10ffff]);
    let characters = unusual.filter_map(char::from_u32);
    let names = characters.flat_map(|c| [format!("{c}a"), format!("a{c}"), format!("é{c}")]);

    // A `#line` directive can put any string where a file name goes.
    let mut source = String::from("int main(void) { return 0; }\n");
    for (at, name) in names.chain(words.split_whitespace().map(String::from)).enumerate() {
        let literal: String = name.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        source += &format!("#line 1 \"{literal}\"\nvoid f{at}(void) {{}}\n");
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.c"), source).unwrap();
    run(folder.path(), &format!("{INSTRUMENT} a.c"));
    assert!(compare(folder.path()).0.probes.len() > 1000);
}
