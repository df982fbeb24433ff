//! What to do to a module, and what to make of it.

use serde::{Deserialize, Serialize};

/// How counter updates are thinned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sampling {
    /// Exact counts while code is cold, and weighted samples once it is hot.
    Adaptive {
        /// Makes a deterministic program sample the same passes on every run.
        seed: Option<u32>,
    },
    /// The first updates of each period, as in LLVM.
    Burst(Burst),
}

impl Sampling {
    /// LLVM's options for generating the code, to go before the user's.
    pub fn llvm_options(self) -> &'static [&'static str] {
        match self {
            // With two copies of a large loop, the register allocator would otherwise give up on
            // joining a variable's copies, and move it from register to register in every round.
            Self::Adaptive { .. } => &["-large-interval-freq-threshold=10000"],
            Self::Burst(_) => &[],
        }
    }
}

/// A burst length and a period, both in counter updates, with `0 < length <= period`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "(u32, u32)", into = "(u32, u32)")]
pub struct Burst {
    length: u32,
    period: u32,
}

impl TryFrom<(u32, u32)> for Burst {
    type Error = BurstError;

    fn try_from((length, period): (u32, u32)) -> Result<Self, BurstError> {
        Self::new(length, period)
    }
}

impl From<Burst> for (u32, u32) {
    fn from(burst: Burst) -> Self {
        (burst.length, burst.period)
    }
}

/// Why two numbers make no [`Burst`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BurstError {
    /// The period is 0.
    #[error("the period is 0; give at least 1")]
    NoPeriod,
    /// The burst is 0.
    #[error("the burst is 0, which would count nothing; give at least 1")]
    NoBurst,
    /// The burst does not fit in the period.
    #[error("the burst ({0}) is above the period ({1}); lower --burst or raise --period")]
    TooLong(u32, u32),
}

impl Burst {
    /// LLVM's default burst.
    pub const DEFAULT_LENGTH: u32 = 200;
    /// LLVM's default period.
    pub const DEFAULT_PERIOD: u32 = 1 << 16;

    /// Counts `length` updates in every `period`.
    pub fn new(length: u32, period: u32) -> Result<Self, BurstError> {
        match (length, period) {
            (_, 0) => Err(BurstError::NoPeriod),
            (0, _) => Err(BurstError::NoBurst),
            _ if length > period => Err(BurstError::TooLong(length, period)),
            _ => Ok(Self { length, period }),
        }
    }

    /// The updates counted in each period.
    pub fn length(self) -> u32 {
        self.length
    }

    /// The updates from the start of one burst to the start of the next.
    pub fn period(self) -> u32 {
        self.period
    }
}

/// The compiler's optimisation level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum OptLevel {
    O0,
    O1,
    O2,
    O3,
    Os,
    Oz,
}

/// The compiler's settings for the optimiser, which bitcode does not record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// The optimisation level.
    pub level: OptLevel,
    /// Whether loops are vectorised.
    pub vectorize_loops: bool,
    /// Whether straight-line code is vectorised.
    pub vectorize_slp: bool,
    /// Whether loops are unrolled.
    pub unroll_loops: bool,
}

/// The form of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Optimised bitcode.
    Bitcode,
    /// An object file, with a section for each function.
    Object,
}

/// One run of [`transform`](crate::transform).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    /// How counter updates are thinned out.
    pub sampling: Sampling,
    /// Whether the updates that remain are atomic, because the user asked for that.
    pub atomic: bool,
    /// How to optimise.
    pub tuning: Tuning,
    /// Whether to drop all debug information first.
    pub strip_debug_info: bool,
    /// The form of the result.
    pub output: Output,
}
