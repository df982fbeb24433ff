//! How many contexts are cold, and how large they are.

use std::hash::Hash;
use std::io::{self, Write};

use foldhash::HashSet;

use super::block::{Block, Field};
use super::{MemProf, StackId};

/// A context is cold below this many accesses for each byte and second...
const COLD_DENSITY: f32 = 0.05;
/// ...if its allocations also live this many milliseconds on average. Both are clang's defaults.
const COLD_LIFETIME: f32 = 200_000.0;

const LABELS: [&str; 6] = [
    "Total contexts",
    "Total cold contexts",
    "Total hot contexts",
    "Maximum cold context total size",
    "Maximum warm context total size",
    "Maximum hot context total size",
];

/// A number for each of [`LABELS`]. By default, LLVM calls no context hot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Summary(pub(crate) [u64; LABELS.len()]);

/// In single precision, as the compiler decides it.
fn is_cold(block: &Block) -> bool {
    let mean = |field| block[field] as f32 / block[Field::AllocCount] as f32;
    // A density is stored in hundredths.
    mean(Field::TotalLifetimeAccessDensity) / 100.0 < COLD_DENSITY
        && mean(Field::TotalLifetime) >= COLD_LIFETIME
}

impl Summary {
    /// Judges each context by its first block. Stacks with equal keys are one context.
    pub(crate) fn of<K: Hash + Eq>(profile: &MemProf, key: impl Fn(StackId) -> K) -> Self {
        let (mut seen, mut cold, mut largest_cold, mut largest_warm) =
            (HashSet::default(), 0, 0, 0);
        for allocation in profile.allocations().filter(|one| seen.insert(key(one.stack))) {
            let size = allocation.block[Field::TotalSize];
            if is_cold(&allocation.block) {
                cold += 1;
                largest_cold = size.max(largest_cold);
            } else {
                largest_warm = size.max(largest_warm);
            }
        }
        Self([seen.len() as u64, cold, 0, largest_cold, largest_warm, 0])
    }

    /// Opens a YAML document, with the numbers as comments.
    pub(crate) fn write_comments(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "---\n# MemProfSummary:")?;
        LABELS
            .iter()
            .zip(self.0)
            .try_for_each(|(label, value)| writeln!(out, "#   {label}: {value}"))
    }
}
