//! fdata and YAML, and the weights of `merge-fdata`.

use crate::tree::{self, count, some_of};
use testkit::harness::{Random, Scratch};

const BLOCKS: u32 = 5;

fn place(random: &mut Random, kinds: [u8; 3]) -> String {
    let name = random.pick(&["f", "g/1", r"a\ b", "[unknown]"]);
    format!("{} {name} {}", random.pick(&kinds), random.pick(&["0", "1f", "01F", "0x1f"]))
}

/// `counts` makes each count.
fn fdata(random: &mut Random, header: &str, counts: &dyn Fn(&mut Random) -> u64) -> String {
    let mut text = header.replace("EVENT", random.pick(&["", "cycles:u", "instructions"]));
    for _ in 0..=random.below(60) {
        let is_memory = random.below(5) == 0;
        let [from, to] =
            [(); 2].map(|()| place(random, if is_memory { [3, 4, 4] } else { [0, 1, 1] }));
        let [mispredicted, count] = [(); 2].map(|()| counts(random));
        text += &match () {
            () if is_memory => format!("{from} {to} {count}\n"),
            () if header.contains("no_lbr") => format!("{from} {count}\n"),
            () => format!("{from} {to} {mispredicted} {count}\n"),
        };
    }
    text
}

fn block(random: &mut Random, index: u32, counts: &dyn Fn(&mut Random) -> u64) -> String {
    let hits = |random: &mut Random| format!("cnt: {}, mis: {}", counts(random), counts(random));
    let mut calls = Vec::new();
    for _ in 0..random.below(3) {
        let [offset, callee, entry] = [2, 6, 2].map(|bound| random.below(bound));
        calls.push(format!("{{ off: {offset}, fid: {callee}, disc: {entry}, {} }}", hits(random)));
    }
    let successors = some_of(0..BLOCKS, random).into_iter().take(3);
    let successors = successors.map(|to| format!("{{ bid: {to}, {} }}", hits(random)));
    let successors = Vec::from_iter(successors).join(", ");
    format!(
        "{{ bid: {index}, insns: {}, hash: {}, exec: {}, events: {}, calls: [ {} ], succ: [ {successors} ] }}",
        random.pick(&[0, 4]),
        random.pick(&[0, index + 1]),
        counts(random),
        counts(random),
        calls.join(", "),
    )
}

/// Part of one program, with ids of its own.
fn yaml(random: &mut Random, flag: &str, counts: &dyn Fn(&mut Random) -> u64) -> String {
    let mut text = format!(
        "---\nheader:\n  profile-version: 1\n  binary-name: {}\n  binary-build-id: '{}'\n  \
         profile-flags: [ {flag} ]\n  profile-origin: {}\n  profile-events: '{}'\n  \
         dfs-order: false\n  hash-func: xxh3\nfunctions:\n",
        random.pick(&["app", "app.copy"]),
        random.pick(&["<unknown>", "12ab"]),
        random.pick(&["perf data aggregator", "branch profile reader"]),
        random.pick(&["", "cycles", "cpu/b=1,a=2/,cycles"]),
    );
    for (id, (hash, name)) in (1..).zip(some_of((1..).zip(["f", "g/1", "h", "main"]), random)) {
        let blocks = some_of(0..BLOCKS, random).into_iter().map(|it| block(random, it, counts));
        let blocks = Vec::from_iter(blocks).join(", ");
        text += &format!(
            "  - {{ name: '{name}{}', fid: {id}, hash: {hash}, exec: {}, extern: {}, \
             nblocks: {BLOCKS}, blocks: [ {blocks} ] }}\n",
            random.pick(&["", "(*2)"]),
            counts(random),
            counts(random),
        );
    }
    text + "...\n"
}

#[test]
fn shards_of_fdata_add_up_to_a_direct_merge() {
    let random = &mut Random(1);
    for header in ["", "boltedcollection\n", "no_lbr EVENT\n"].repeat(5) {
        let profiles = [(); 8].map(|()| fdata(random, header, &count));
        tree::check("merge-fdata", &profiles, random);
    }
}

#[test]
fn shards_of_yaml_add_up_to_a_direct_merge() {
    let random = &mut Random(2);
    for flag in ["lbr", "sample"].repeat(6) {
        let profiles = [(); 8].map(|()| yaml(random, flag, &count));
        tree::check("merge-fdata", &profiles, random);
    }
}

#[test]
fn a_weight_is_that_many_copies() {
    let (scratch, random) = (Scratch::new(), &mut Random(3));
    let small = |random: &mut Random| random.next() % 100;
    let kinds: [&dyn Fn(&mut Random) -> String; 3] = [
        &|random| fdata(random, "", &small),
        &|random| fdata(random, "no_lbr\n", &small),
        &|random| yaml(random, "lbr", &small),
    ];
    for make in kinds.repeat(3) {
        scratch.write("a", make(random)).write("b,c", make(random)).write("more/d", make(random));
        let words = "a -weighted-input 3,b,c --weighted-input=2,more --weighted-input=2,b,c";
        let weighted = scratch.run(&format!("merge-fdata {words}")).ok();
        let repeated = scratch.run("merge-fdata a b,c b,c b,c more more b,c b,c").ok();
        assert_eq!(weighted.text(), repeated.text());
    }
}

#[test]
fn a_weight_saturates_and_must_be_positive() {
    let scratch = Scratch::new();
    scratch.write("a", "1 f 1 1 f 2 0 4\n");
    let ran = scratch.run(&format!("merge-fdata --weighted-input={},a", 1_u64 << 62));
    assert_eq!(ran.warns(&["overflowed"]).text(), format!("1 f 1 1 f 2 0 {}\n", i64::MAX));
    for word in ["0,a", "-1,a", "a", "2,"] {
        scratch.run(&format!("merge-fdata --weighted-input={word}")).fails(&["positive integer"]);
    }
}
