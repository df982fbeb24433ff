//! Writes the decision diagram that gives LLVM's names for AArch64 opcodes.
//!
//! Instructions fall into groups by their top 11 bits. Within a group, llvm-mc is asked
//! about every value of the bits that can select an opcode; the rest name registers.
//! Random instructions then check the result. SVE and SME, whose opcodes reach into the
//! register fields throughout, are left without names.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs;

use anyhow::{Result, ensure};

use crate::llvm_mc;
use crate::workspace::Workspace;

const TABLE: &str = "crates/pgokit-binary/src/code/aarch64/opcodes.txt";
const GROUP_SHIFT: u32 = 21;
/// A group is one opcode if this many random members are.
const TRIALS: usize = 48;
const CHECKS: usize = 200_000;
const WORDS_PER_RUN: usize = 1 << 16;
/// `svc #0xabcd`, which no probe spells.
const SEPARATOR: u32 = 0xd415_79a1;

/// The bits of a group that select opcodes, and values to try in turn for the other bits.
fn fields(group: u32) -> (u32, &'static [u32]) {
    const USUAL: u32 = 0x1f_fc00;
    match group << GROUP_SHIFT >> 20 {
        // Conditional branches; exceptions; hints, barriers and system registers.
        0x540..=0x54f => (0x10, &[0]),
        0xd40..=0xd4f => (0x1f, &[0]),
        0xd50 => (0x1f_ffe0, &[0x1f]),
        0xd54 => (0x18_001f, &[0]),
        // Pointer authentication fills the register fields that it does not use with ones.
        0xd60..=0xd7f => (USUAL, &[0x3ff, 0x01f, 0]),
        0xdac => (USUAL, &[0, 0x3e0]),
        // Floating-point comparisons; prefetches.
        0x1e2 | 0x1e6 | 0x1ee | 0xf8a => (USUAL | 0x18, &[0]),
        // Copying and setting memory need three different registers.
        0x190..=0x19f | 0x1d0..=0x1df => (USUAL, &[0x022, 0x064, 0x0a6]),
        _ => (USUAL, &[0]),
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Leaf(Option<String>),
    Test { bit: u32, children: [usize; 2] },
}

/// Nodes come after their children, and none is stored twice.
#[derive(Default)]
struct Diagram {
    nodes: Vec<Node>,
    known: HashMap<Node, usize>,
}

impl Diagram {
    fn add(&mut self, node: Node) -> usize {
        *self.known.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    /// Chooses among `nodes`, of which there is one for each value of `bits`, ascending.
    fn select(&mut self, bits: u32, nodes: &[usize]) -> usize {
        let Some(bit) = bits.checked_ilog2() else { return nodes[0] };
        let (clear, set) = nodes.split_at(nodes.len() / 2);
        match [clear, set].map(|half| self.select(bits ^ 1 << bit, half)) {
            [clear, set] if clear == set => clear,
            children => self.add(Node::Test { bit, children }),
        }
    }

    fn name(&self, mut node: usize, word: u32) -> Option<&str> {
        loop {
            match &self.nodes[node] {
                Node::Leaf(name) => return name.as_deref(),
                Node::Test { bit, children } => node = children[(word >> bit & 1) as usize],
            }
        }
    }

    fn text(&self) -> Result<String> {
        let mut text = String::new();
        for (index, node) in self.nodes.iter().enumerate() {
            match node {
                Node::Leaf(name) => writeln!(text, "{}", name.as_deref().unwrap_or("-"))?,
                Node::Test { bit, children: [clear, set] } => {
                    writeln!(text, "{bit} {} {}", index - clear, index - set)?;
                }
            }
        }
        Ok(text)
    }
}

fn names(words: &[u32]) -> Result<Vec<Option<String>>> {
    let mut names = Vec::new();
    for words in words.chunks(WORDS_PER_RUN) {
        let bytes: Vec<_> = words.iter().map(|word| word.to_le_bytes()).collect();
        let encodings: Vec<_> = bytes.iter().map(|bytes| &bytes[..]).collect();
        let flags = ["-triple=aarch64", "-mattr=+all"];
        names.extend(llvm_mc::opcode_names(&flags, &encodings, &SEPARATOR.to_le_bytes())?);
    }
    Ok(names)
}

/// The name for each value of a group's selecting bits.
fn explore(group: u32) -> Result<Vec<Option<String>>> {
    let (bits, fillers) = fields(group);
    let next = |&value: &u32| (value != bits).then(|| value.wrapping_sub(bits) & bits);
    let values: Vec<_> = std::iter::successors(Some(0), next).collect();
    let mut found = vec![None; values.len()];
    for filler in fillers {
        let words: Vec<_> =
            values.iter().map(|value| group << GROUP_SHIFT | value | filler).collect();
        for (known, name) in found.iter_mut().zip(names(&words)?) {
            *known = known.take().or(name);
        }
    }
    Ok(found)
}

pub(crate) fn run() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let groups = 0..1 << (32 - GROUP_SHIFT);
    let trials: Vec<_> = groups
        .clone()
        .flat_map(|group| [group << GROUP_SHIFT; TRIALS])
        .map(|word| word | random.u32(..1 << GROUP_SHIFT))
        .collect();

    let mut diagram = Diagram::default();
    let mut roots = Vec::new();
    for (group, tried) in groups.zip(names(&trials)?.chunks(TRIALS)) {
        let is_uniform = tried[0].is_some() && tried.iter().all(|name| *name == tried[0]);
        // Bits 28 and 27 are clear in SVE and SME, and in `udf`.
        let root = if is_uniform && group >> 6 & 3 != 0 && group << 1 != 0xd50 {
            diagram.add(Node::Leaf(tried[0].clone()))
        } else if group == 0 {
            let [udf, none] =
                [names(&[0])?.remove(0), None].map(|name| diagram.add(Node::Leaf(name)));
            diagram.select(0x1f_0000, &[&[udf][..], &[none; 31]].concat())
        } else if group >> 6 & 3 == 0 {
            diagram.add(Node::Leaf(None))
        } else {
            let leaves = explore(group)?.into_iter().map(|name| diagram.add(Node::Leaf(name)));
            let leaves: Vec<_> = leaves.collect();
            diagram.select(fields(group).0, &leaves)
        };
        roots.push(root);
    }
    let root = diagram.select(u32::MAX << GROUP_SHIFT, &roots);

    let words: Vec<_> = (0..CHECKS).map(|_| random.u32(..)).collect();
    let mut wrong = Vec::new();
    for (&word, name) in words.iter().zip(names(&words)?) {
        if let (Some(theirs), Some(ours)) = (name, diagram.name(root, word))
            && theirs != ours
        {
            wrong.push(format!("{word:08x} is {theirs}, not {ours}"));
        }
    }
    ensure!(wrong.is_empty(), "`fields` lacks some selecting bits:\n{}", wrong.join("\n"));
    fs::write(Workspace::locate()?.root.join(TABLE), diagram.text()?)?;
    println!("{} nodes written to {TABLE}", diagram.nodes.len());
    Ok(())
}
