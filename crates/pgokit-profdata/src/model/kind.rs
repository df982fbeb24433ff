//! How a program was instrumented, and which ways can be merged.

const LOOP_ENTRIES: u64 = 1 << 55;
const IR: u64 = 1 << 56;
const CONTEXT_SENSITIVE: u64 = 1 << 57;
const ENTRY_FIRST: u64 = 1 << 58;
const SINGLE_BYTE: u64 = 1 << 60;
const ENTRY_ONLY: u64 = 1 << 61;
const TEMPORAL: u64 = 1 << 63;

/// How a program was instrumented. Binary headers keep this in their version word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kind {
    /// Counters were placed in LLVM IR, not by the front end.
    pub ir: bool,
    /// There are records of the context-sensitive second pass.
    pub context_sensitive: bool,
    /// Each function's first counter is that of its entry block.
    pub entry_first: bool,
    /// Loop entry blocks always have counters.
    pub loop_entries: bool,
    /// Counters only say whether a block ran.
    pub single_byte: bool,
    /// Only function entries have counters.
    pub entry_only: bool,
    /// There are temporal traces.
    pub temporal: bool,
}

/// Why two kinds cannot be merged: a description of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindConflict {
    /// What the first profile has.
    pub first: &'static str,
    /// What the second has instead.
    pub second: &'static str,
}

impl Kind {
    pub(crate) fn from_version_word(word: u64) -> Self {
        Self {
            ir: word & IR != 0,
            context_sensitive: word & CONTEXT_SENSITIVE != 0,
            entry_first: word & ENTRY_FIRST != 0,
            loop_entries: word & LOOP_ENTRIES != 0,
            single_byte: word & SINGLE_BYTE != 0,
            entry_only: word & ENTRY_ONLY != 0,
            temporal: word & TEMPORAL != 0,
        }
    }

    pub(crate) fn flags(self) -> u64 {
        [
            (self.ir, IR),
            (self.context_sensitive, CONTEXT_SENSITIVE),
            (self.entry_first, ENTRY_FIRST),
            (self.loop_entries, LOOP_ENTRIES),
            (self.single_byte, SINGLE_BYTE),
            (self.entry_only, ENTRY_ONLY),
            (self.temporal, TEMPORAL),
        ]
        .into_iter()
        .filter_map(|(set, flag)| set.then_some(flag))
        .sum()
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self::from_version_word(self.flags() | other.flags())
    }

    /// Checks that counters of the two kinds mean the same.
    pub fn check_agrees(self, other: Self) -> Result<(), KindConflict> {
        const MEANINGS: [(u64, &str, &str); 5] = [
            (IR, "IR instrumentation", "front-end instrumentation"),
            (SINGLE_BYTE, "single-byte coverage counters", "ordinary counters"),
            (ENTRY_ONLY, "function entry coverage", "block coverage"),
            (ENTRY_FIRST, "entry-first counter placement", "ordinary counter placement"),
            (LOOP_ENTRIES, "loop-entry counter placement", "ordinary counter placement"),
        ];
        let differing = self.flags() ^ other.flags();
        match MEANINGS.into_iter().find(|(flag, ..)| differing & flag != 0) {
            None => Ok(()),
            Some((flag, first, second)) if self.flags() & flag != 0 => {
                Err(KindConflict { first, second })
            }
            Some((_, second, first)) => Err(KindConflict { first, second }),
        }
    }
}
