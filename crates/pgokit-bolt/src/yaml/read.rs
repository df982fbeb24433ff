//! Reading YAML profiles. A field that the model cannot hold is refused, not dropped.

use std::collections::HashSet;

use pgokit_base::text::{printable, quote};
use pgokit_base::yaml::reader_options;
use pgokit_perf::{Hits, Mode};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Block, Call, Function, Header, Profile};

/// Why a YAML profile cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// It is not YAML, or not laid out as a profile.
    #[error("{message}")]
    Malformed {
        /// Where, counting from 1, if that is known.
        line: Option<u64>,
        /// What was expected there.
        message: String,
    },
    /// It uses a part of the format that pgokit does not have.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A function's numbers contradict each other.
    #[error("function {} {problem}", quote(.function.as_bytes()))]
    Inconsistent {
        /// Its name.
        function: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Profile {
    /// Reads a profile. Its function ids are distinct and its block indexes are in range, but a
    /// call may name an id that no function has.
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let options = reader_options();
        let document: Document =
            serde_saphyr::from_slice_with_options(bytes, options).map_err(|error| {
                ReadError::Malformed {
                    line: error.location().map(|location| location.line()),
                    message: printable(error.to_string().as_bytes()),
                }
            })?;
        refuse_probes("pseudo_probe_desc", document.pseudo_probe_desc)?;
        let header = document.header.into_model(document.functions.is_empty())?;
        let mut ids = HashSet::new();
        let functions = document.functions.into_iter().map(|entry| entry.into_model(&mut ids));
        Ok(Self { header, functions: functions.collect::<Result<_, _>>()? })
    }
}

fn refuse_probes(field: &str, value: Option<IgnoredAny>) -> Result<(), ReadError> {
    match value {
        Some(_) => Err(ReadError::Unsupported(format!("the pseudo probe field '{field}'"))),
        None => Ok(()),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    header: HeaderEntry,
    functions: Vec<FunctionEntry>,
    pseudo_probe_desc: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct HeaderEntry {
    profile_version: u32,
    binary_name: String,
    binary_build_id: Option<String>,
    profile_flags: Vec<String>,
    profile_origin: Option<String>,
    profile_events: Option<String>,
    dfs_order: Option<bool>,
    hash_func: Option<String>,
}

impl HeaderEntry {
    fn into_model(self, is_empty: bool) -> Result<Header, ReadError> {
        if self.profile_version != 1 {
            let version = self.profile_version;
            return Err(ReadError::Unsupported(format!("profile-version {version}")));
        }
        let mode = match &self.profile_flags[..] {
            [flag] if flag == "lbr" => Mode::Branches,
            [flag] if flag == "sample" => Mode::Addresses,
            // BOLT takes the flags from the functions, so with no function there is no flag.
            [] if is_empty => Mode::Branches,
            flags => {
                let flags = quote(flags.join(", ").as_bytes());
                return Err(ReadError::Unsupported(format!("profile-flags {flags}")));
            }
        };
        Ok(Header {
            binary_name: self.binary_name,
            build_id: self.binary_build_id.unwrap_or_default(),
            mode,
            origin: self.profile_origin.unwrap_or_default(),
            events: self.profile_events.unwrap_or_default(),
            // Profiles from before these two fields existed were made this way.
            dfs_order: self.dfs_order.unwrap_or(true),
            hash_function: self.hash_func.unwrap_or_else(|| "std-hash".to_owned()),
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FunctionEntry {
    name: String,
    fid: u32,
    hash: u64,
    exec: u64,
    #[serde(default, rename = "extern")]
    external: u64,
    nblocks: u32,
    #[serde(default)]
    blocks: Vec<BlockEntry>,
    inline_tree: Option<IgnoredAny>,
}

impl FunctionEntry {
    /// `ids` are those of the functions before this one.
    fn into_model(self, ids: &mut HashSet<u32>) -> Result<Function, ReadError> {
        refuse_probes("inline_tree", self.inline_tree)?;
        if self.fid == 0 || !ids.insert(self.fid) {
            let problem = format!("has fid {}, which is reserved or already taken", self.fid);
            return Err(ReadError::Inconsistent { function: self.name, problem });
        }
        let indexes = (self.blocks.iter())
            .flat_map(|block| block.succ.iter().map(|successor| successor.bid).chain([block.bid]));
        if let Some(index) = indexes.max().filter(|&index| index >= self.nblocks) {
            let problem = format!("refers to block {index}, but has nblocks {}", self.nblocks);
            return Err(ReadError::Inconsistent { function: self.name, problem });
        }
        let blocks = self.blocks.into_iter().map(BlockEntry::into_model);
        Ok(Function {
            name: self.name,
            id: self.fid,
            hash: self.hash,
            executions: self.exec,
            external_entries: self.external,
            block_count: self.nblocks,
            blocks: blocks.collect::<Result<_, _>>()?,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BlockEntry {
    bid: u32,
    insns: u32,
    #[serde(default)]
    hash: u64,
    #[serde(default)]
    exec: u64,
    #[serde(default)]
    events: u64,
    #[serde(default)]
    calls: Vec<CallEntry>,
    #[serde(default)]
    succ: Vec<SuccessorEntry>,
    probes: Option<IgnoredAny>,
}

impl BlockEntry {
    fn into_model(self) -> Result<Block, ReadError> {
        refuse_probes("probes", self.probes)?;
        let calls = self.calls.into_iter().map(|call| Call {
            offset: call.off,
            callee: call.fid,
            entry: call.disc,
            hits: Hits { count: call.cnt, mispredicted: call.mis },
        });
        let successors = (self.succ.into_iter())
            .map(|edge| (edge.bid, Hits { count: edge.cnt, mispredicted: edge.mis }));
        Ok(Block {
            index: self.bid,
            instructions: self.insns,
            hash: self.hash,
            executions: self.exec,
            events: self.events,
            calls: calls.collect(),
            successors: successors.collect(),
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallEntry {
    off: u32,
    fid: u32,
    #[serde(default)]
    disc: u32,
    cnt: u64,
    #[serde(default)]
    mis: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuccessorEntry {
    bid: u32,
    cnt: u64,
    #[serde(default)]
    mis: u64,
}
