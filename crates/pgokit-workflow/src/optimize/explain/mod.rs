//! Gathers what a report of the run shows beyond its summary.

mod time;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::symbol::Symbol;
use pgokit_binary::Binary;
use pgokit_sampleprof::Name;

pub use self::time::{Reach, Spent};
use super::project::Project;
use super::stage::{Kind, Stage};
use super::{Error, Misfit, Optimizer, Step, work};
use crate::remarks::{self, Remark};

const REMARKS: &str = "remarks";

/// What is to be explained.
pub struct Subject<'a> {
    /// The program that is to be delivered.
    pub program: Option<Kind>,
    /// Whether this run has built with a profile.
    pub has_applied: bool,
    /// A command that may be run on that program once more.
    pub workload: Option<&'a str>,
}

/// Why a run has gained what it has. A part that is missing has the reason in its place.
pub struct Explanation {
    /// In their order, without those that only served the report.
    pub steps: Vec<Step>,
    /// What the run warned of.
    pub warnings: Vec<String>,
    /// The counts that did not reach the compiler as they were measured, the largest first.
    pub misfits: Vec<Misfit>,
    /// Where the result spends its time, the most first.
    pub time: Result<Vec<Spent>, String>,
    /// The most frequent first.
    pub remarks: Result<Vec<Remark>, String>,
    /// The profile that the compiler was given, unless it is in GCC's own format.
    pub profile: Option<PathBuf>,
    /// Whether that is a profile of samples.
    pub is_of_samples: bool,
    /// The program that those were taken from, if the work folder has it.
    pub sampled_program: Option<PathBuf>,
}

/// When a run's remarks are gathered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gathering {
    /// By a build of their own, if at all.
    Later,
    /// By each build with a profile.
    Now,
}

impl Optimizer {
    /// Has the coming build with a profile note its remarks, where that leaves its code as it is.
    /// rustc needs debug information for them, and with samples LLVM's records serve the share.
    pub fn gather_remarks_on_the_way(&mut self) {
        if matches!(self.project, Project::Command(_)) && !self.has_samples() {
            self.gathering = Gathering::Now;
        }
    }

    /// An empty folder for the remarks of the next build, if it is to have any.
    pub(super) fn remarks_folder(&self) -> Result<Option<PathBuf>, Error> {
        (self.gathering == Gathering::Now).then(|| self.work.empty_folder(REMARKS)).transpose()
    }

    /// May build and run the program once more, so it comes before the delivery. Only an interrupt
    /// is an error.
    pub fn explain(&mut self, subject: &Subject) -> Result<Explanation, Error> {
        let steps = self.runner.timeline.borrow_mut().finish().to_vec();
        let warnings = self.runner.warnings();
        let mut remarks = match subject.has_applied {
            true => reason_if_failed(self.remarks())?,
            false => Err("this run built nothing with a profile".into()),
        };
        let profile = self.given_profile(subject.has_applied);
        let known = self.known_functions(profile.as_deref());
        if let (Ok(remarks), Some(kind)) = (&mut remarks, subject.program) {
            drop_deleted_calls(remarks, &Stage::load(&self.work, kind)?);
        }
        let time = match (subject.program, subject.workload) {
            (Some(kind), Some(command)) => {
                reason_if_failed(self.time_by_function(kind, command, &known))?
            }
            (None, _) => Err("this run made no optimised program".into()),
            (_, None) => Err("no command could be run on the result; give --bench one".into()),
        };

        for remark in remarks.iter_mut().flatten().filter(|it| it.lacks_definition()) {
            remark.is_between_files = remark.site.callee.as_ref().is_some_and(|it| known.has(it));
        }
        let mut misfits = self.misfits.clone();
        misfits.sort_by(|a, b| (b.count, &a.name).cmp(&(a.count, &b.name)));
        Ok(Explanation {
            steps,
            warnings,
            misfits,
            time,
            remarks,
            profile: profile.filter(|_| self.has_samples() || !self.is_for_gcc()),
            is_of_samples: self.has_samples(),
            sampled_program: self.sampled_program()?,
        })
    }

    /// The profile of the last build with one. Only this run's repair is known to be of it.
    fn given_profile(&self, has_applied: bool) -> Option<PathBuf> {
        let repaired = has_applied.then(|| self.repaired_profile());
        let paths = [Some(self.samples_path()), repaired, Some(self.work.merged())];
        paths.into_iter().flatten().find(|path| path.exists() && !self.course.skips_pgo)
    }

    fn remarks(&mut self) -> Result<Vec<Remark>, Error> {
        let mut samples = None;
        if self.gathering == Gathering::Later {
            self.runner.note("the report needs one more build, for the compiler's remarks");
            self.gathering = Gathering::Now;
            match self.has_samples() {
                true => samples = Some(self.build_with_samples()?.1),
                false => drop(self.build_with_repair()?),
            }
        }
        let folder = self.work.path(REMARKS);
        let mut remarks = remarks::load(&folder).map_err(Error::file(&folder))?;
        if let (Some(samples), Project::Cargo(_)) = (samples, &self.project) {
            limit_to_entries(&mut remarks, &samples.profile);
        }
        work::remove_folder(&folder).map(|()| remarks)
    }
}

/// With samples, a call in Rust has the count of its line, though it may be a panic that never
/// happens. It cannot have been made more often than its callee was entered.
fn limit_to_entries(remarks: &mut Vec<Remark>, profile: &pgokit_sampleprof::Profile) {
    let mut entries = HashMap::<_, u64>::new();
    let mut add = |name, count: u64| {
        let sum = entries.entry(profile.names.get(name).hash()).or_default();
        *sum = count.saturating_add(*sum);
    };
    for function in &profile.functions {
        add(function.name(), function.samples.head.max(function.samples.entry_estimate()));
        function.samples.walk(&mut |samples| {
            samples.inlined.iter().for_each(|it| add(it.name, it.samples.entry_estimate()));
        });
    }
    remarks.retain_mut(|remark| {
        if let Some(callee) = &remark.site.callee {
            let most = entries.get(&Name::Text(callee.as_bytes()).hash());
            remark.count = remark.count.min(most.copied().unwrap_or(0));
        }
        remark.count > 0
    });
    remarks.sort_by_key(|remark| Reverse(remark.count));
}

/// rustc's LTO deletes calls that do nothing, such as many a `drop`, and says nothing of it. The
/// callee is then gone from the program, which shows unless that is stripped.
fn drop_deleted_calls(remarks: &mut Vec<Remark>, stage: &Stage) {
    fn rust_name(symbol: &str) -> Option<&str> {
        let symbol = Symbol::split(symbol);
        symbol.is_rust().then(|| symbol.split_suffixes().0)
    }
    if !remarks.iter().any(|it| rust_name(&it.function).is_some()) {
        return;
    }
    let mut kept = HashSet::new();
    for (_, path) in stage.files() {
        let Ok(binary) = Binary::open(&path) else { return };
        let symbols = binary.elf_symbol_names().unwrap_or_default().into_iter();
        let names = Vec::from_iter(symbols.filter_map(|it| rust_name(str::from_utf8(it).ok()?)));
        if names.is_empty() {
            return;
        }
        kept.extend(names.into_iter().map(String::from));
    }
    remarks.retain(|remark| {
        let callee = remark.site.callee.as_deref().and_then(rust_name);
        !remark.lacks_definition() || callee.is_none_or(|it| kept.contains(it))
    });
}

fn reason_if_failed<T>(outcome: Result<T, Error>) -> Result<Result<T, String>, Error> {
    match outcome {
        Err(error @ Error::Interrupted(_)) => Err(error),
        other => Ok(other.map_err(|error| match error.hint() {
            Some(hint) => format!("{error}; {hint}"),
            None => error.to_string(),
        })),
    }
}
