//! Where the optimised program spends its time, and whether the profile reached that code.
//!
//! A profile cannot show what it lacks, so perf samples one more run.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use pgokit_base::symbol::Symbol;
use pgokit_binary::Binary;
use pgokit_profdata::NameHash;
use pgokit_sampleprof::{Name, ReadOptions};

use crate::optimize::runner::has_trained;
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::{Error, Fate, Optimizer, share, work};
use crate::{process, toolchain};

const RECORDING: &str = "explain.perf.data";
/// A timer works on every machine. At this rate, an hour's recording has 150 MB.
const SAMPLING: [&str; 4] = ["-e", "cpu-clock:u", "-F", "997"];
/// GCC names a function's counters after it.
const GCC_COUNTERS: &[u8] = b"__gcov0.";

/// The samples of one function, or of the code in one file that has no symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spent {
    /// The name of the program or library.
    pub file: String,
    /// The function's symbol.
    pub symbol: Option<String>,
    /// How many samples fell in it.
    pub samples: u64,
    /// What the profile could do for it.
    pub reach: Reach,
}

/// How a function stands to the profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The compiler had its counts.
    Profiled,
    /// The profile has counts of it that did not fit.
    Lost,
    /// It has counters, and the training never ran it.
    Untrained,
    /// It is in one of the build's files, and the profile has no record of it.
    Uncounted,
    /// It is in a file that the build did not make.
    Outside,
    /// It is in one of the build's files, and no symbol says where.
    Unknown,
}

/// The functions that the profile has a record of, if it names them.
pub(super) struct Known(Option<HashMap<NameHash, Reach>>);

impl Known {
    fn key(symbol: &str) -> NameHash {
        // BOLT numbers the local functions of one name.
        let bare = Symbol::split(symbol).split_suffixes().0;
        NameHash::of(bare.split('/').next().unwrap_or(bare).as_bytes())
    }

    pub(super) fn has(&self, symbol: &str) -> bool {
        self.0.as_ref().is_some_and(|all| all.contains_key(&Self::key(symbol)))
    }

    fn reach(&self, symbol: Option<&str>) -> Reach {
        let Some((all, symbol)) = self.0.as_ref().zip(symbol) else { return Reach::Unknown };
        all.get(&Self::key(symbol)).copied().unwrap_or(Reach::Uncounted)
    }
}

impl Optimizer {
    pub(super) fn known_functions(&self, profile: Option<&Path>) -> Known {
        let Some(records) = profile.and_then(|it| self.records(it)) else { return Known(None) };
        let mut all = HashMap::<_, Reach>::new();
        for (key, reach) in records {
            all.entry(key).and_modify(|it| *it = reach.min(*it)).or_insert(reach);
        }
        Known(Some(all))
    }

    /// Local functions may share a symbol, and so may come twice.
    fn records(&self, path: &Path) -> Option<Vec<(NameHash, Reach)>> {
        let lost = self.misfits.iter().filter(|it| it.fate == Fate::Lost);
        let lost: HashSet<_> = lost.map(|it| &*it.name).collect();
        let record = |name: &[u8], has_run| {
            let name = String::from_utf8_lossy(name);
            let reach = if has_run { Reach::Profiled } else { Reach::Untrained };
            (Known::key(&name), if lost.contains(&*name) { Reach::Lost } else { reach })
        };
        if self.has_samples() {
            let profile = pgokit_sampleprof::Profile::read(path, ReadOptions::default()).ok()?;
            // A function that was always inlined in the recorded program may now stand alone.
            let names = profile.names.ids().map(|id| match profile.names.get(id) {
                Name::Text(name) => record(name, true),
                Name::Hash(hash) => (hash, Reach::Profiled),
            });
            return Some(names.collect());
        }
        if self.is_for_gcc() {
            let stage = Stage::find(&self.work, Kind::Instrumented).ok()??;
            let names = Vec::from_iter(stage.files().flat_map(|(_, it)| counted_by_gcc(&it)));
            return (!names.is_empty()).then(|| names.iter().map(|it| record(it, true)).collect());
        }
        let profile = share::read(path).ok()?;
        Some(profile.functions().map(|it| record(it.name(), it.total_count() > 0)).collect())
    }

    /// Runs `command` on a program under perf.
    pub(super) fn time_by_function(
        &mut self,
        kind: Kind,
        command: &str,
        known: &Known,
    ) -> Result<Vec<Spent>, Error> {
        toolchain::Bolt::address_sampling().ok_or_else(|| {
            let hint = "install perf, and set the sysctl kernel.perf_event_paranoid to 2 or less";
            Error::new("`perf record` does not work here", hint)
        })?;
        let (stage, recording) = (Stage::load(&self.work, kind)?, self.work.path(RECORDING));
        work::remove_file(&recording)?;
        self.runner.step(format_args!("sampling the {} program, for the report", kind.adjective()));
        let words = ["perf", "record", "--no-buildid-cache"].into_iter().chain(SAMPLING);
        let launcher =
            words.map(OsString::from).chain(["-o".into(), (&recording).into(), "--".into()]);
        let limit =
            self.time_limit()?.map(|limit| limit.max(self.plain_time.unwrap_or_default() * 4));
        let (ending, _) = self.attempt(command, &stage, &Vec::from_iter(launcher), limit)?;
        if !ending.is_some_and(has_trained) {
            work::remove_file(&recording)?;
            return Err(Error::new("the command failed under perf", "give --bench another"));
        }

        let mut report = Command::new("perf");
        report.args(["report", "--stdio", "--quiet", "--no-demangle", "--force", "-t", "\t"]);
        report.args(["--percent-limit", "0", "--sort", "dso,sym", "-F", "sample,dso,sym", "-i"]);
        // Symbols come from this machine alone, and the user's own layout of reports is not wanted.
        report.arg(&recording).env("DEBUGINFOD_URLS", "").env("PERF_CONFIG", "/dev/null");
        let table = process::answer(&mut report, "perf report");
        work::remove_file(&recording)?;
        let own = stage.facts.places.iter().filter_map(|it| it.file_name()?.to_str());
        let table = table.map_err(|error| Error::new(error, "install the perf of this kernel"))?;
        Ok(tally(&table, &own.collect(), known))
    }
}

fn counted_by_gcc(file: &Path) -> Vec<Vec<u8>> {
    let Ok(binary) = Binary::open(file) else { return Vec::new() };
    let symbols = binary.elf_symbol_names().unwrap_or_default().into_iter();
    let names = symbols.filter_map(|it| it.strip_prefix(GCC_COUNTERS));
    names.map(Vec::from).collect()
}

/// Each row of `table` has samples, a file and a symbol. `own` names the build's files.
fn tally(table: &str, own: &HashSet<&str>, known: &Known) -> Vec<Spent> {
    let mut sums = HashMap::<_, u64>::new();
    for row in table.lines() {
        let [samples, file, symbol] = Vec::from_iter(row.split('\t').map(str::trim))[..] else {
            continue;
        };
        let symbol = symbol.split_once("] ").map_or(symbol, |(_, symbol)| symbol);
        // perf shows an address where it has no symbol.
        let symbol = Some(symbol).filter(|it| !it.starts_with('0'));
        *sums.entry((file, symbol)).or_default() += samples.parse().unwrap_or(0);
    }
    let spent = sums.into_iter().filter(|&(_, samples)| samples > 0);
    let mut spent = Vec::from_iter(spent.map(|((file, symbol), samples)| {
        // A stub only leads to another file.
        let is_own = own.contains(file) && !symbol.is_some_and(|it| it.ends_with("@plt"));
        let reach = if is_own { known.reach(symbol) } else { Reach::Outside };
        Spent { file: file.into(), symbol: symbol.map(Into::into), samples, reach }
    }));
    spent.sort_by(|a, b| (b.samples, &a.file, &a.symbol).cmp(&(a.samples, &b.file, &b.symbol)));
    spent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_told_apart_by_file_and_symbol() {
        let known = Known(Some([(Known::key("a.c;step"), Reach::Profiled)].into()));
        let table = " 9\tapp \t[.] step.cold.1\n 8\tapp\t[.] crc32\n 7\tlibc.so.6\t[.] step\n\
             3\tapp\t[.] 0x0000000000001234\n 2\tapp\t[.] 0x0000000000001238\n\n";
        let spent = tally(table, &["app"].into(), &known);
        let expected = [(9, Reach::Profiled), (8, Reach::Uncounted), (7, Reach::Outside)];
        let found = Vec::from_iter(spent.iter().map(|it| (it.samples, it.reach)));
        assert_eq!(found, [&expected[..], &[(5, Reach::Unknown)]].concat());
    }
}
