//! The phases of PGO from perf's samples (AutoFDO), which needs no instrumented build.
//!
//! ```text
//! build with debug information ─► record ─► convert, and merge ─► apply
//! ```

mod consumer;
mod edits;
mod inputs;
mod merge;
mod namesakes;
pub(super) mod per_source;
mod record;
mod share;
mod sources;

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::output;
use pgokit_sampleprof::{OutputFormat, Profile, ReadOptions, WriteOptions};

use self::consumer::Consumer;
use self::edits::Edits;
pub use self::inputs::are_samples;
use self::sources::Notes;
use super::stage::{Kind, Stage};
use super::{Error, Optimizer, Share, place, runner, work};
use crate::autofdo::{Purpose, Sampled, compiler, reports};
use crate::build_mode::BuildMode;

/// The recording of the last training. While it is there, that training was under perf.
const RECORDING: &str = "perf.data";
/// The merged profile. While it is there, the last merge was of samples.
const MERGED: &str = "merged.afdo";
/// A copy of each link of the sampled build.
const LINKS: &str = "sampled-links";
/// The notes on the sources of each of those, by its build id.
const NOTES: &str = "sampled-sources.json";
/// What the last merge made of its recordings.
const CONVERTED: &str = "converted";
/// In that folder, a copy of the program with the most samples, if the user has named it.
const RECORDED: &str = "program";

/// The merged profile, and how the sources have changed since it was recorded.
pub(super) struct Merged {
    pub(super) profile: Profile,
    edits: Edits,
}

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
        self.has_recording() && !self.has_samples() && !self.work.merged().exists()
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
        let (stage, Merged { profile, edits }) = self.build_with_samples()?;
        let reports = self.work.path(work::APPLIED);
        let applied = reports::load(&reports).map_err(Error::file(&reports))?;
        let checksums = reports::load_checksums(&reports).map_err(Error::file(&reports))?;
        let mut tags = per_source::tags(&profile);
        tags.retain(|tag| {
            per_source::mark_of_use(&per_source::path_of_copy(&reports, tag)).exists()
        });
        let share;
        (share, self.misfits) =
            share::Build { profile: &profile, edits: &edits, applied, checksums, tags }.measure();
        accept(share)?;
        self.start_from(stage).map(|()| share)
    }

    /// Returns a stage that is not yet saved, and the samples.
    pub(super) fn build_with_samples(&mut self) -> Result<(Stage, Merged), Error> {
        let merged = self.work.path(MERGED);
        let profile = read(&merged)?;
        let consumer = Consumer::of(&self.project)?;
        consumer.check()?;
        consumer.check_format(&profile, &merged)?;
        let reports = self.work.empty_folder(work::APPLIED)?;
        let copy = place::unique_copy(&merged, &reports)?;
        let edits = Edits::find(&profile, &Notes::read(&merged)?);
        let write = |profile: &Profile, path: &Path| write(profile, consumer.format(), path);
        let mut flags = consumer.flags_to_apply(&profile, &copy);
        let (fitted, tags) = (edits.apply(&profile), per_source::tags(&profile));
        if matches!(consumer, Consumer::Gcc(_)) && !tags.is_empty() {
            let copy_for = |tag| per_source::copy_for(fitted.as_ref().unwrap_or(&profile), tag);
            write(&copy_for(None), &copy)?;
            for tag in &tags {
                write(&copy_for(Some(tag)), &per_source::path_of_copy(&reports, tag))?;
            }
            let wrapper = reports.join(per_source::WRAPPER);
            place::symlink(&runner::own_path()?, &wrapper)?;
            // GCC splits the value at commas.
            flags.extend(["-wrapper".into(), self.runner.aliases.plain(&wrapper)?.into()]);
        } else if let Some(fitted) = &fitted {
            write(fitted, &copy)?;
        }
        let sampled = Sampled {
            flags,
            purpose: Purpose::Apply {
                reports: reports.clone(),
                for_bolt: self.bolt_link()?,
                unlocks_report: consumer.needs_unlocking(),
                remarks: self.remarks_folder()?,
            },
        };
        Ok((self.build(Kind::Pgo, &BuildMode::Sample(sampled))?, Merged { profile, edits }))
    }

    pub(super) fn samples_path(&self) -> PathBuf {
        self.work.path(MERGED)
    }

    /// The program that was recorded, with its debug information.
    pub(super) fn sampled_program(&self) -> Result<Option<PathBuf>, Error> {
        let kept = work::entries(&self.work.path(CONVERTED).join(RECORDED))?;
        if let Some(given) = kept.into_iter().find(|path| path.is_file()) {
            return Ok(Some(given));
        }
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

fn read(path: &Path) -> Result<Profile, Error> {
    Profile::read(path, ReadOptions::default()).map_err(|error| Error::of(error.in_file(path)))
}

/// Writes a working copy. Its warnings are left out, since the merge gives the same.
fn write(profile: &Profile, format: OutputFormat, path: &Path) -> Result<(), Error> {
    let how = WriteOptions { format, partial: profile.traits.partial, ..WriteOptions::default() };
    let bytes = profile.encode(how, &mut drop).map_err(Error::of)?;
    output::write(path, |out| out.write_all(&bytes)).map_err(Error::file(path))
}
