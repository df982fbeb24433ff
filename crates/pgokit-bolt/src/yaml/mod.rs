//! BOLT's YAML profiles, which name blocks by index and functions by a hash of their code.

mod read;
mod write;

use pgokit_perf::{Hits, Mode};

pub use read::ReadError;

/// A whole profile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// What it is a profile of.
    pub header: Header,
    /// The functions.
    pub functions: Vec<Function>,
}

/// What a profile is of, and how it was made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The binary's file name.
    pub binary_name: String,
    /// Its build id in hexadecimal, or `<unknown>`.
    pub build_id: String,
    /// Whether the counts are of branches or of sampled addresses.
    pub mode: Mode,
    /// The tool that made the profile.
    pub origin: String,
    /// The sampled events, joined by commas.
    pub events: String,
    /// Whether blocks are numbered depth first, and not by address.
    pub dfs_order: bool,
    /// The hash function, such as `xxh3`.
    pub hash_function: String,
}

/// One function's counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// The number by which calls refer to it; never 0.
    pub id: u32,
    /// The hash of its code.
    pub hash: u64,
    /// How often it was entered at its start.
    pub executions: u64,
    /// How many of those entries came from outside the binary.
    pub external_entries: u64,
    /// How many blocks it has.
    pub block_count: u32,
    /// The blocks that have something to say.
    pub blocks: Vec<Block>,
}

/// One basic block's counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// Its index in the function.
    pub index: u32,
    /// Its number of instructions.
    pub instructions: u32,
    /// The hash that matches it in changed code; 0 if there is none.
    pub hash: u64,
    /// How often it was entered from another function.
    pub executions: u64,
    /// Its sampled addresses.
    pub events: u64,
    /// Its calls.
    pub calls: Vec<Call>,
    /// Each successor's index, and the counts of the edge to it.
    pub successors: Vec<(u32, Hits)>,
}

/// The calls from one instruction to one place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// The instruction's offset in its block.
    pub offset: u32,
    /// The callee's [`Function::id`]; 0 if it is not known.
    pub callee: u32,
    /// Which of the callee's entry points; 0 is its start.
    pub entry: u32,
    /// How often.
    pub hits: Hits,
}
