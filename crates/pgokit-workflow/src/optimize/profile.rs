//! Merges a profile for the project's compiler, and builds with it.

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_profdata::IndexedVersion;
use pgokit_profdata::merge::{Input, merge_files};

use super::project::Project;
use super::stage::{Kind, Stage};
use super::{Error, Event, Optimizer, Share, place, share, work};
use crate::build_mode::{Application, BuildMode};
use crate::toolchain::indexed_version_for;

impl Optimizer {
    /// Merges `inputs`, or else the profiles of the last training, for the project's compiler.
    pub fn merge(&mut self, inputs: &[PathBuf]) -> Result<(), Error> {
        let trained = [self.work.path(work::RAW)];
        if inputs.is_empty() && !trained[0].is_dir() {
            return Err(Error::new(
                format!("{} holds no profiles from a training run", self.folder().display()),
                "run `--phase instrument,train` first, or name profiles with --use",
            ));
        }
        self.runner.step("merging the profiles");
        let version = IndexedVersion::new(self.project.indexed_version()?);
        let inputs = if inputs.is_empty() { &trained } else { inputs };
        let inputs = inputs.iter().map(|path| Input { path: path.clone(), weight: 1 });
        let report = self.runner.report;
        let mut warn = |warning: &dyn Diagnostic| report(Event::Diagnostic(warning));
        merge_files(inputs, &self.work.path(work::MERGED), version, &mut warn)
            .map_err(Error::Failed)?;
        self.runner.check_interrupt()
    }

    /// Builds with the merged profile. Returns a stage that is not yet saved, and how much of the
    /// profile the compiler used.
    pub(super) fn build_with_profile(&mut self) -> Result<(Stage, Share), Error> {
        let merged = self.work.path(work::MERGED);
        let profile = share::read(&merged)?;
        let reports = self.work.empty_folder(work::APPLIED)?;
        let application = Application {
            profile: place::unique_copy(&merged, &reports)?,
            reports: reports.clone(),
            for_bolt: self.bolt_link()?,
        };
        let stage = self.build(Kind::Pgo, &BuildMode::Apply(application))?;
        Ok((stage, share::measure(&profile, &reports)?))
    }

    /// Copies the merged profile to `output`, and returns where it is.
    pub fn deliver_profile(&mut self, output: Option<&Path>) -> Result<PathBuf, Error> {
        let merged = self.work.path(work::MERGED);
        self.runner.check_interrupt()?;
        output.map_or(Ok(merged.clone()), |output| place::deliver(&merged, output))
    }
}

impl Project {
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
