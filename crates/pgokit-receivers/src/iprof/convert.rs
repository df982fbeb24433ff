//! Sums a file's entries over their inlining contexts, by innermost frame.

use std::collections::BTreeMap;

use pgokit_base::text::quote;

use super::format::{Entry, File};
use super::names::Names;
use super::{Error, Warning};
use crate::{
    Branch, Certainty, Function, Language, Profile, Site, SiteKind, Source, Switch, Tally,
};

/// The types that Native Image is documented to keep in one context. The format has no limit and
/// does not state the producer's, so even a shorter list is not known to be complete.
const MOST_TYPES: usize = 8;

/// The bytes of every conditional branch instruction.
const BRANCH_LENGTH: i64 = 3;

/// The target and count of each arm of a conditional, by the arm's number.
type Arms = BTreeMap<i64, (i64, u64)>;

/// What the contexts of one method add up to.
#[derive(Default)]
struct Sums<'a> {
    invocations: Option<u64>,
    sites: BTreeMap<(u32, SiteKind), Rows<'a>>,
    conditionals: BTreeMap<u32, Arms>,
}

#[derive(Default)]
struct Rows<'a> {
    counts: Vec<(&'a str, u64)>,
    full: bool,
}

/// An entry, with what its error messages need.
struct Context<'a> {
    section: &'static str,
    entry: &'a Entry<'a>,
}

impl<'a> Context<'a> {
    fn all(section: &'static str, entries: &'a [Entry<'a>]) -> impl Iterator<Item = Self> {
        entries.iter().map(move |entry| Self { section, entry })
    }

    fn invalid(&self, problem: impl std::fmt::Display) -> Error {
        let ctx = quote(self.entry.ctx.as_bytes());
        Error::Invalid(format!("in {}, the entry {ctx} {problem}", self.section))
    }

    /// The innermost method, and the index in it unless that is negative.
    fn place<'n>(&self, names: &'n Names) -> Result<(&'n str, Option<u32>), Error> {
        let frame = |text: &str| {
            let numbers = text.split_once(':').and_then(|(method, index)| {
                Some((method.parse::<i64>().ok()?, index.parse::<i32>().ok()?))
            });
            let (id, index) =
                numbers.ok_or_else(|| self.invalid("has a frame that is not method:bci"))?;
            match names.methods.get(&id) {
                Some(name) => Ok((name.as_str(), u32::try_from(index).ok())),
                None => Err(self.invalid(format_args!("names method {id}, which is not listed"))),
            }
        };
        let mut frames = self.entry.ctx.split('<');
        let innermost = frame(frames.next().unwrap_or_default())?;
        frames.try_for_each(|caller| frame(caller).map(drop))?;
        Ok(innermost)
    }

    fn records<const N: usize>(&self) -> Result<&'a [[i64; N]], Error> {
        let numbers = &self.entry.records;
        match numbers.as_chunks() {
            (records, []) => Ok(records),
            _ => Err(self.invalid(format!("has {} numbers, not a multiple of {N}", numbers.len()))),
        }
    }

    fn count(&self, count: i64) -> Result<u64, Error> {
        count.try_into().map_err(|_| self.invalid(format_args!("has the negative count {count}")))
    }
}

pub(super) fn profile(file: &File) -> Result<(Profile, Vec<Warning>), Error> {
    let names = Names::of(file)?;
    let mut methods = BTreeMap::<&str, Sums>::new();
    let mut synthetic = 0;

    for (section, entries, kind) in [
        ("virtualInvokeProfiles", &file.virtual_invoke_profiles, SiteKind::Call),
        ("instanceofProfiles", &file.instanceof_profiles, SiteKind::InstanceOf),
    ] {
        for context in Context::all(section, entries) {
            let (method, index) = context.place(&names)?;
            let counts = type_counts(&context, &names)?;
            match index {
                _ if counts.is_empty() => {}
                None => synthetic += 1,
                Some(index) => {
                    let sites = &mut methods.entry(method).or_default().sites;
                    let rows = sites.entry((index, kind)).or_default();
                    rows.full |= counts.len() >= MOST_TYPES;
                    rows.counts.extend(counts);
                }
            }
        }
    }
    for context in Context::all("callCountProfiles", &file.call_count_profiles) {
        let (method, _) = context.place(&names)?;
        let [count] = context.entry.records[..] else {
            return Err(context.invalid("does not have exactly one count"));
        };
        let sum = methods.entry(method).or_default().invocations.get_or_insert(0);
        *sum = sum.saturating_add(context.count(count)?);
    }
    for context in Context::all("conditionalProfiles", &file.conditional_profiles) {
        let (method, index) = context.place(&names)?;
        for &[target, arm, count] in context.records()? {
            let count = context.count(count)?;
            let Some(index) = index else { continue };
            let arms = methods.entry(method).or_default().conditionals.entry(index).or_default();
            let (_, sum) = arms.entry(arm).or_insert((target, 0));
            *sum = sum.saturating_add(count);
        }
    }

    let mut profile = Profile::default();
    for (name, sums) in methods {
        profile.insert(function(name, sums));
    }
    let warnings = [
        (synthetic > 0).then_some(Warning::Synthetic(synthetic)),
        profile.sites().next().is_none().then_some(Warning::NoSites),
    ];
    Ok((profile, warnings.into_iter().flatten().collect()))
}

/// The types of one entry that were seen at least once.
fn type_counts<'n>(context: &Context, names: &'n Names) -> Result<Vec<(&'n str, u64)>, Error> {
    let mut counts = Vec::new();
    for &[id, count] in context.records()? {
        let Some(name) = names.types.get(&id) else {
            return Err(context.invalid(format_args!("names type {id}, which is not listed")));
        };
        if count != 0 {
            counts.push((name.as_str(), context.count(count)?));
        }
    }
    Ok(counts)
}

fn function(name: &str, sums: Sums) -> Function {
    let mut function = Function::new(Language::Java, name.to_owned());
    function.invocations = sums.invocations;
    for ((index, kind), Rows { counts, full }) in sums.sites {
        let rows = counts.into_iter().map(|(name, count)| (name.to_owned(), count));
        function.sites.push(Site {
            index,
            kind,
            target: None,
            source: Source::NativeImage,
            tally: Tally::new(rows, 0, 0, Certainty::Unknown),
            null_seen: None,
            width: None,
            full,
            location: None,
        });
    }
    for (index, arms) in sums.conditionals {
        let arms: Vec<_> = arms.into_values().collect();
        if let [first, second] = arms[..] {
            function.branches.extend(branch(index, [first, second]));
        } else if arms.len() > 2 {
            let counts = arms.into_iter().map(|(_, count)| count).collect();
            function.switches.push(Switch { index, counts });
        }
    }
    function
}

/// The order of arms is the compiler's own, so the fall-through is found by position. A target is
/// where its arm leads after any `goto`, so no other position tells the arms apart.
fn branch(index: u32, arms: [(i64, u64); 2]) -> Option<Branch> {
    let next = i64::from(index) + BRANCH_LENGTH;
    match arms.map(|(target, count)| (target == next, count)) {
        [(true, not_taken), (false, taken)] | [(false, taken), (true, not_taken)] => {
            Some(Branch { index, taken, not_taken })
        }
        _ => None,
    }
}
