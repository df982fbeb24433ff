//! Correcting an instrumentation profile with samples from production.
//!
//! Training can miss what matters in use. A function that training left cold, and that the samples
//! show to be warm or hot, has its counters scaled up. If too few of them ran to say anything about
//! its branches, it is only marked as warm or hot.

use std::collections::BTreeMap;

use foldhash::HashMap;
use md5::{Digest, Md5};
use memchr::memmem;
use pgokit_base::symbol::{UNIQUE, unique_suffix};
use pgokit_profdata::merge::{Adjustment, Merged};
use pgokit_profdata::summary::{COLD_CUTOFF, HOT_CUTOFF, Summary};
use pgokit_profdata::{self as instr, PseudoCount};

use crate::model::{Profile, Samples};
use crate::names::{Name, NameId};

/// How a static function's file ends in its name, in the order that LLVM tries them.
const FILE_ENDINGS: [&str; 5] = [".cpp;", "cc;", ".c;", ".hpp;", ".h;"];

/// A function's largest counter is raised to this many times the threshold that it should pass.
const MARGIN: u64 = 3;

/// Which functions to correct, and how.
#[derive(Clone, Copy, Debug)]
pub struct SupplementOptions {
    /// A function with a larger share of zero counters is marked, not scaled.
    pub max_zero_share: f32,
    /// A function with fewer counters is left alone, since it is likely to be inlined early.
    pub min_counters: usize,
    /// The largest counter that a cold function has, in place of the summary's.
    pub cold_threshold: Option<u64>,
}

impl Profile {
    /// Raises the functions of `merged` that are cold there and not here. Gives the names of those
    /// that it had to leave, because several files have a static function of that name.
    pub fn supplement(&self, merged: &mut Merged, options: SupplementOptions) -> Vec<Vec<u8>> {
        let records = Records::new(merged.profile(), self.has_unique_suffixes());
        let mut heats = BTreeMap::new();
        for function in &self.functions {
            let name = function.name();
            records.add(self, name, &function.samples, Owner::Unmatched(name), &mut heats);
        }
        let (hot, warm) = (self.threshold(HOT_CUTOFF), self.threshold(COLD_CUTOFF));
        let limits = Limits::new(merged.profile(), options);

        let (mut adjustments, mut ambiguous) = (Vec::new(), Vec::new());
        for (owner, heat) in heats {
            let peak = heat.entries.max(heat.max_line);
            match owner {
                _ if peak < warm => {}
                Owner::Record(index) => {
                    let adjustment = limits.adjustment(records.all[index], peak >= hot);
                    adjustments.extend(adjustment.map(|adjustment| (index, adjustment)));
                }
                Owner::Unmatched(name) => {
                    let name = self.names.get(name);
                    if records.find(name) == Some(Match::Several) {
                        ambiguous.push(name.bytes().into_owned());
                    }
                }
            }
        }
        adjustments.into_iter().for_each(|(index, adjustment)| merged.adjust(index, adjustment));
        ambiguous
    }

    fn has_unique_suffixes(&self) -> bool {
        let mut frames = self.functions.iter().flat_map(|function| &function.context);
        frames.any(|it| unique_suffix(&self.names.get(it.name).bytes()).is_some())
    }
}

/// Whose samples those of a copy are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    /// A function of the instrumentation profile, by index.
    Record(usize),
    /// A function that was not inlined, and that has no one record.
    Unmatched(NameId),
}

#[derive(Default)]
struct Heat {
    entries: u64,
    max_line: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Match {
    One(usize),
    Several,
}

/// The functions of an instrumentation profile, by the names that samples would give them.
struct Records<'a> {
    all: Vec<instr::Function<'a>>,
    /// Leaves out a name with several CFG hashes, since samples cannot tell those apart.
    by_name: HashMap<&'a [u8], Match>,
    statics: HashMap<Vec<u8>, Match>,
}

impl<'a> Records<'a> {
    fn new(profile: &'a instr::Profile, with_suffixes: bool) -> Self {
        let all: Vec<_> = profile.functions().collect();
        let (mut by_name, mut statics) = (HashMap::default(), HashMap::default());
        let repeat = |found: &mut Match| *found = Match::Several;
        for (index, function) in all.iter().enumerate() {
            by_name.entry(function.name()).and_modify(repeat).or_insert(Match::One(index));
        }
        by_name.retain(|_, found| *found != Match::Several);
        for (name, &found) in &by_name {
            if let Some(symbol) = static_symbol(name, with_suffixes) {
                statics.entry(symbol).and_modify(repeat).or_insert(found);
            }
        }
        Self { all, by_name, statics }
    }

    fn find(&self, name: Name) -> Option<Match> {
        let Name::Text(text) = name else { return None };
        self.by_name.get(text).or_else(|| self.statics.get(text)).copied()
    }

    /// A copy without a record was inlined before instrumentation, so its lines are its caller's.
    fn add(
        &self,
        profile: &Profile,
        name: NameId,
        samples: &Samples,
        caller: Owner,
        heats: &mut BTreeMap<Owner, Heat>,
    ) {
        let found = self.find(profile.names.get(name));
        let owner = if let Some(Match::One(index)) = found { Owner::Record(index) } else { caller };
        let heat = heats.entry(owner).or_default();
        if found.is_some() {
            heat.entries = heat.entries.saturating_add(profile.entries(samples));
        }
        heat.max_line = samples.lines.iter().map(|line| line.count).fold(heat.max_line, u64::max);
        for call in &samples.inlined {
            self.add(profile, call.name, &call.samples, owner, heats);
        }
    }
}

/// The symbol of `file;function`, in a build with or without unique suffixes.
fn static_symbol(name: &[u8], with_suffix: bool) -> Option<Vec<u8>> {
    let lower = name.contains(&b';').then(|| name.to_ascii_lowercase())?;
    let end_of = |ending: &str| Some(memmem::find(&lower, ending.as_bytes())? + ending.len());
    let start = FILE_ENDINGS.into_iter().find_map(end_of).filter(|&start| start < name.len())?;
    let (file, symbol) = (&name[..start - 1], &name[start..]);
    Some(match (unique_suffix(symbol), with_suffix) {
        (Some(suffix), false) => symbol[..suffix].to_vec(),
        (None, true) => {
            let number = u128::from_be_bytes(Md5::digest(file).into());
            [symbol, format!("{UNIQUE}{number}").as_bytes()].concat()
        }
        _ => symbol.to_vec(),
    })
}

/// The thresholds of the instrumentation profile.
struct Limits {
    hot: u64,
    cold: u64,
    options: SupplementOptions,
}

impl Limits {
    fn new(profile: &instr::Profile, options: SupplementOptions) -> Self {
        let percentiles = Summary::of(profile.functions()).percentiles(&[HOT_CUTOFF, COLD_CUTOFF]);
        let cold = options.cold_threshold.unwrap_or(percentiles[1].min_count);
        Self { hot: percentiles[0].min_count, cold, options }
    }

    fn adjustment(&self, function: instr::Function, is_hot: bool) -> Option<Adjustment> {
        let (counters, max) = (function.counters(), function.max_count());
        if max > self.cold
            || counters.len() < self.options.min_counters
            || function.pseudo_count().is_some()
        {
            return None;
        }
        let (mark, threshold) =
            if is_hot { (PseudoCount::Hot, self.hot) } else { (PseudoCount::Warm, self.cold) };
        let zeros = counters.iter().filter(|&&count| count == 0).count();
        // Single precision, as in LLVM, decides a share that equals the limit.
        if max == 0 || zeros as f32 / counters.len() as f32 > self.options.max_zero_share {
            return Some(Adjustment::Mark(mark));
        }
        Some(Adjustment::RaiseTo(threshold.saturating_mul(MARGIN)))
    }
}
