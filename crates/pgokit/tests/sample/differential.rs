//! The same merges by pgokit and by llvm-profdata 22.

use crate::{Scratch, llvm, with_files};
use testkit::harness::random_samples::{self, KINDS, Kind};
use testkit::harness::{Random, corpus_bytes};

const FLAGS: &[&str] = &[
    "",
    "--text",
    "--text --split-layout",
    "--use-md5",
    "--compress-all-sections --gen-partial-profile",
    "--prof-sym-list=symbols --drop-profile-symbol-list",
    "--prof-sym-list=symbols --compress-all-sections --use-md5",
    "--function=1|eval --no-function=2",
    "--convert-sample-profile-layout=flat",
    "--convert-sample-profile-layout=nest",
    "--convert-sample-profile-layout=nest --generate-merged-base-profiles --text",
    "--sample-trim-cold-context --profile-summary-cutoff-cold=985000",
    "--profile-isfs",
    "--profile-isfs --fs-discriminator-pass=Base --text",
    "--profile-isfs --fs-discriminator-pass=Pass1 --text",
    "--extbinary-write-vtable-type-prof",
    "--output-size-limit=1500",
    "--output-size-limit=2500 --text",
];
const WITH_CONTEXTS: &[&str] = &[
    "--sample-merge-cold-context",
    "--sample-merge-cold-context --profile-summary-cold-count=700",
    "--sample-merge-cold-context --sample-trim-cold-context --profile-summary-cold-count=700 \
     --sample-frame-depth-for-cold-context=2",
];

fn flags(kind: Kind) -> Vec<&'static str> {
    let more: &[&str] = match kind {
        Kind { contexts: true, .. } => WITH_CONTEXTS,
        Kind { probes: true, .. } => &["--split-layout", "--binary"],
        _ => &["--split-layout --compress-all-sections", "--binary", "--binary -r renames"],
    };
    [FLAGS, more].concat()
}

/// The bytes must be the same, but for the order of the metadata section, which in LLVM follows
/// the history of a hash table.
#[track_caller]
fn compare(scratch: &Scratch, words: &str) {
    scratch.write("symbols", "zeta\n alpha \n\nzeta\n").write("renames", "f0 F2\n_Z3g1 new\n");
    let ours = scratch.run(&format!("merge --sample {words} -o ours"));
    let theirs = llvm(scratch, &format!("merge --sample {words} -o theirs"));
    if theirs.stderr.contains("Too much profile data") && ours.code == Some(0) {
        // LLVM's guess dropped every function, and pgokit keeps the hottest.
        return;
    }
    assert_eq!(ours.code, theirs.code, "{words}\n{}\n{}", ours.stderr, theirs.stderr);
    if ours.code != Some(0) {
        return;
    }
    let [ours, theirs] = ["ours", "theirs"].map(|name| scratch.read(name));
    if words.contains("--text") {
        assert_eq!(String::from_utf8(ours), String::from_utf8(theirs), "{words}");
    } else if ours != theirs {
        let text = |name| llvm(scratch, &format!("merge --sample --text {name}")).ok().text();
        assert_eq!(text("ours"), text("theirs"), "{words}");
        assert!(words.contains("--compress") || ours.len() == theirs.len(), "{words}");
        assert!(before_metadata(&ours) == before_metadata(&theirs), "{words}");
        assert!(ours.len() > before_metadata(&ours).concat().len() + 8, "{words}: no metadata");
    }
}

/// An extensible profile without its last section, and without that section's size.
fn before_metadata(file: &[u8]) -> [&[u8]; 2] {
    let word = |at: usize| u64::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize;
    let table_end = 18 + 32 * word(10);
    [&file[..table_end - 8], &file[table_end..word(table_end - 16)]]
}

#[test]
#[ignore = "needs llvm-profdata 22"]
fn real_profiles() {
    let scratch = Scratch::new();
    for (name, kind) in [("lines", 0), ("probes", 1), ("preinlined", 1), ("contexts", 3)] {
        for number in [1, 2] {
            scratch.write(
                &number.to_string(),
                corpus_bytes(&format!("../sample/{name}-{number}.prof")),
            );
        }
        for flags in flags(KINDS[kind]) {
            // The first copy of a function gives the flat one its attributes.
            let is_by_order = name == "preinlined" && flags.contains("=flat");
            compare(&scratch, &format!("1 {flags}"));
            if !is_by_order {
                compare(&scratch, &format!("1 --weighted-input=3,2 {flags}"));
            }
        }
    }
    for flags in flags(KINDS[0]) {
        compare(&scratch, &format!("%../sample/gcc.prof %../sample/lines-1.prof {flags}"));
    }
}

#[test]
#[ignore = "needs llvm-profdata 22"]
fn random_profiles_in_each_format() {
    let (scratch, random) = (Scratch::new(), &mut Random(8));
    for kind in KINDS {
        for flags in flags(kind) {
            for (name, format) in [("a", ""), ("b", "--compress-all-sections"), ("c", "--binary")] {
                scratch.write(name, random_samples::profile(random, kind, 7));
                let fits = format != "--binary" || !(kind.contexts || kind.probes);
                if !format.is_empty() && fits && !flags.contains("isfs") {
                    llvm(&scratch, &format!("merge --sample {name} {format} -o {name}")).ok();
                }
            }
            compare(&scratch, &format!("a b --weighted-input=5,c {flags}"));
        }
    }
}

#[test]
#[ignore = "needs llvm-profdata 22"]
fn one_profile_of_probes_has_the_same_bytes_at_every_size() {
    let (scratch, random) = (Scratch::new(), &mut Random(9));
    for functions in [1, 13, 14, 29, 30, 200, 1200] {
        let function = |id| format!("f{id}:{}:1\n 1: 5\n !CFGChecksum: {id}\n", random.below(50));
        scratch.write("unsorted", (1..=functions).map(function).collect::<String>());
        llvm(&scratch, "merge --sample unsorted -o a").ok();
        scratch.run("merge --sample a -o ours").quiet();
        llvm(&scratch, "merge --sample a -o theirs").ok();
        assert!(scratch.read("ours") == scratch.read("theirs"), "{functions}");
    }
}

#[test]
#[ignore = "needs llvm-profdata 22"]
fn md5_names_and_vtables_are_read() {
    let text = "main:9:1\n 1: 5 b:2 a:2\n 1: vtables _ZTV1B:1 _ZTV1A:4\n 2: a:3\n  1: 3\n \
                2: z:1\n 2: vtables _ZTV1A:3\na:9:2\n";
    let scratch = with_files(&[text]);
    llvm(&scratch, "merge --sample a --use-md5 -o md5").ok();
    llvm(&scratch, "merge --sample a --extbinary-write-vtable-type-prof -o vtables").ok();
    for words in [
        "md5 md5 --text",
        "md5 --use-md5",
        "md5 --binary",
        "md5 --text --function=main",
        "md5 --text --no-function=main",
        "a vtables --text",
        "a vtables --extbinary-write-vtable-type-prof",
        "a vtables",
        "a --binary",
    ] {
        compare(&scratch, words);
    }
}

#[test]
#[ignore = "needs llvm-profdata 22"]
fn unmangled_names_and_loose_text() {
    let scratch = with_files(&["# comment\nns::f<char *>(int):10:1\n\n   # another\n  \
        1: 7  _M_construct<char *>:1000 view<std::allocator<char> >:437\n  1: 2\n  \
        2: operator new:3\n    1: 3\nns::f<char *>(int):1:1\n 0: 1\n !Flat\n"]);
    compare(&scratch, "a --text");
    compare(&scratch, "a");
}
