//! The merge against a plain one, which parses each line in full and sums in a sorted map.

use std::collections::BTreeMap;

use fastrand::Rng;
use pgokit_base::inputs::Input;
use pgokit_base::text;
use pgokit_perf::{Hits, Mode};

use super::packed::OFFSET_BITS;
use super::{Entry, Place, Records, Sum, Table, parse};
use crate::count::MAX_COUNT;
use crate::fdata::Header;
use crate::fdata::line::{self, Key, NO_SYMBOL};
use crate::merge::{Limit, Weight, merge_weighted};

fn header(mode: Mode) -> &'static str {
    if mode == Mode::Addresses { "no_lbr\n" } else { "" }
}

fn plain_merge(files: &[(String, u64)], mode: Mode) -> Vec<u8> {
    let mut sums = BTreeMap::<_, Hits>::new();
    for (file, weight) in files {
        for line in text::lines(file.as_bytes()) {
            let (key @ Key { from, to }, hits) = line::parse(line.text, mode).unwrap();
            let owner = to.filter(|to| from.kind == NO_SYMBOL && to.kind != NO_SYMBOL);
            let function = (key.is_memory(), owner.unwrap_or(from).name);
            let [count, mispredicted] =
                [hits.count, hits.mispredicted].map(|count| count.saturating_mul(*weight));
            let order = (function, !from.is_in_function(), from.offset, to, key);
            sums.entry(order).or_default().add(Hits { count, mispredicted });
        }
    }
    let mut text = Vec::from(header(mode));
    for ((.., key), hits) in sums {
        key.write(&mut text);
        let is_branch = mode == Mode::Branches && !key.is_memory();
        line::write_counts(is_branch.then_some(hits.mispredicted), hits.count, &mut text);
    }
    text
}

/// Lines of every kind and spelling, by function. Names are prefixes of each other, and offsets
/// differ in either half.
fn lines(random: &mut Rng, mode: Mode, functions: usize) -> Vec<String> {
    let name = |n: usize| format!("f{}{}", r"x\ é\\".repeat(n % 3), "_".repeat(n / 3));
    let place = |random: &mut Rng, kinds: &str, function| {
        let kind = char::from(random.choice(kinds.bytes()).unwrap());
        let offset =
            random.u64(..4) << random.choice([0, 0, 0, 3, 12, 15, 19, 26, 31, 32, 62]).unwrap();
        match random.u8(..20) {
            0 => format!("{kind}\t{}  0x0{offset:X}", name(function)),
            _ => format!("{kind} {} {offset:x}", name(function)),
        }
    };
    let count = |random: &mut Rng| random.u64(..) >> random.u32(..64).max(random.u32(..64));
    let mut lines = Vec::new();
    for function in 0..functions {
        for _ in 0..random.usize(..40) {
            let kinds = if random.u8(..10) == 0 { "345" } else { "0111111112" };
            let mut line = place(random, kinds, function);
            if mode == Mode::Branches || kinds == "345" {
                let target = if random.u8(..4) == 0 { random.usize(..functions) } else { function };
                line += &format!(" {}", place(random, kinds, target));
            }
            if mode == Mode::Branches && kinds != "345" {
                line += &format!(" {}", count(random));
            }
            let odd_end = random.choice(["\r\n", "\r", " \n", "\n\n# 1 2\n"]).unwrap();
            let end = if random.u8(..8) == 0 { odd_end } else { "\n" };
            lines.push(format!("{line} {}{end}", count(random)));
        }
    }
    lines
}

#[test]
fn sums_are_exact_on_both_sides_of_each_limit() {
    let random = &mut Rng::with_seed(1);
    let mut near = |bits: u32| random.choice([0, 1, (1 << bits) - 1, 1_u64 << bits]).unwrap();
    let lines = (0..3000).map(|_| {
        let (from, to) = (near(OFFSET_BITS), near(OFFSET_BITS));
        format!("1 f {from:x} 1 f {to:x} {} {}\n", near(23), near(31))
    });
    let text = String::from_iter(lines);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    let weights = [1, 1, 255, 256];
    let inputs = weights.map(|weight| Input { path: file.path().into(), weight });
    let mut merged = Vec::new();
    merge_weighted(&inputs, 2, &mut |_| {}).unwrap().write(&mut merged).unwrap();
    assert!(merged == plain_merge(&weights.map(|weight| (text.clone(), weight)), Mode::Branches));
}

#[test]
fn a_sum_is_capped_though_each_table_has_only_a_part_of_it() {
    let text = format!("1 f 0 1 f 1 0 {}\n", MAX_COUNT / 2 + 1);
    let mut records = Records::default();
    let symbols = parse::batch(text.as_bytes(), Mode::Branches, &mut records).unwrap().symbols;
    let sum = Sum::new(2);
    let numbers = sum.symbols.number(&symbols).unwrap();
    sum.tables.iter().for_each(|it| it.lock().unwrap().add(&records, &numbers, Weight(1)));
    let mut limit = Limit::default();
    sum.finish(Header::default(), &mut limit);
    assert_eq!(limit.counts, 1);
}

#[test]
fn a_table_adds_up_whatever_the_numbers_of_its_symbols() {
    let text = "1 f 0 1 g 1 2 3\n".repeat(40);
    let mut records = Records::default();
    let symbols = parse::batch(text.as_bytes(), Mode::Branches, &mut records).unwrap().symbols;
    // The last that fits a key, and the first that does not.
    for target in [2, (1 << 23) - 2, (1 << 23) - 1] {
        let numbers =
            Vec::from_iter(symbols.iter().map(|it| if it.name == b"g" { target } else { 1 }));
        let mut table = Table::default();
        [1, 2, 3].into_iter().for_each(|weight| table.add(&records, &numbers, Weight(weight)));
        let (from, to) = (Place::new(1, 0), Place::new(target, 1));
        let expected = Entry { from, to, hits: Hits { count: 720, mispredicted: 480 } };
        assert_eq!(Vec::from_iter(table.small(1).chain(table.large())), [expected]);
    }
}

#[test]
fn the_sum_is_the_plain_one_in_any_order_and_on_any_threads() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..24 {
        let random = &mut Rng::with_seed(seed);
        let mode = if seed % 2 == 0 { Mode::Branches } else { Mode::Addresses };
        // The first have several pieces in a file, and several tasks in the output.
        let functions = if seed < 2 { 200 } else { random.usize(2..12) };
        let mut files = Vec::from_iter((1..4).map(|n| (lines(random, mode, functions), n)));
        let texts = Vec::from_iter(files.iter().map(|(lines, weight)| (lines.concat(), *weight)));
        let expected = plain_merge(&texts, mode);

        for (is_shuffled, threads) in [(false, 1), (false, 3), (true, 2)] {
            let mut inputs = Vec::new();
            for (lines, weight) in &mut files {
                if is_shuffled {
                    random.shuffle(lines);
                }
                let path = folder.path().join(weight.to_string());
                std::fs::write(&path, [header(mode), &lines.concat()].concat()).unwrap();
                inputs.push(Input { path, weight: *weight });
            }
            let mut merged = Vec::new();
            merge_weighted(&inputs, threads, &mut |_| {}).unwrap().write(&mut merged).unwrap();
            assert!(merged == expected, "seed {seed}, shuffled {is_shuffled}, {threads} threads");
        }
    }
}
