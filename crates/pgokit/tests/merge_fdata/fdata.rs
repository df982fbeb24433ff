//! What merged fdata holds, and in what order.

use std::collections::BTreeMap;

use testkit::harness::{Ran, Random, Scratch};

/// Merges files named `0`, `1` and so on.
pub(crate) fn merge(files: &[impl AsRef<[u8]>]) -> Ran {
    let scratch = Scratch::new();
    for (name, content) in files.iter().enumerate() {
        scratch.write(&name.to_string(), content);
    }
    let names: Vec<_> = (0..files.len()).map(|name| name.to_string()).collect();
    scratch.run(&format!("merge-fdata {}", names.join(" ")))
}

/// Branch fdata in no order, with repeats, and with names and counts of many lengths.
pub(crate) fn random_profile(random: &mut Random, lines: usize) -> String {
    let mut line = |_| {
        let function = random.below(300);
        let name = format!("f{function}{}", r"a\ b".repeat(function % 40));
        let target = random.pick(&["0 [unknown]", "1 g/1", &format!("1 {name}")]).to_owned();
        let (from, to) = (random.below(20), random.below(3));
        let count = random.next() >> (20 + random.below(44));
        format!("1 {name} {from:x} {target} {to:x} {} {count}\n", count / 100)
    };
    (0..lines).map(&mut line).collect()
}

#[test]
fn records_are_summed_and_put_in_perf2bolts_order() {
    let a = "4 f 8 3 [unknown] 7f 2\n1 g 10 1 g 2 1 5\n0 [unknown] 0 1 f 0 0 3\n1 g 9 1 f 0 0 1\n";
    let b =
        "1 g 10 1 g 2 2 6\n1 g 9 0 [unknown] 0 0 1\n1 f 4 1 a\\ b 0 0 1\n4 f 8 3 [unknown] 7f 2\n";
    let expected = "1 f 4 1 a\\ b 0 0 1\n0 [unknown] 0 1 f 0 0 3\n1 g 9 0 [unknown] 0 0 1\n\
                    1 g 9 1 f 0 0 1\n1 g 10 1 g 2 3 11\n4 f 8 3 [unknown] 7f 4\n";
    assert_eq!(merge(&[a, b]).quiet().text(), expected);
}

#[test]
fn event_names_are_kept_and_the_header_may_be_in_either_order() {
    let a = "boltedcollection\nno_lbr cycles:u:\n1 f a 1\n";
    let b = "no_lbr cpu-clock: cycles:u:\nboltedcollection\n1 f a 2\n1 f 2 1\n";
    let expected = "no_lbr cpu-clock: cycles:u:\nboltedcollection\n1 f 2 1\n1 f a 3\n";
    assert_eq!(merge(&[a, b]).quiet().text(), expected);
}

#[test]
fn sums_stop_at_the_largest_count_that_llvm_bolt_reads() {
    let line = format!("1 f 1 1 f 2 1 {}\n", i64::MAX);
    assert_eq!(merge(&[&line]).quiet().text(), line);
    let merged = merge(&[&line; 3]).warns(&["1 of the counts overflowed", "'f'"]);
    assert_eq!(merged.text(), format!("1 f 1 1 f 2 3 {}\n", i64::MAX));
}

#[test]
fn every_spelling_of_a_record_is_the_same_record() {
    let plain = "1 f 1a 1 g 0 1 2\n";
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 8] = [
        plain.into(),
        "1 f 1a 1 g 0 1 2\r\n".into(),
        "\u{feff}1 f 1a 1 g 0 1 2".into(),
        "# note\n\n1\tf\t1a\t1\tg\t0\t1\t2\n# 1 2\n \n".into(),
        "  1  f 1a 1 g 0 1  2 \r".into(),
        "1 f 0x1A 1 g 00 01 02\n".into(),
        format!("{}{plain}", "# a long preamble\n".repeat(20_000)).into(),
        utf16,
    ];
    assert_eq!(merge(&files).quiet().text(), "1 f 1a 1 g 0 8 16\n");
}

#[test]
fn the_result_is_the_plain_sum_whatever_the_threads_and_the_order() {
    let (scratch, mut random) = (Scratch::new(), Random(1));
    let mut sums = BTreeMap::<String, [u64; 2]>::new();
    for name in ["a", "b", "c", "d"] {
        let profile = random_profile(&mut random, 8000);
        scratch.write(name, &profile);
        for line in profile.lines() {
            let [count, missed, key] = line.rsplitn(3, ' ').collect::<Vec<_>>().try_into().unwrap();
            let sum = sums.entry(key.to_owned()).or_default();
            sum[0] += missed.parse::<u64>().unwrap();
            sum[1] += count.parse::<u64>().unwrap();
        }
    }
    let merged = scratch.run("merge-fdata -j1 a b c d").quiet().text();
    let expected: String = sums.iter().map(|(key, [a, b])| format!("{key} {a} {b}\n")).collect();
    assert!(sorted(&merged) == sorted(&expected));
    for words in ["-j 2 d c b a", "-j=7 b,d a,c"] {
        assert!(scratch.run(&format!("merge-fdata {words}")).quiet().text() == merged, "{words}");
    }
}

#[test]
fn functions_are_listed_by_either_count() {
    let scratch = Scratch::new();
    scratch.write("a", "1 f 4 1 g 0 0 7\n1 f 2 1 f 4 0 3\n1 g 2 1 g 0 0 1\n");
    let listed = scratch.run("merge-fdata a -q --print=exec").warns(&["count:\ng : 8\nf : 0\n"]);
    assert_eq!(listed.text().lines().count(), 3);
    scratch.run("merge-fdata a -print branches").warns(&["count:\nf : 3\ng : 0\n"]);
}

pub(crate) fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}
