//! pgokit beside llvm-profdata 22, on the same inputs. docs/compatibility.md
//! names the cases that are left out because they differ on purpose.

use testkit::harness::raw_builder::{IR, LINUX, Machine, SINGLE_BYTE, TEMPORAL, random_files};
use testkit::harness::{Random, Scratch, corpus_files, lines};

const LLVM: &str = "llvm-profdata-22";

#[track_caller]
fn same(scratch: &Scratch, words: &str) {
    let (ours, theirs) = (scratch.run(words), scratch.run_program(LLVM, words, b""));
    assert_eq!(ours.code, theirs.code, "{words}\nours: {}\ntheirs: {}", ours.stderr, theirs.stderr);
    assert_eq!(ours.text(), theirs.text(), "{words}");
}

#[track_caller]
fn same_merge(scratch: &Scratch, words: &str) {
    scratch.run(&format!("merge --indexed-version 13 {words} -o ours")).ok();
    scratch.run_program(LLVM, &format!("merge -j 1 {words} -o theirs"), b"").ok();
    assert!(scratch.read("ours") == scratch.read("theirs"), "{words}");
    same(scratch, &format!("merge -j 1 --text {words}"));
}

/// Writes files named by their index, and returns the names.
fn save(scratch: &Scratch, files: &[Vec<u8>]) -> String {
    let name = |(index, file)| {
        scratch.write(&format!("{index}"), file);
        format!("{index} ")
    };
    files.iter().enumerate().map(name).collect()
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn merges_of_random_programs_are_byte_identical() {
    let scratch = Scratch::new();
    scratch.write("map", "f1 f2\nf3 renamed\n");
    for seed in 0..80 {
        let random = &mut Random(seed);
        let machine = Machine {
            pointer_size: random.pick(&[4, 8]),
            big_endian: random.pick(&[false, true]),
            windows: random.pick(&[false, true]),
            ..LINUX
        };
        let flags = random.pick(&[0, IR, IR, IR | TEMPORAL, IR | SINGLE_BYTE | TEMPORAL]);
        let inputs = save(&scratch, &random_files(random, machine, flags, seed % 2 == 0));
        let options = random.pick(&[
            "",
            "-sparse",
            "--function=f[12] --no-function=1$",
            "-r map",
            "--temporal-profile-max-trace-length=5",
        ]);
        same_merge(&scratch, &format!("{options} {inputs}"));
        scratch.write("again", scratch.read("theirs"));
        same_merge(&scratch, &format!("{options} again {inputs} again"));
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn large_tables_many_hashes_and_many_vtables_are_byte_identical() {
    let (scratch, random) = (Scratch::new(), &mut Random(1));
    for count in [0, 1, 2, 3, 47, 48, 49, 96, 700, 5000] {
        let record = |n: usize| {
            let name = if n.is_multiple_of(5) { "main".to_owned() } else { format!("f{n}") };
            format!(
                "{name} {} 1 {} 1 2 1 1 _ZTV{}:3 ",
                random.next() >> 3,
                random.below(99),
                random.below(9999)
            )
        };
        scratch.write("a", lines(&format!(":csir {}", (0..count).map(record).collect::<String>())));
        same_merge(&scratch, "--keep-vtable-symbols --weighted-input=7,a");
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn the_sampled_traces_of_one_file_are_byte_identical() {
    let (scratch, random) = (Scratch::new(), &mut Random(1));
    for _ in 0..10 {
        let file = {
            let kept = 3 + random.below(30);
            let traces: String = (0..kept)
                .map(|_| format!("{} a,f{},b ", 1 + random.below(5), random.below(50)))
                .collect();
            let records: String = (0..50).map(|n| format!("f{n} 1 1 1 ")).collect();
            lines(&format!(
                ":ir :temporal_prof_traces {kept} {kept} {traces} a 1 1 1 b 1 1 1 {records}"
            ))
            .into_bytes()
        };
        let inputs = save(&scratch, &[file]);
        same_merge(&scratch, &format!("--temporal-profile-trace-reservoir-size=8 {inputs}"));
        same(&scratch, "order --num-test-traces=2 theirs");
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn show_prints_the_same() {
    let scratch = Scratch::new();
    let readable = |name: &String| {
        let left_out = ["correlate.profraw", "shared.profraw", "memprof"]
            .iter()
            .any(|part| name.contains(part));
        let current = ["clang-22", "clang-19-s390x", "rustc"]
            .iter()
            .any(|producer| name.starts_with(producer));
        !left_out && (current || name.starts_with("clang-13/") && name.ends_with("data"))
    };
    let mut files: Vec<_> = [".profraw", ".profdata"]
        .iter()
        .flat_map(|e| corpus_files(e))
        .filter(readable)
        .map(|name| format!("%{name}"))
        .collect();
    scratch.write(
        "pseudo",
        lines(":ir a 1 2 18446744073709551615 0 b 1 1 18446744073709551614 main 1 2 7 900"),
    );
    files.extend(
        ["pseudo", "%clang-22/c-temporal.proftext", "%clang-22/cpp-vtable.keep.proftext"]
            .map(String::from),
    );
    for file in files {
        for flags in [
            "--all-functions --counts --ic-targets --memop-sizes --show-vtables --binary-ids --profile-version",
            "--detailed-summary --topn=3 --hot-func-list --temporal-profile-traces",
            "--showcs --function=a --detailed-summary --detailed-summary-cutoffs=999999,1,333333",
            "--value-cutoff=50 --list-below-cutoff --function=a",
            "--value-cutoff=50 --all-functions --topn=99",
            "--all-functions --text",
            "--covered",
        ] {
            same(&scratch, &format!("show {flags} {file}"));
        }
    }
    for flags in ["", "--show-prof-sym-list --detailed-summary", "--show-format=yaml"] {
        same(&scratch, &format!("show --debug-info=%clang-22/c-debug-correlate.bin {flags}"));
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn overlap_prints_the_same() {
    let scratch = Scratch::new();
    for (base, test) in [
        ("c-ir", "c-ir-run2"),
        ("c-mcdc", "c-mcdc-run2"),
        ("c-ir", "cpp-vtable"),
        ("cpp-vtable", "cpp-vtable"),
    ] {
        for flags in ["", "--function=a", "--value-cutoff=30", "--cs"] {
            same(
                &scratch,
                &format!("overlap {flags} %clang-22/{base}.profdata %clang-22/{test}.profraw"),
            );
        }
    }
    for seed in 0..30 {
        let files = random_files(&mut Random(seed), LINUX, IR, false);
        save(&scratch, &files);
        for (name, input) in [("base", 0), ("test", files.len() - 1)] {
            scratch.run(&format!("merge {input} -o {name}")).ok();
        }
        same(&scratch, "overlap --value-cutoff=7 base test");
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn exit_codes_are_the_same() {
    let scratch = Scratch::new();
    scratch
        .write("good", lines(":ir f 1 1 5"))
        .write("bad", [1; 64])
        .write("empty", "")
        .write("list", "3,good\n\n# no\ngood");
    for words in [
        "merge -o out",
        "merge -o out missing",
        "merge -o out --failure-mode=all good missing",
        "merge -o out good bad",
        "merge -o out --failure-mode=all good bad",
        "merge -o out --failure-mode=all bad bad",
        "merge --dump-input-file-list -f empty -f list -f list",
        "merge -o out good -f= -r= --debug-info= --binary-file= --correlate=",
        "merge -o out --failure-mode=warn bad",
        "merge -o out empty",
        "merge -o out --weighted-input=0,good",
        "merge -o out -sparse=yes good",
        "merge -o out --no-such-flag good",
        "merge -o out --function=( good",
        "merge -o no/such/folder good",
        "merge -o out --correlate=binary good",
        "merge -o out --debuginfod good",
        "merge --dump-input-file-list -f list --weighted-input=2,good good",
        "show empty",
        "show bad",
        "show",
        "show --show-format=yaml good",
        "overlap good",
        "overlap good empty",
        "order good",
        "order --num-test-traces=1 good",
        "frobnicate",
    ] {
        same(&scratch, words);
    }
}

#[test]
#[ignore = "needs llvm-profdata-16, -19 and -22"]
fn each_release_reads_the_versions_meant_for_it() {
    let scratch = Scratch::new();
    for (release, newest) in [(16, 9), (19, 12), (22, 13)] {
        let tool = format!("llvm-profdata-{release}");
        for case in ["cpp-ir", "cpp-fe"] {
            let expected = scratch
                .run_program(&tool, &format!("merge -text %clang-{release}/{case}.profraw"), b"")
                .ok();
            for version in 7..=newest {
                scratch
                    .run(&format!(
                        "merge --indexed-version {version} %clang-{release}/{case}.profraw -o ours"
                    ))
                    .ok();
                assert_eq!(
                    scratch.run_program(&tool, "merge -text ours", b"").quiet().text(),
                    expected.text()
                );
            }
        }
    }
}
