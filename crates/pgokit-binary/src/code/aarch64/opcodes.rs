//! LLVM's names for AArch64 opcodes, of which BOLT's function hash is made.
//!
//! `cargo xtask aarch64-opcodes` writes `opcodes.txt`, a decision diagram whose root is its
//! last line. A line is a name, `-` for no name, or three numbers: a bit of the instruction,
//! and how many lines to go back if that bit is clear and if it is set.

use std::sync::LazyLock;

enum Node {
    Name(&'static str),
    Unknown,
    Test { bit: u32, back: [usize; 2] },
}

static NODES: LazyLock<Vec<Node>> =
    LazyLock::new(|| include_str!("opcodes.txt").lines().map(parse).collect());

fn parse(line: &'static str) -> Node {
    let mut numbers = line.split(' ').map_while(|word| word.parse::<usize>().ok());
    match (numbers.next(), numbers.next(), numbers.next()) {
        (Some(bit), Some(clear), Some(set)) => Node::Test { bit: bit as u32, back: [clear, set] },
        _ if line == "-" => Node::Unknown,
        _ => Node::Name(line),
    }
}

pub(crate) fn name(word: u32) -> Option<&'static str> {
    let nodes = &*NODES;
    let mut index = nodes.len() - 1;
    loop {
        match nodes[index] {
            Node::Name(name) => return Some(name),
            Node::Unknown => return None,
            Node::Test { bit, back } => index -= back[(word >> bit & 1) as usize],
        }
    }
}
