//! Searches for the recipe that makes the benchmark fastest.
//!
//! ```text
//! PGO alone ─► LTO, codegen units, compiler ─► vtables ─► second pass ─► BOLT ─► confirm
//! ```
//!
//! Each [step](steps) builds a few variations of the leader, checks them, and [races](race) them
//! against it. The best of many noisy times flatters its build, so the last leader must then beat
//! PGO alone on runs that played no part in choosing it.

mod needs;
mod race;
mod search;
mod steps;

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;
use std::time::Duration;

use super::{Bolt, BoltOutcome, Checked, Interval, Lto, Recipe, Repair, Share, Timings};
use crate::instrumentation::Instrumentation;

/// What a search has to work with.
pub struct Tuning<'a> {
    /// What the user has settled, and the PGO program was built by.
    pub start: &'a Recipe,
    /// How to count and what to run, unless the profile is a stored one.
    pub training: Option<(&'a Instrumentation, &'a str)>,
    /// The benchmark's command.
    pub bench: &'a str,
    /// A command that must succeed on a variant before that takes the lead.
    pub check: Option<&'a str>,
    /// The rounds of a race. A quick benchmark gets more.
    pub rounds: usize,
    /// How long the search and its confirmation may take.
    pub budget: Duration,
    /// BOLT, if it is to be tried.
    pub bolt: Option<&'a Bolt>,
}

/// A recipe, with or without BOLT after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// How it is compiled.
    pub recipe: Recipe,
    /// With BOLT, the arguments that go before the user's.
    pub bolt: Option<Vec<String>>,
}

/// One row of the search.
pub struct Trial {
    /// What was tried.
    pub variant: Variant,
    /// What became of it.
    pub verdict: Verdict,
}

/// What became of a variant.
pub enum Verdict {
    /// It ran against the leader of its step.
    Timed {
        /// That leader.
        against: Variant,
        /// How many times faster than that it was.
        speedup: Interval,
        /// The runs before it won, lost or was dropped.
        runs: usize,
        /// Whether it took the lead.
        leads: bool,
    },
    /// It could not be built, or failed a check, for this reason.
    Refused(String),
    /// The budget had no room for it.
    OutOfTime,
}

/// What a search has found.
pub struct Tuned {
    /// What every variant was checked for.
    pub checked: Checked,
    /// In the order in which they were tried.
    pub trials: Vec<Trial>,
    /// The variant of the tuned stage, if one beat PGO alone.
    pub winner: Option<Winner>,
    /// The fresh runs of the plain program, the PGO one and the last leader, if there was one.
    pub timings: Vec<Timings>,
}

/// The variant that is delivered.
#[allow(missing_docs)]
pub struct Winner {
    pub variant: Variant,
    pub share: Share,
    pub repair: Option<Repair>,
    pub bolt: Option<BoltOutcome>,
}

/// A build that has passed the checks.
struct Candidate {
    variant: Variant,
    stage: super::stage::Stage,
    profile: KeptProfile,
    bolt: Option<BoltOutcome>,
}

/// Copies of the profile that a build had, and what came of it.
#[derive(Clone)]
struct KeptProfile {
    merged: PathBuf,
    /// What the compiler was given in its place, if it was stale.
    repaired: Option<(PathBuf, Repair)>,
    share: Share,
}

impl Display for Variant {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Recipe { compiler, lto, codegen_units, second_pass, vtables } = &self.recipe;
        let parts = [
            compiler.clone(),
            lto.map(|lto| if lto == Lto::Thin { "ThinLTO" } else { "full LTO" }.into()),
            codegen_units
                .map(|count| format!("{count} codegen unit{}", if count == 1 { "" } else { "s" })),
            vtables.then(|| "vtables".into()),
            second_pass.then(|| "second pass".into()),
            self.bolt
                .as_ref()
                .map(|options| [&["BOLT".to_owned()], &options[..]].concat().join(" ")),
        ];
        match &Vec::from_iter(parts.into_iter().flatten())[..] {
            [] => f.write_str("PGO alone"),
            parts => f.write_str(&parts.join(", ")),
        }
    }
}
