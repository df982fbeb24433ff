//! What the page shows of source lines. `assets/data.js` describes it from the other side.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::HashMap;
use serde::Serialize;

use crate::model::{At, Bar, Count, Label};

/// A report's lines.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Lines {
    /// What the weights are, in the plural.
    pub(super) unit: &'static str,
    /// That of all the functions that were put on lines.
    pub(super) weight: Count,
    /// Whether there are functions that ran, and are not in `weight`.
    pub(super) is_partial: bool,
    /// If the limit on listings was reached, the count of the coldest function that has one.
    pub(super) cutoff: Option<Count>,
    pub(super) has_text: bool,
    pub(super) hottest: Vec<HotLine>,
    #[serde(skip)]
    pub(crate) files: Vec<File>,
    /// By the function's row.
    #[serde(skip)]
    pub(crate) listings: HashMap<usize, Listing>,
    /// Each line that has code and is in a listing.
    #[serde(skip)]
    pub(super) sums: HashMap<At, LineSum>,
}

/// A line, over all the listings that have it.
#[derive(Default)]
pub(super) struct LineSum {
    /// Over all functions, listed or not.
    pub(super) count: u128,
    pub(super) is_least: bool,
    pub(super) weight: u128,
    pub(super) functions: usize,
    /// The row of the function in which it is heaviest, after its weight there.
    pub(super) heaviest: (u128, usize),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HotLine {
    pub(super) at: At,
    pub(super) count: Count,
    /// Whether it may have run more often.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_least: bool,
    pub(super) weight: Count,
    /// The row of the function in which it is heaviest.
    pub(super) row: usize,
    /// How many functions have it.
    pub(super) functions: usize,
    pub(super) text: String,
}

/// The parts of a source file that listings show.
#[derive(Default, Serialize)]
pub(crate) struct File {
    /// As the build had it. The index has this, so that a list need not unpack the file.
    #[serde(skip)]
    pub(crate) path: String,
    /// Where it is on this machine.
    #[serde(skip)]
    pub(super) found: Option<PathBuf>,
    /// The end of a sentence that starts with the file's name.
    pub(super) problem: Option<String>,
    /// By line number.
    pub(super) text: BTreeMap<u32, String>,
    /// For each line, the kind and the text of its notes.
    pub(super) notes: BTreeMap<u32, Vec<(&'static str, String)>>,
}

/// One function on its lines.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listing {
    /// `exact`, `estimated` or `samples`.
    pub(super) accuracy: &'static str,
    /// Why the counts are estimates, as a clause.
    pub(super) doubt: Option<&'static str>,
    pub(super) weight: Count,
    /// Its own text, and then what was inlined into it, the heaviest first.
    pub(super) excerpts: Vec<Excerpt>,
    /// How many more excerpts there would be.
    pub(super) left_out: usize,
    /// Each leads to the line of its most frequent call.
    pub(super) callers: Vec<Bar>,
    pub(super) callees: Vec<Bar>,
}

/// Consecutive lines of a file.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Excerpt {
    pub(super) file: usize,
    pub(super) first: u32,
    pub(super) last: u32,
    pub(super) is_inlined: bool,
    /// The function that was inlined, if that is known.
    pub(super) name: Option<Label>,
    /// The line at which most of it was inlined.
    pub(super) through: Option<At>,
    /// Those that have code, in order.
    pub(super) lines: Vec<Line>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line {
    pub(super) line: u32,
    pub(super) count: Count,
    /// Whether it may have run more often.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_least: bool,
    pub(super) weight: Count,
    /// The weight of the code that was inlined here, and the heaviest line of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) inlined: Option<(Count, Option<At>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) branches: Vec<Vec<Arm>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<Call>,
}

/// Its case if it has one, how often it was taken, and the line that it leads to.
#[derive(Serialize)]
pub(super) struct Arm(pub(super) String, pub(super) Count, pub(super) Option<At>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Call {
    pub(super) is_indirect: bool,
    pub(super) targets: Vec<Bar>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) receivers: Vec<Bar>,
}
