//! `show` and `overlap` beside llvm-profdata 22, on the same inputs.

use crate::{llvm, with_files};
use testkit::harness::random_samples::{self, KINDS};
use testkit::harness::{Random, Scratch, corpus};

const STORED: [&str; 4] = ["lines", "probes", "contexts", "preinlined"];

/// The ways to write a profile. The last two cannot hold contexts.
const FORMATS: [&str; 6] = [
    "--text",
    "--extbinary --prof-sym-list=symbols --gen-partial-profile",
    "--extbinary --prof-sym-list=symbols --compress-all-sections",
    "--extbinary --prof-sym-list=symbols --use-md5",
    "--binary",
    "--extbinary --split-layout",
];

/// The one allowed difference: rows that tie are in the order of LLVM's hash table there, and in
/// that of the profile here. `--topn` may cut among them, so then only their totals are compared.
fn settled(text: &str, is_cut: bool) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    if let Some(heading) = lines.iter().position(|line| line.ends_with("  Function name")) {
        let column = if lines[heading].starts_with("Base weight") { 6 } else { 0 };
        let key = |line| str::split_whitespace(line).nth(column).unwrap();
        let rows = &mut lines[heading + 1..];
        rows.chunk_by_mut(|a, b| key(a) == key(b)).for_each(<[_]>::sort_unstable);
        if is_cut {
            rows.iter_mut().for_each(|row| *row = key(row));
        }
    }
    lines.join("\n")
}

#[track_caller]
fn agree(scratch: &Scratch, words: &str) {
    let (ours, theirs) = (scratch.run(words).ok().text(), llvm(scratch, words).ok().text());
    let is_cut = words.contains("--topn");
    let [ours, theirs] = [ours, theirs].map(|it| (settled(&it, is_cut), it.ends_with('\n')));
    let difference = ours.0.lines().zip(theirs.0.lines()).find(|(ours, theirs)| ours != theirs);
    assert_eq!(difference, None, "{words}");
    assert_eq!(ours, theirs, "{words}");
}

fn convert(scratch: &Scratch, input: &str, format: &str, output: &str) {
    scratch.write("symbols", "zeta\nalpha\n_Z3fooi\n");
    llvm(scratch, &format!("merge --sample {input} {format} -o {output}")).ok();
}

fn show_agrees(scratch: &Scratch, input: &str, name: Option<&str>, is_plain: bool) {
    for format in if is_plain { &FORMATS[..] } else { &FORMATS[..4] } {
        convert(scratch, input, format, "p");
        let symbols = if format.contains("symbols") { "--show-prof-sym-list" } else { "" };
        agree(scratch, &format!("show --sample p --detailed-summary --hot-func-list {symbols}"));
        agree(scratch, "show --sample p --show-format=json");
        agree(scratch, "show --sample p --show-sec-info-only");
        agree(scratch, &format!("show --sample p --function={} --topn=2", name.unwrap_or("none")));
    }
}

fn overlap_agrees(scratch: &Scratch, base: &str, test: &str, formats: &[&str]) {
    for format in formats {
        convert(scratch, base, format, "base");
        convert(scratch, test, format, "test");
        for flags in [
            "--value-cutoff=0",
            "--value-cutoff=900 --profile-summary-hot-count=9",
            "--similarity-cutoff=876543 --profile-summary-cutoff-hot=450000",
            "--function=1 --profile-summary-hot-count=0",
        ] {
            agree(scratch, &format!("overlap --sample base test {flags}"));
        }
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn real_profiles_are_shown_alike() {
    let scratch = Scratch::new();
    for name in STORED.map(|kind| format!("{kind}-1")).into_iter().chain(["gcc".to_owned()]) {
        let path = corpus(&format!("../sample/{name}.prof"));
        for flags in ["--all-functions --detailed-summary --hot-func-list", "--json"] {
            agree(&scratch, &format!("show --sample {path} {flags}"));
        }
        agree(&scratch, &format!("show --sample {path} --show-sec-info-only"));
        let function = (name != "contexts-1").then_some("main");
        show_agrees(&scratch, &path, function, name == "lines-1");
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn real_profiles_overlap_alike() {
    let scratch = Scratch::new();
    for kind in STORED {
        let [base, test] = [1, 2].map(|run| format!("%../sample/{kind}-{run}.prof"));
        agree(&scratch, &format!("overlap --sample {base} {test} --function=main"));
        agree(&scratch, &format!("overlap --sample {base} {base} --value-cutoff=1"));
        overlap_agrees(&scratch, &base, &test, &FORMATS[..4]);
    }
    let gcc = "%../sample/gcc.prof";
    agree(&scratch, &format!("overlap --sample {gcc} %../sample/lines-1.prof --value-cutoff=0"));
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn random_profiles_are_shown_alike() {
    for (seed, kind) in (0..12).zip(KINDS.into_iter().cycle()) {
        let scratch = with_files(&[&random_samples::profile(&mut Random(seed), kind, 6)]);
        let function = (!kind.contexts).then_some("f0");
        show_agrees(&scratch, "a", function, !kind.contexts && !kind.probes);
        for pass in ["Base", "Pass1", "Pass3"] {
            let flags = format!("--profile-isfs --fs-discriminator-pass={pass} --hot-func-list");
            agree(&scratch, &format!("show --sample a {flags}"));
        }
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn random_profiles_overlap_alike() {
    for (seed, kind) in (0..40).zip(KINDS.into_iter().cycle()) {
        let mut random = Random(seed);
        let [a, b] =
            [(); 2].map(|()| random_samples::profile(&mut random, kind, 2 + seed as usize % 5));
        let scratch = with_files(&[&a, &b]);
        // The sum of the two has every inlined call of each, to any depth.
        scratch.run("merge --sample --text a b -o sum").ok();
        agree(&scratch, "overlap --sample sum a --value-cutoff=0");
        let flags = "--profile-isfs --fs-discriminator-pass=Base --value-cutoff=0";
        agree(&scratch, &format!("overlap --sample b sum {flags}"));
        let formats = if kind.contexts || kind.probes { &FORMATS[..4] } else { &FORMATS };
        overlap_agrees(&scratch, "a", "b", &[random.pick(formats)]);
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn vtables_zeros_and_odd_names_are_shown_alike() {
    let odd = "quote\"back\\slash\u{e9}\t:18446744073709551615:0\n 1: 9007199254740993\n";
    let scratch = with_files(&[crate::show::PROFILE, "f:0:0\n", odd]);
    llvm(&scratch, "merge --sample a --extbinary-write-vtable-type-prof -o d").ok();
    llvm(&scratch, "merge --sample a --function=none -o e").ok();
    for name in ["a", "b", "c", "d", "e"] {
        agree(&scratch, &format!("show --sample {name} --detailed-summary --hot-func-list"));
        agree(&scratch, &format!("show --sample {name} --json --topn=1"));
        agree(&scratch, &format!("overlap --sample {name} b"));
        agree(&scratch, &format!("overlap --sample a {name} --value-cutoff=1"));
    }
    agree(&scratch, "overlap --sample a a --profile-summary-hot-count=5000");
    agree(&scratch, "overlap --sample a a --profile-summary-cutoff-hot=0");
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn the_hot_threshold_of_an_instrumentation_profile_can_be_set() {
    let scratch = with_files(&[":ir\nf\n1\n1\n900\ng\n1\n1\n90\nh\n1\n1\n9\n"]);
    for flag in ["hot-count=9", "cutoff-hot=450000", "cutoff-hot=0"] {
        agree(&scratch, &format!("show a --hot-func-list --profile-summary-{flag}"));
    }
}
