//! Merges a profile for the project's compiler, and builds with it.

mod clang;
mod gcc;

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_profdata::IndexedVersion;
use pgokit_profdata::merge::{Input, Merged, merge_files_with};

pub use self::clang::Counts;
use super::project::Project;
use super::stage::{Kind, Stage};
use super::{Error, Event, Optimizer, Share, place, share, train, work};
use crate::build_mode::{Application, BuildMode};
use crate::shapes::{self, Sources};
use crate::toolchain::{Compilers, indexed_version_for};

impl Optimizer {
    /// Merges `inputs`, or else the profiles of the last training, for the project's compiler.
    pub fn merge(&mut self, inputs: &[PathBuf]) -> Result<(), Error> {
        if inputs.is_empty() && !self.work.path(work::RAW).is_dir() {
            return Err(Error::new(
                format!("{} holds no profiles from a training run", self.folder().display()),
                "run `--phase instrument,train` first, or name profiles with --use",
            ));
        }
        self.runner.step("merging the profiles");
        match self.project.gcc() {
            Some(_) => self.merge_for_gcc(inputs)?,
            None => self.merge_for_llvm(inputs)?,
        }
        // Stored profiles do not say which files ran, or what had no counters.
        if !inputs.is_empty() {
            work::remove_file(&self.work.path(train::RAN))?;
            work::remove_file(&self.work.path(work::UNCOUNTED))?;
        }
        self.runner.check_interrupt()
    }

    fn merge_for_llvm(&self, inputs: &[PathBuf]) -> Result<(), Error> {
        let version = IndexedVersion::new(self.project.indexed_version()?);
        let stage = inputs.is_empty().then(|| Stage::load(&self.work, Kind::Instrumented).ok());
        let stage = stage.flatten();
        let sources = Sources::built(stage.iter().flat_map(Stage::files).map(|(_, file)| file));
        let trained = [self.work.path(work::RAW)];
        let inputs = if inputs.is_empty() { &trained } else { inputs };
        inputs.iter().try_for_each(|path| gcc::refuse_gccs(path))?;
        let inputs = inputs.iter().map(|path| Input { path: path.clone(), weight: 1 });
        let report = self.runner.report;
        let mut warn = |warning: &dyn Diagnostic| report(Event::Diagnostic(warning));
        let mut add_shapes = |merged: &mut Merged| {
            sources.prepare(merged);
            if stage.is_some() && merged.profile().metadata().shapes.is_empty() {
                report(Event::Diagnostic(&shapes::NoneRecorded));
            }
        };
        let merged = self.work.path(work::PROFDATA);
        merge_files_with(inputs, &merged, version, &mut add_shapes, &mut warn)
            .map_err(Error::Failed)?;
        work::remove_file(&self.work.path(work::BUNDLE))
    }

    /// Builds with the merged profile. Returns a stage that is not yet saved, and how much of the
    /// profile the compiler used.
    pub(super) fn build_with_profile(&mut self) -> Result<(Stage, Share), Error> {
        if self.project.gcc().is_some() {
            return self.build_with_gcc_profile();
        }
        let merged = self.work.merged();
        gcc::refuse_gccs(&merged)?;
        self.build_with(&merged)
    }

    /// The same with any profile of LLVM's.
    pub(super) fn build_with(&mut self, path: &Path) -> Result<(Stage, Share), Error> {
        self.build_noting(path, false)
    }

    /// The same with a merged profile of LLVM's that may be of other sources. If that has shapes,
    /// the reports get outlines to compare them with.
    pub(super) fn build_with_stored_profile(&mut self) -> Result<(Stage, Share), Error> {
        let merged = self.work.merged();
        gcc::refuse_gccs(&merged)?;
        self.build_noting(&merged, true)
    }

    fn build_noting(&mut self, path: &Path, outlines: bool) -> Result<(Stage, Share), Error> {
        let profile = share::read(path)?;
        let reports = self.work.empty_folder(work::APPLIED)?;
        let application = Application {
            profile: place::unique_copy(path, &reports)?,
            reports: reports.clone(),
            notes_outlines: outlines && profile.shapes().is_ok_and(|it| !it.is_empty()),
            for_bolt: self.bolt_link()?,
            remarks: self.remarks_folder()?,
        };
        let stage = self.build(Kind::Pgo, &BuildMode::Apply(application))?;
        let share;
        (share, self.misfits) = share::measure(&profile, &reports)?;
        Ok((stage, share))
    }

    /// Copies the merged profile to `output`, and returns where it is.
    pub fn deliver_profile(&mut self, output: Option<&Path>) -> Result<PathBuf, Error> {
        let merged = self.work.merged();
        self.runner.check_interrupt()?;
        output.map_or(Ok(merged.clone()), |output| place::deliver(&merged, output))
    }
}

impl Project {
    /// The compilers that are to use the profile, if they are GCC.
    pub(super) fn gcc(&self) -> Option<&Compilers> {
        let Self::Command(project) = self else { return None };
        Some(project.in_use()).filter(|compilers| compilers.is_gcc())
    }

    /// The version of the indexed profiles that the compiler reads.
    fn indexed_version(&self) -> Result<u32, Error> {
        let (compiler, version) = match self {
            Self::Cargo(project) => {
                (project.rustc().program.clone(), project.rustc().indexed_version())
            }
            Self::Prebuilt(_) => {
                return Err(Error::new("a finished program takes no PGO profile", "pass --build"));
            }
            Self::Command(project) => {
                (project.compiler(), indexed_version_for(&project.compiler()))
            }
        };
        version.map_err(|error| Error::of(error.in_file(compiler)))
    }
}
