//! The phases of PGO from perf's samples (AutoFDO), which needs no instrumented build.
//!
//! ```text
//! build with debug information ─► record ─► convert, and merge ─► apply
//! ```

mod consumer;
mod inputs;
mod merge;
mod record;
mod share;

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_sampleprof::{Profile, ReadOptions};

use self::consumer::Consumer;
pub use self::inputs::are_samples;
use super::stage::{Kind, Stage};
use super::{Error, Optimizer, Share, place, work};
use crate::autofdo::{Purpose, Sampled, compiler, reports};
use crate::build_mode::BuildMode;

/// The recording of the last training. While it is there, that training was under perf.
const RECORDING: &str = "perf.data";
/// The merged profile. While it is there, the last merge was of samples.
const MERGED: &str = "merged.afdo";
/// A copy of each link of the sampled build.
const LINKS: &str = "sampled-links";

impl Optimizer {
    /// Refuses a compiler that cannot apply samples, before any time is spent.
    pub fn check_takes_samples(&self) -> Result<(), Error> {
        Consumer::of(&self.project)?.check()
    }

    /// Whether the merged profile is one of samples.
    pub fn has_samples(&self) -> bool {
        self.work.path(MERGED).exists()
    }

    /// Whether the last training was under perf.
    pub fn has_recording(&self) -> bool {
        self.work.path(RECORDING).exists()
    }

    /// Whether that recording has yet to be converted.
    pub fn has_unmerged_recording(&self) -> bool {
        self.has_recording() && !self.has_samples() && !self.work.path(work::MERGED).exists()
    }

    /// Makes room for a profile of counters. A new training outdates the recording too.
    pub fn forget_samples(&self, with_recording: bool) -> Result<(), Error> {
        let names = [MERGED].into_iter().chain(with_recording.then_some(RECORDING));
        names.into_iter().try_for_each(|name| work::remove_file(&self.work.path(name)))
    }

    /// Builds with the merged samples, and returns how much of them the compiler used. The build
    /// is kept only if `accept` agrees.
    pub fn apply_samples(
        &mut self,
        accept: impl FnOnce(Share) -> Result<(), Error>,
    ) -> Result<Share, Error> {
        let (stage, profile) = self.build_with_samples()?;
        let reports = self.work.path(work::APPLIED);
        let applied = reports::load(&reports).map_err(Error::file(&reports))?;
        let share;
        (share, self.misfits) = share::measure(&profile, &applied);
        accept(share)?;
        self.start_from(stage).map(|()| share)
    }

    /// Returns a stage that is not yet saved, and the samples.
    pub(super) fn build_with_samples(&mut self) -> Result<(Stage, Profile), Error> {
        let merged = self.work.path(MERGED);
        let profile = Profile::read(&merged, ReadOptions::default());
        let profile = profile.map_err(|error| Error::of(error.in_file(&merged)))?;
        let consumer = Consumer::of(&self.project)?;
        consumer.check()?;
        consumer.check_format(&profile, &merged)?;
        let reports = self.work.empty_folder(work::APPLIED)?;
        let sampled = Sampled {
            flags: consumer.flags_to_apply(&profile, &place::unique_copy(&merged, &reports)?),
            purpose: Purpose::Apply {
                reports: reports.clone(),
                for_bolt: self.bolt_link()?,
                unlocks_report: consumer.needs_unlocking(),
                remarks: self.remarks_folder()?,
            },
        };
        Ok((self.build(Kind::Pgo, &BuildMode::Sample(sampled))?, profile))
    }

    pub(super) fn samples_path(&self) -> PathBuf {
        self.work.path(MERGED)
    }

    /// The program that was built for perf, with its debug information.
    pub(super) fn sampled_program(&self) -> Result<Option<PathBuf>, Error> {
        let Some(stage) = Stage::find(&self.work, Kind::Sampled)? else { return Ok(None) };
        let copy = compiler::copy_of(&stage.facts.places[0], &self.work.path(LINKS));
        Ok(Some(if copy.exists() { copy } else { stage.program() }))
    }

    /// Copies the merged samples to `output`, and returns where they are.
    pub fn deliver_samples(&mut self, output: Option<&Path>) -> Result<PathBuf, Error> {
        let merged = self.work.path(MERGED);
        self.runner.check_interrupt()?;
        output.map_or(Ok(merged.clone()), |output| place::deliver(&merged, output))
    }
}
