//! How much of a profile a build used, by the compilers' own [reports](crate::lookups).

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use aho_corasick::AhoCorasick;
use memchr::memmem;
use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::symbol::split_file;
use pgokit_profdata::Profile;

use super::{Error, work};
use crate::lookups::{self, LineGroup, Naming, REPORT_SUFFIX};

/// The part of a profile that the compiler matched by name and control flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    /// The sum of the counters in the matched functions.
    pub applied_counts: u128,
    /// The sum of all counters.
    pub counts: u128,
    /// The matched functions among those that ran.
    pub applied_functions: usize,
    /// The functions that ran.
    pub functions: usize,
}

/// Counts that did not reach the compiler as they were measured.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    /// The function's name in the profile. GCC's profiles name only objects.
    pub name: String,
    /// The sum of its counts.
    pub count: u128,
    /// What became of them.
    pub fate: Fate,
}

/// What became of the counts of a function that has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// They were carried over to its new code.
    Inferred,
    /// The compiler used none of them.
    Lost,
}

impl Misfit {
    pub(super) fn new(name: &[u8], count: impl Into<u128>, fate: Fate) -> Self {
        Self { name: String::from_utf8_lossy(name).into_owned(), count: count.into(), fate }
    }
}

/// Refuses a profile that a build could not use.
pub(super) fn read(path: &Path) -> Result<Profile, Error> {
    let refuse = |cause: &str, hint: &str| Error::new(format!("{}: {cause}", path.display()), hint);
    if !path.exists() {
        let hint = "run `--phase merge` first, or name profiles with --use";
        return Err(refuse("there is no merged profile yet", hint));
    }
    let profile = Profile::read(path)
        .map_err(|error| refuse(&error.to_string(), &error.hint().unwrap_or_default()))?;
    if records(&profile).is_empty() {
        return Err(refuse("it has no counts", "train with a command that makes the program work"));
    }
    if !profile.metadata().kind.ir {
        return Err(refuse(
            "its counts are from front-end instrumentation, as for coverage",
            "collect profiles from the program that `--phase instrument` makes",
        ));
    }
    Ok(profile)
}

/// The sum of counters of each function that ran, by name and CFG hash.
type Records<'a> = HashMap<(&'a [u8], u64), u128>;

fn records(profile: &Profile) -> Records<'_> {
    let counted = profile.functions_of_pass(false).filter(|it| it.pseudo_count().is_none());
    let records = counted.map(|function| {
        let sum: u128 = function.counters().iter().map(|&count| u128::from(count)).sum();
        ((function.name(), function.cfg_hash().0), sum)
    });
    records.filter(|&(_, sum)| sum > 0).collect()
}

/// A record's name and CFG hash.
type Key = (Vec<u8>, u64);

pub(super) fn measure(profile: &Profile, reports: &Path) -> Result<(Share, Vec<Misfit>), Error> {
    let (all, unapplied) = (records(profile), unapplied(profile, reports)?);
    let lost = unapplied
        .iter()
        .filter_map(|(name, hash)| Some(Misfit::new(name, *all.get(&(name, *hash))?, Fate::Lost)));
    let (counts, lost) = (all.values().sum(), Vec::from_iter(lost));
    let share = Share {
        applied_counts: counts - lost.iter().map(|it| it.count).sum::<u128>(),
        counts,
        applied_functions: all.len() - lost.len(),
        functions: all.len(),
    };
    Ok((share, lost))
}

/// The records of functions that ran, which no compiler of the build looked up.
pub(super) fn unapplied(profile: &Profile, reports: &Path) -> Result<HashSet<Key>, Error> {
    let mut tally = Tally::new(records(profile));
    each_report(reports, |report, naming| tally.add(report, naming))?;
    tally.lost()
}

pub(super) fn each_report(
    reports: &Path,
    mut visit: impl FnMut(&[u8], &Naming),
) -> Result<(), Error> {
    let folders = work::entries(reports)?.into_iter().filter(|path| path.is_dir());
    for folder in folders.chain([reports.to_owned()]) {
        let naming = Naming::of(&folder).map_err(Error::file(&folder))?;
        for path in work::entries(&folder)? {
            if path.to_string_lossy().ends_with(REPORT_SUFFIX) {
                visit(&fs::read(&path).map_err(Error::file(&path))?, &naming);
            }
        }
    }
    Ok(())
}

struct Tally<'a> {
    all: Records<'a>,
    lost: HashSet<Key>,
    mingled: Vec<Vec<u8>>,
}

impl<'a> Tally<'a> {
    fn new(all: Records<'a>) -> Self {
        let lost = all.keys().map(|&(name, hash)| (name.to_vec(), hash)).collect();
        Self { all, lost, mingled: Vec::new() }
    }

    fn add(&mut self, report: &[u8], naming: &Naming) {
        for group in lookups::groups(report) {
            match group {
                LineGroup::One { symbol, hash, module } => {
                    let mut names = naming.names(symbol, module);
                    if let Some(name) = names.find(|name| self.all.contains_key(&(name, hash))) {
                        self.lost.remove(&(name, hash));
                    }
                }
                LineGroup::Mingled(text) => self.mingled.push(text.to_vec()),
            }
        }
    }

    fn lost(mut self) -> Result<HashSet<Key>, Error> {
        for record in found_among(&Vec::from_iter(&self.lost), &self.mingled)? {
            self.lost.remove(&record);
        }
        Ok(self.lost)
    }
}

/// The records whose symbol, hash and file all stand in one group, in that order.
fn found_among(records: &[&Key], groups: &[Vec<u8>]) -> Result<Vec<Key>, Error> {
    if groups.is_empty() {
        return Ok(Vec::new());
    }
    let symbols = records.iter().map(|(name, _)| split_file(name).1);
    let symbols = AhoCorasick::new(symbols).map_err(|cause| {
        Error::new(format_args!("cannot search the compiler's reports: {cause}"), "build with -j1")
    })?;
    let mut found = Vec::new();
    for group in groups {
        for symbol in symbols.find_overlapping_iter(group) {
            let record @ (name, hash) = records[symbol.pattern().as_usize()];
            let rest = &group[symbol.end()..];
            let module = split_file(name).0.unwrap_or_default();
            let rest = memmem::find(rest, hash.to_string().as_bytes()).map(|at| &rest[at..]);
            if rest.is_some_and(|rest| memmem::find(rest, module).is_some()) {
                found.push(record.clone());
            }
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(report: &str) -> u128 {
        let all = [("main", 11, 1), ("a.c;step", 22, 10), ("b.c:step", 22, 100), ("_Rf", 33, 1000)];
        let all = all.into_iter().map(|(name, hash, sum)| ((name.as_bytes(), hash), sum));
        let all: Records = all.collect();
        let mut tally = Tally::new(all.clone());
        tally.add(report.as_bytes(), &Naming::default());
        1111 - tally
            .lost()
            .unwrap()
            .iter()
            .map(|(name, hash)| all[&(&name[..], *hash)])
            .sum::<u128>()
    }

    #[test]
    fn a_record_applies_only_with_its_name_file_and_hash() {
        assert_eq!(applied("Funcname=main, Hash=11 in building x.c\n\0"), 1);
        assert_eq!(applied("Funcname=main, Hash=12 in building x.c\n\0"), 0);
        assert_eq!(applied("Funcname=step, Hash=22 in building a.c\n\0"), 10);
        assert_eq!(applied("Funcname=step, Hash=22 in building b.c\n\0"), 100);
        assert_eq!(applied("Funcname=step, Hash=22 in building c.c\n\0"), 0);
    }

    #[test]
    fn mingled_lines_count_as_separate_ones_do() {
        let group =
            "Funcname=Funcname=_Rfstep, Hash=, Hash=2233 in building  in building a.cx\n\n\0";
        assert_eq!(applied(group), 1010);
        assert_eq!(applied(&group.replace("33", "34")), 10);
        assert_eq!(applied(&group.replace("a.c", "c.c")), 1000);
    }
}
