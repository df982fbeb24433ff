//! Carries a stored profile over to sources that have changed since it was made.
//!
//! The compilers' reports say whether a profile fits, so one that does costs a single build. One
//! that does not costs two more: an instrumented build, which is read and not run, and the build
//! with the repaired profile.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::output;
use pgokit_binary::Binary;
use pgokit_binary::locate::Search;
use pgokit_profdata::merge::OutputFormat;
use pgokit_profdata::{Build, Format, IndexedVersion};
use pgokit_stale::{Inputs, Outcome};

use super::destination::Destination;
use super::stage::{Kind, Stage};
use super::{Error, Event, Fate, Misfit, Optimizer, Share, fit, share, work};
use crate::build_mode::BuildMode;
use crate::instrumentation::Instrumentation;

const REPAIRED: &str = "repaired.profdata";

/// What the repair of a profile did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Repair {
    /// The counts that applied without it.
    pub applied_before: u128,
    /// Of [`Share::applied_counts`], those that were inferred. The rest are exact.
    pub inferred_counts: u128,
    /// The same of [`Share::applied_functions`].
    pub inferred_functions: usize,
}

/// A stored record that ran.
struct Carried {
    name: Vec<u8>,
    count: u64,
    is_inferred: bool,
    /// The name and the CFG hash of the record that has its counts in the repaired profile.
    heir: Option<(Vec<u8>, u64)>,
}

impl Optimizer {
    /// Where the profile is after a [`Repair`]. The merged one stays as it was.
    pub fn repaired_profile(&self) -> PathBuf {
        self.work.path(REPAIRED)
    }

    /// Builds with the merged profile, which is repaired first if it does not fit. The share is of
    /// the merged profile's counts either way.
    pub(super) fn build_with_repair(&mut self) -> Result<(Stage, Share, Option<Repair>), Error> {
        let (repaired, reports) = (self.repaired_profile(), self.work.path(work::APPLIED));
        work::remove_file(&repaired)?;
        if self.course.has_fresh_counts || self.project.gcc().is_some() {
            return self.build_with_profile().map(|(stage, share)| (stage, share, None));
        }
        let (stage, before) = self.build_with_stored_profile()?;
        let merged = self.work.merged();
        let stored = share::read(&merged)?;
        if !fit::needs_repair(&stored, &reports)? {
            return Ok((stage, before, None));
        }

        self.runner.step("repairing the profile, which does not fit these sources");
        let carried = match self.repair(&merged, stored.metadata().format) {
            Err(error @ Error::Interrupted(_)) => return Err(error),
            Err(error) => {
                self.runner.warn(format_args!("the profile is used unrepaired: {error}"));
                None
            }
            Ok(carried) => carried,
        };
        // The instrumented build has taken the place of the first one, so there is a third anyway.
        let Some(carried) = carried else {
            return self.build_with_profile().map(|(stage, share)| (stage, share, None));
        };
        let (stage, _) = self.build_with(&repaired)?;
        let unapplied = share::unapplied(&share::read(&repaired)?, &reports)?;
        let mut share = Share { applied_counts: 0, applied_functions: 0, ..before };
        let mut repair = Repair { applied_before: before.applied_counts, ..Repair::default() };
        self.misfits.clear();
        for Carried { name, count, is_inferred, heir } in carried {
            if heir.is_none_or(|heir| unapplied.contains(&heir)) {
                self.misfits.push(Misfit::new(&name, count, Fate::Lost));
                continue;
            }
            share.applied_counts += u128::from(count);
            share.applied_functions += 1;
            if is_inferred {
                repair.inferred_counts += u128::from(count);
                repair.inferred_functions += 1;
                self.misfits.push(Misfit::new(&name, count, Fate::Inferred));
            }
        }
        Ok((stage, share, Some(repair)))
    }

    /// Writes the repaired profile, unless it would be the same to the compiler.
    fn repair(&mut self, merged: &Path, format: Format) -> Result<Option<Vec<Carried>>, Error> {
        let destination = Destination::of(&self.work)?;
        let training_files = destination.paths().into();
        // The build may run programs that it has compiled. What they count is discarded with these.
        let _files = destination.open()?;
        let instrumentation =
            Instrumentation { training_files, ..Instrumentation::new(None, false) };
        let stage = self.build(Kind::Instrumented, &BuildMode::Instrument(instrumentation))?;
        let binaries =
            Vec::from_iter(stage.files().map(|(_, file)| file).filter(|file| has_records(file)));

        let report = self.runner.report;
        let mut warn = |warning: &dyn Diagnostic| report(Event::Diagnostic(warning));
        let inputs = Inputs::read(merged, &binaries, &Search::default(), &mut warn)
            .map_err(Error::Failed)?;
        // The other pass of a context-sensitive profile is no concern of this build's.
        let (plan, _) = inputs.compare(&mut |_| {}).map_err(Error::Failed)?;
        if !plan.changes_anything() {
            return Ok(None);
        }
        // The merged profile has the version that this compiler reads.
        let version =
            if let Format::Indexed(version) = format { IndexedVersion::new(version) } else { None };
        let mut warn = |warning| warn(&warning);
        let (profile, path) = (plan.apply(merged, &mut warn), self.repaired_profile());
        output::write(&path, |out| profile.write(OutputFormat::Indexed(version), out, &mut warn))
            .map_err(Error::file(&path))?;
        self.runner.check_interrupt()?;

        // A record with no heir stays, and still applies if it is of another program of the build.
        let records = profile.profile().functions();
        let kept: HashSet<_> =
            records.map(|it| (it.name(), it.cfg_hash(), it.counters())).collect();
        let carried = plan.fates().iter().filter_map(|fate| {
            let (name, hash) = (fate.function.name(), fate.function.cfg_hash());
            let own =
                kept.contains(&(name, hash, fate.function.counters())).then_some((name, hash));
            let heir = fate.heir.or(own).map(|(name, hash)| (name.to_vec(), hash.0));
            let (count, is_inferred) =
                (fate.function.total_count(), fate.outcome == Outcome::Inferred);
            (count > 0).then(|| Carried { name: name.to_vec(), count, is_inferred, heir })
        });
        Ok(Some(carried.collect()))
    }
}

/// Whether a file has LLVM's records of functions. A build may also link files of assembly, or of another compiler's.
fn has_records(file: &Path) -> bool {
    Binary::open(file).is_ok_and(|binary| Build::of_binary(&binary).is_ok())
}
