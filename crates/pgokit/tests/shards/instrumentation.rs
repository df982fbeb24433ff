//! Raw profiles, and the caps that make their shards approximate.

use crate::tree;
use testkit::harness::raw_builder::{
    Function, IR, LINUX, SINGLE_BYTE, TEMPORAL, build, function, random_files,
};
use testkit::harness::{Random, Scratch, corpus_bytes};

#[test]
fn shards_add_up_to_a_direct_merge() {
    let random = &mut Random(4);
    for flags in [IR, IR, 0, IR | TEMPORAL, IR | SINGLE_BYTE].repeat(4) {
        let mut files = random_files(random, LINUX, flags, true);
        files.truncate(8);
        tree::check("merge --shardable --indexed-version=13", &files, random);
    }
}

#[test]
fn so_do_real_profiles_with_vtables() {
    let names =
        ["clang-22/cpp-vtable", "clang-19/cpp-vtable", "clang-22/c-shared", "clang-22/c-ir"];
    let files = names.repeat(2).into_iter().map(|name| corpus_bytes(&format!("{name}.profraw")));
    tree::check("merge --shardable --keep-vtable-symbols", &Vec::from_iter(files), &mut Random(5));
}

/// A direct merge of `a` and `b`, and one in which `b` has been through a merge of its own.
fn direct_and_sharded(runs: [Function; 2], flags: &str) -> ([String; 2], String) {
    let scratch = Scratch::new();
    for (name, run) in ["a", "b"].into_iter().zip(runs) {
        scratch.write(name, build(LINUX, IR, 1 << 24, &[run]));
    }
    let shard = scratch.run(&format!("merge {flags} b -o shard")).ok();
    let merged = |inputs| scratch.run(&format!("merge --text {flags} {inputs}")).ok().text();
    (["a b", "a shard"].map(merged), shard.stderr)
}

#[test]
fn without_the_flag_unknown_targets_pair_off_by_their_order() {
    let run = |calls| Function { calls: vec![calls], ..function("f", &[1]) };
    let runs = || [run(vec![(5, 30), (6, 10)]), run(vec![(5, 1), (6, 2)])];
    let ([direct, sharded], _) = direct_and_sharded(runs(), "");
    assert!(direct.contains(":31\n") && sharded.contains(":32\n"), "{direct}{sharded}");
    assert_eq!(direct_and_sharded(runs(), "--shardable").0, [sharded.clone(), sharded]);
}

#[test]
fn a_shard_that_is_cut_to_255_values_warns() {
    let scratch = Scratch::new();
    let run = |sizes: Vec<_>| {
        build(LINUX, IR, 0, &[Function { sizes: vec![sizes], ..function("f", &[1]) }])
    };
    scratch.write("common", run((0..255).map(|size| (size, 10)).collect()));
    scratch.write("rare", run(vec![(999, 1)])).write("hot", run(vec![(999, 100)]));
    scratch.run("merge --shardable common rare -o shard").warns(&["keeps the 255 most frequent"]);
    let merged = |inputs| scratch.run(&format!("merge --shardable --text {inputs}")).ok().text();
    assert!(merged("common rare hot").contains("\n999:101\n"));
    assert!(merged("shard hot").contains("\n999:100\n"));
}

/// Runs whose sites have far more than 255 values between them, of which many recur.
fn runs_with_many_values(random: &mut Random) -> Vec<Vec<u8>> {
    let run = |_| {
        let mut site = |values: u64, most: usize| {
            let values = tree::some_of(0..values, random).into_iter().take(most);
            Vec::from_iter(values.map(|value| (value, 1 + random.next() % 50)))
        };
        let f = Function {
            sizes: vec![site(900, 255), site(4, 4), site(300, 200)],
            bitmap: vec![1, 2],
            ..function("f", &[1, 2])
        };
        build(LINUX, IR, 0, &[f])
    };
    Vec::from_iter((0..8).map(run))
}

/// The same as text, where a site has both named targets and several that are unknown.
fn runs_with_many_targets(random: &mut Random) -> Vec<Vec<u8>> {
    let run = |_| {
        let known = tree::some_of(0..700, random).into_iter().take(240).map(|it| format!("t{it}"));
        let unknown = vec!["** External Symbol **".to_owned(); random.below(12)];
        let line = |name| format!("{name}:{}\n", 1 + random.next() % 50);
        let lines = Vec::from_iter(known.chain(unknown).map(line));
        format!(":ir\nf\n1\n1\n5\n1\n0\n1\n{}\n{}", lines.len(), lines.concat()).into_bytes()
    };
    Vec::from_iter((0..8).map(run))
}

#[test]
fn shards_that_keep_all_values_lose_none() {
    let random = &mut Random(6);
    for runs in [runs_with_many_values, runs_with_many_targets].repeat(3) {
        let command = "merge --shardable --keep-all-values --indexed-version=13";
        tree::check(command, &runs(random), random);
    }
}

#[test]
fn the_last_merge_cuts_kept_values_as_a_direct_one_does() {
    let random = &mut Random(7);
    for runs in [runs_with_many_values, runs_with_many_targets] {
        let scratch = Scratch::new();
        for (name, run) in "abcdefgh".chars().zip(runs(random)) {
            scratch.write(&name.to_string(), run);
        }
        for inputs in ["a b c d -o first", "e f g h -o second"] {
            let shard = scratch.run(&format!("merge --shardable --keep-all-values {inputs}")).ok();
            assert_eq!(shard.stderr, "");
        }
        let [direct, sharded] = ["a b c d e f g h", "first second"]
            .map(|inputs| scratch.run(&format!("merge --shardable {inputs}")).ok());
        assert!(direct.stderr.contains("keeps the 255 most frequent"));
        assert!((direct.stdout, direct.stderr) == (sharded.stdout, sharded.stderr));
    }
}
