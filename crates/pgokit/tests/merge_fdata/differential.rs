//! Comparisons with merge-fdata 22, and llvm-bolt 22's reading of what pgokit writes.

use crate::fdata::{random_profile, sorted};
use testkit::harness::{Ran, Random, Scratch};

const PROGRAM: &str = r#"
#include <stdlib.h>
volatile int sink;
__attribute__((noinline)) int fib(int n) { return n < 2 ? n : (sink = fib(n - 1) + fib(n - 2)); }
__attribute__((noinline)) static void odd(int n) { while (n--) sink += n & 1 ? fib(3) : 1; }
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  if (n & 1) odd(n); else fib(n);
}
"#;

fn llvm(scratch: &Scratch, tool: &str, words: &str) -> Ran {
    scratch.run_program(format!("{tool}-22"), words, b"").ok()
}

/// `app`, and the profiles `9.fdata` and `12.fdata` of two instrumented runs.
fn instrumented_runs() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("app.c", PROGRAM);
    llvm(&scratch, "clang", "-O1 app.c -Wl,--emit-relocs -o app");
    llvm(&scratch, "llvm-bolt", "app -instrument -instrumentation-file=run.fdata -o counted");
    scratch.shell("for n in 9 12; do ./counted $n && mv run.fdata $n.fdata || exit; done").ok();
    scratch
}

/// What llvm-bolt makes of a profile of `app`, as YAML. It must find nothing stale.
fn as_read_by_bolt(scratch: &Scratch, profile: &str) -> String {
    let ran = llvm(scratch, "llvm-bolt", &format!("app -data {profile} -w read.yaml -o /dev/null"));
    assert!(!(ran.text() + &ran.stderr).contains("stale"), "{ran:?}");
    let read = String::from_utf8(scratch.read("read.yaml")).unwrap();
    assert!(read.contains(" fib\n"), "{read}");
    read
}

#[test]
#[ignore = "needs bolt-22"]
fn fdata_has_the_lines_that_llvm_writes() {
    let (scratch, mut random) = (Scratch::new(), Random(2));
    for name in ["a", "b", "c"] {
        let memory = format!("4 f 1 3 [unknown] 7f 2\n4 f 1 4 {name} 0 3\n");
        let branches = random_profile(&mut random, 3000) + &memory;
        scratch.write(&format!("branches/{name}"), &branches);
        scratch.write(&format!("bolted/{name}"), format!("boltedcollection\n{branches}"));
        scratch
            .write(&format!("samples/{name}"), format!("no_lbr\n1 f 1 2\n1 {name} a 3\n{memory}"));
    }
    for folder in ["branches", "bolted", "samples"] {
        let ours = scratch.run(&format!("merge-fdata {folder}")).quiet().text();
        assert!(sorted(&ours) == sorted(&llvm(&scratch, "merge-fdata", folder).text()), "{folder}");
    }
}

#[test]
#[ignore = "needs clang-22, bolt-22 and libbolt-22-dev"]
fn llvm_bolt_reads_merged_instrumentation_as_it_reads_llvms() {
    let scratch = instrumented_runs();
    scratch.run("merge-fdata 9.fdata 12.fdata -o ours").quiet();
    llvm(&scratch, "merge-fdata", "9.fdata 12.fdata -o theirs");
    assert_eq!(as_read_by_bolt(&scratch, "ours"), as_read_by_bolt(&scratch, "theirs"));

    // Both header lines, and a sum that saturates.
    scratch.write("samples", format!("boltedcollection\nno_lbr cycles\n1 fib 0 {}\n", i64::MAX));
    scratch.run("merge-fdata samples samples -o ours").warns(&["overflowed"]);
    assert!(as_read_by_bolt(&scratch, "ours").contains("cycles"));
}

#[test]
#[ignore = "needs clang-22, bolt-22 and libbolt-22-dev"]
fn llvm_bolt_reads_merged_yaml_as_it_reads_llvms() {
    let scratch = instrumented_runs();
    for run in ["9", "12"] {
        scratch.write(&format!("{run}.yaml"), as_read_by_bolt(&scratch, &format!("{run}.fdata")));
    }
    // Merging one file renumbers its functions, after which LLVM's tool would refuse the pair.
    scratch.run("merge-fdata 12.yaml -o renumbered.yaml").quiet();
    scratch.run("merge-fdata 9.yaml renumbered.yaml -o ours.yaml").quiet();
    llvm(&scratch, "merge-fdata", "9.yaml 12.yaml -o theirs.yaml");
    // LLVM's tool keeps only the first file's count of entries from outside.
    let [ours, theirs] = ["ours.yaml", "theirs.yaml"].map(|profile| {
        let read = as_read_by_bolt(&scratch, profile);
        read.lines().filter(|line| !line.contains("extern:")).collect::<Vec<_>>().join("\n")
    });
    assert_eq!(ours, theirs);

    for count in ["exec", "branches"] {
        let words = format!("-q --print={count} 9.yaml 12.yaml");
        let ours = scratch.run(&format!("merge-fdata {words}")).warns(&["fib : "]).stderr;
        let theirs = llvm(&scratch, "merge-fdata", &words).stderr;
        assert!(theirs.ends_with(&ours), "{ours}\n{theirs}");
    }
}
