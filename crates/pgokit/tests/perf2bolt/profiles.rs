//! The test corpus, and profiles in forms that can be compared.

use std::collections::BTreeMap;
use std::fs;

use pgokit_bolt::yaml;

use testkit::harness::Scratch;

pub(crate) fn testdata(name: &str) -> String {
    format!("{}/../../testdata/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// A scratch folder that holds the files of `testdata/bolt`.
pub(crate) fn demo() -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(testdata("bolt")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), scratch.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    scratch
}

pub(crate) fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

/// Each line of an fdata file without its count, and that count.
pub(crate) fn counts(fdata: &str) -> BTreeMap<&str, u64> {
    let split = |line| {
        str::rsplit_once(line, ' ').and_then(|(key, count)| Some((key, count.parse().ok()?)))
    };
    fdata.lines().map(|line| split(line).unwrap_or((line, 0))).collect()
}

/// The bits of a block's hash that are made of its instructions with their operands.
const OPERANDS: u64 = 0xffff << 32;

/// Each function of a YAML profile, by name, without what may differ: the
/// numbering of functions, and the part of a block's hash that is made of operands.
pub(crate) fn functions(yaml: &[u8]) -> BTreeMap<String, String> {
    let profile = yaml::Profile::parse(yaml).unwrap();
    let names: BTreeMap<_, _> = profile.functions.iter().map(|f| (f.id, f.name.as_str())).collect();
    let describe = |function: &yaml::Function| {
        let yaml::Function { hash, executions, block_count, .. } = function;
        let mut text = format!("hash {hash:x}, exec {executions}, {block_count} blocks\n");
        for block in &function.blocks {
            let yaml::Block { index, instructions, hash, executions, events, .. } = block;
            let hash = hash & !OPERANDS;
            let call = |call: &yaml::Call| {
                (
                    call.offset,
                    names.get(&call.callee),
                    call.entry,
                    call.hits.count,
                    call.hits.mispredicted,
                )
            };
            let mut calls: Vec<_> = block.calls.iter().map(call).collect();
            calls.sort_unstable();
            let successors =
                block.successors.iter().map(|(to, hits)| (to, hits.count, hits.mispredicted));
            let successors: Vec<_> = successors.collect();
            text += &format!(
                "{index}: {instructions} insns, hash {hash:x}, exec {executions}, events {events}, calls {calls:?}, succ {successors:?}\n"
            );
        }
        (function.name.clone(), text)
    };
    profile.functions.iter().map(describe).collect()
}

#[track_caller]
pub(crate) fn assert_same_functions(
    ours: &BTreeMap<String, String>,
    theirs: &BTreeMap<String, String>,
    case: &str,
) {
    let differing =
        ours.keys().chain(theirs.keys()).find(|&name| ours.get(name) != theirs.get(name));
    if let Some(name) = differing {
        let [ours, theirs] =
            [ours, theirs].map(|side| side.get(name).map_or("nothing", String::as_str));
        panic!("{case}: {name} differs\nours: {ours}\ntheirs: {theirs}");
    }
}
