//! Reads a stored profile and the build to compare it with.

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::input;
use pgokit_profdata::merge::Merged;
use pgokit_profdata::{self as profdata, Build, BuildError, Format, Kind, Omission, Profile};

use crate::error::{Error, Warning};
use crate::plan::Plan;
use crate::summary::Summary;

/// The functions of some instrumented files, which must suit a profile of this kind.
pub fn read_build(paths: &[PathBuf], kind: Kind) -> Result<Build, Boxed> {
    let mut build = Build::default();
    for path in paths {
        let unreadable = |error| BuildError::Binary(pgokit_binary::Error::Unreadable(error));
        let file = input::read(path).map_err(|error| unreadable(error).in_file(path))?;
        build.add(&file, kind).map_err(|error| error.in_file(path))?;
    }
    Ok(build)
}

/// A stored profile, and today's build.
pub struct Inputs<'a> {
    path: &'a Path,
    format: Format,
    profile: Merged,
    build: Build,
}

impl<'a> Inputs<'a> {
    /// `binaries` are an instrumented program and its instrumented libraries.
    pub fn read(
        path: &'a Path,
        binaries: &[PathBuf],
        warn: &mut dyn FnMut(&dyn Diagnostic),
    ) -> Result<Self, Boxed> {
        let stored = Profile::read(path).map_err(|error| error.in_file(path))?;
        if stored.functions().all(|function| function.total_count() == 0) {
            return Err(Error::NoCounts.in_file(path).into());
        }
        let (format, kind) = (stored.metadata().format, stored.metadata().kind);
        let build = read_build(binaries, kind)?;
        let profile = Merged::from_profile(stored, path, &mut |warning| match warning {
            profdata::Warning::Omitted { what, .. } if what != Omission::Values => {}
            warning => warn(&warning),
        });
        Ok(Self { path, format, profile, build })
    }

    /// A warning if the build's compiler cannot read the profile as it is stored.
    pub fn version_warning(&self) -> Option<impl Diagnostic> {
        matches!(self.format, Format::Indexed(version) if self.build.predates(version))
            .then(|| Warning::TooNew(self.format).in_file(self.path))
    }

    /// Compares the two.
    pub fn compare(
        &self,
        warn: &mut dyn FnMut(&dyn Diagnostic),
    ) -> Result<(Plan<'_>, Summary<'_>), Boxed> {
        let plan = Plan::new(&self.profile, &self.build);
        let summary = Summary::of(&plan);
        if summary.total() == 0 {
            return Err(Error::OtherPass.in_file(self.path).into());
        }
        plan.warnings().for_each(|warning| warn(&warning.in_file(self.path)));
        Ok((plan, summary))
    }
}
