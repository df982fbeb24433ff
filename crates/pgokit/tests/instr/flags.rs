//! Every flag that llvm-profdata 22 lists does the same here, or the manual says why it does not.

use testkit::harness::{PGOKIT, Scratch, corpus_bytes, lines};

const LLVM: &str = "llvm-profdata-22";

/// Command lines for which both tools write the same. `%` is a stored profile of clang 22.
const EXAMPLES: &[&str] = &[
    "merge --instr --text %c-ir.profraw --weighted-input=3,%c-ir-run2.profraw --sparse -j=1",
    "merge --binary --num-threads=1 -f=list -r=renames",
    "merge --extbinary --input-files=list --remapping-file=renames",
    "merge --input-files=list --dump-input-file-list",
    "merge --text %c-ir.profraw list --failure-mode=all --function=a --no-function=main",
    "merge --keep-vtable-symbols %cpp-vtable.profraw",
    "merge --binary-file=%c-binary-correlate.bin %c-binary-correlate.profraw",
    "merge --debug-info=%c-debug-correlate.bin %c-debug-correlate.profraw \
     --max-debug-info-correlation-warnings=1",
    "merge --debug-file-directory=debug --correlate=binary %c-binary-correlate.profraw",
    "merge %c-temporal.profraw %c-temporal-run2.profraw -j=1 --temporal-profile-max-trace-length=3 \
     --temporal-profile-trace-reservoir-size=1",
    "merge %../../memprof/pie.memprofraw --profiled-binary=%../../memprof/pie.debug \
     --memprof-version=4 --memprof-random-hotness --memprof-random-hotness-seed=7",
    "merge %../../memprof/pie.memprofraw --profiled-binary=%../../memprof/pie.debug \
     --memprof-full-schema",
    "merge cold --supplement-instr-with-sample=hot --zero-counter-threshold=0.1 \
     --suppl-min-size-threshold=2 --instr-prof-cold-threshold=5",
    "merge --sample %../../sample/lines-1.prof --use-md5 --compress-all-sections --split-layout \
     --gen-partial-profile --drop-profile-symbol-list --prof-sym-list=renames",
    "merge --sample %../../sample/lines-1.prof --convert-sample-profile-layout=flat \
     --output-size-limit=1700",
    "merge --sample --text %../../sample/contexts-1.prof --sample-merge-cold-context \
     --sample-trim-cold-context --sample-frame-depth-for-cold-context=2 \
     --profile-summary-cold-count=500",
    "show --instr %c-ir.profdata --all-functions --counts --ic-targets --memop-sizes --topn=2 \
     --binary-ids --profile-version --detailed-summary --detailed-summary-cutoffs=500000",
    "show %c-ir.profdata --value-cutoff=100 --list-below-cutoff",
    "show %c-ir.profdata --hot-func-list",
    "show %c-ir.profdata --covered",
    "show %c-ir.profdata --text --function=main",
    "show %c-ir+cs.profdata --showcs",
    "show %cpp-vtable.keep.profdata --all-functions --show-vtables",
    "show %c-temporal.profdata --temporal-profile-traces",
    "show --debug-info=%c-debug-correlate.bin --show-format=yaml \
     --max-debug-info-correlation-warnings=1",
    "show --sample %../../sample/lines-1.prof --show-prof-sym-list",
    "show --sample %../../sample/lines-1.prof --show-sec-info-only",
    "show --sample %../../sample/lines-1.prof --json",
    "show --memory %../../memprof/pie.memprofraw --profiled-binary=%../../memprof/pie.debug",
    "overlap --instr %c-ir.profdata %c-ir-run2.profdata --function=main --value-cutoff=1000000",
    "overlap --cs %c-cs.profdata %c-cs.profdata",
    "overlap --sample %../../sample/lines-1.prof %../../sample/lines-2.prof --similarity-cutoff=900000",
    "order %c-temporal.profdata --num-test-traces=0",
];

/// What a tool writes to its output and to standard output.
fn result(scratch: &Scratch, example: &str, is_ours: bool, output_flag: &str) -> Vec<u8> {
    let mut words = format!("{} {output_flag}=out", example.replace('%', "%clang-22/"));
    let is_indexed = example.starts_with("merge")
        && !example.contains("--sample")
        && !example.contains("--text");
    if is_ours && is_indexed {
        words += " --indexed-version=13";
    }
    scratch.write("out", "");
    let ran = scratch.run_program(if is_ours { *PGOKIT } else { LLVM }, &words, b"");
    [ran.ok().stdout, scratch.read("out")].concat()
}

fn inputs() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a", corpus_bytes("clang-22/c-ir.profraw")).write("list", "2,a\n");
    scratch.write("renames", "main start\n").write("hot", "f:9000:100\n 1: 9000\n");
    scratch.write("cold", lines(":ir f 1 4 1 0 2 3 g 2 1 100000"));
    let id =
        pgokit_base::bytes::hex(&corpus_bytes("clang-22/c-binary-correlate.profraw")[136..156]);
    let place = format!("debug/.build-id/{}/{}.debug", &id[..2], &id[2..]);
    scratch.write(&place, corpus_bytes("clang-22/c-binary-correlate.bin"));
    scratch
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn each_flag_works_or_stands_in_the_compatibility_table() {
    let scratch = inputs();
    for (example, output_flag) in EXAMPLES.iter().zip(["-o", "--output"].into_iter().cycle()) {
        let theirs = result(&scratch, example, false, output_flag);
        assert!(!theirs.is_empty(), "{example}");
        assert!(result(&scratch, example, true, output_flag) == theirs, "{example}");
    }

    let manual = String::from_utf8(corpus_bytes("../../docs/compatibility.md")).unwrap();
    let table =
        manual.split_once("| Flag | Why it differs |").unwrap().1.split_once("\n\n").unwrap().0;
    let excused: Vec<_> = table.lines().filter_map(|row| row.split('|').nth(1)).collect();
    for command in ["merge", "show", "overlap", "order"] {
        let help =
            scratch.run_program(LLVM, &format!("{command} --help-list-hidden"), b"").ok().text();
        let words = help.lines().filter_map(|line| line.split_whitespace().next());
        let flags: Vec<_> = words.filter(|word| word.starts_with('-')).map(name).collect();
        assert!(flags.len() >= 10, "{help}");
        let examples = EXAMPLES.iter().filter(|example| example.starts_with(command));
        let tried = Vec::from_iter(
            examples.flat_map(|it| it.split(' ')).chain(["-o", "--output"]).map(name),
        );
        for flag in flags {
            let is_excused = excused.iter().any(|cell| cell.contains(&format!("`{flag}`")));
            assert!(
                tried.contains(&flag) || is_excused,
                "{command} {flag} has no example and no row"
            );
            let said = scratch.run(&format!("{command} {flag}")).stderr;
            assert!(!said.contains("unexpected argument"), "{command} {flag}: {said}");
        }
    }
}

fn name(word: &str) -> &str {
    word.split('=').next().unwrap()
}
