//! The parts of perf2bolt's YAML that describe code, and their comparison with ours.

use std::collections::BTreeMap;

use pgokit_binary::code::{Cfg, FunctionId, Program};

#[derive(Debug, Default)]
pub(crate) struct Function {
    pub(crate) hash: u64,
    pub(crate) block_count: usize,
    pub(crate) blocks: Vec<Block>,
}

#[derive(Debug, Default)]
pub(crate) struct Block {
    pub(crate) index: usize,
    pub(crate) offset: u32,
    pub(crate) instructions: u32,
    pub(crate) is_entered: bool,
    /// Each call's offset in the block, and the entry of its callee.
    pub(crate) calls: Vec<(u32, u32)>,
    pub(crate) successors: Vec<u32>,
}

fn number(text: &str) -> u64 {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None => text.parse().unwrap(),
    }
}

pub(crate) fn parse(yaml: &str) -> BTreeMap<String, Function> {
    let mut functions = BTreeMap::new();
    for text in yaml.split("\n  - name:").skip(1) {
        let (name, text) = text.split_once('\n').unwrap();
        let mut function = Function::default();
        let mut words = text.split([' ', '\n', ',']).filter(|word| !word.is_empty());
        let mut previous = "";
        while let Some(key) = words.next() {
            let mut value = || number(words.next().unwrap());
            match (previous, key, function.blocks.last_mut()) {
                (_, "hash:", None) => function.hash = value(),
                (_, "nblocks:", _) => function.block_count = value() as usize,
                ("-", "bid:", _) => {
                    function.blocks.push(Block { index: value() as usize, ..Block::default() });
                }
                (_, "bid:", Some(block)) => block.successors.push(value() as u32),
                (_, "hash:", Some(block)) => block.offset = u32::from(value() as u16),
                (_, "insns:", Some(block)) => block.instructions = value() as u32,
                (_, "exec:", Some(block)) => block.is_entered = value() != 0,
                (_, "off:", Some(block)) => block.calls.push((value() as u32, 0)),
                (_, "disc:", Some(block)) => block.calls.last_mut().unwrap().1 = value() as u32,
                _ => {}
            }
            previous = key;
        }
        // A function with aliases is listed as `name(*2)`.
        let name = name.trim().trim_matches('\'');
        functions.insert(name.split("(*").next().unwrap().to_owned(), function);
    }
    functions
}

pub(crate) fn name(program: &Program, id: FunctionId) -> String {
    String::from_utf8(program.name(id)).unwrap()
}

/// The first way in which our graph differs from a listed function.
pub(crate) fn difference(cfg: Option<&Cfg>, listed: &Function) -> Option<String> {
    let blocks = cfg.map_or(&[][..], |cfg| &cfg.blocks);
    if blocks.len() != listed.block_count {
        return Some(format!("{} blocks, not {}", blocks.len(), listed.block_count));
    }
    for theirs in &listed.blocks {
        let ours = &blocks[theirs.index];
        // Block hashes keep 16 bits of the offset, and a block that never ran lists no successors.
        if ours.offset & 0xffff != theirs.offset
            || ours.instructions != theirs.instructions
            || !theirs.successors.is_empty() && ours.successors[..] != theirs.successors
        {
            return Some(format!("{ours:?}, not {theirs:?}"));
        }
    }
    let hash = cfg.map_or(Some(0), |cfg| cfg.hash);
    (hash != Some(listed.hash)).then(|| format!("hash {hash:x?}, not {:x}", listed.hash))
}
