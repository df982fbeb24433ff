//! Reads a stored profile and the build to compare it with.

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_binary::Binary;
use pgokit_binary::locate::Search;
use pgokit_profdata::merge::Merged;
use pgokit_profdata::{self as profdata, Build, Format, Omission, Profile};

use crate::error::{Error, Warning};
use crate::plan::{Plan, Recorded};
use crate::summary::Summary;

/// A stored profile, and today's build.
pub struct Inputs<'a> {
    path: &'a Path,
    format: Format,
    profile: Merged,
    build: Build,
    recorded: Recorded,
}

impl<'a> Inputs<'a> {
    /// `binaries` are an instrumented program and its instrumented libraries.
    pub fn read(
        path: &'a Path,
        binaries: &[PathBuf],
        search: &Search,
        warn: &mut dyn FnMut(&dyn Diagnostic),
    ) -> Result<Self, Boxed> {
        let stored = Profile::read(path).map_err(|error| error.in_file(path))?;
        if stored.functions().all(|function| function.total_count() == 0) {
            return Err(Error::NoCounts.in_file(path).into());
        }
        let (format, kind) = (stored.metadata().format, stored.metadata().kind);
        let mut build = Build::default();
        let shapes = stored.shapes().map_err(|error| error.in_file(path))?;
        let mut recorded = Recorded { stored: shapes, ..Recorded::default() };
        for path in binaries {
            let binary = Binary::open_with(path, search).map_err(|error| error.in_file(path))?;
            build.add(&binary, kind).map_err(|error| error.in_file(path))?;
            recorded
                .built
                .merge(pgokit_shapes::read_binary(path).map_err(|error| error.in_file(path))?);
        }
        let profile = Merged::from_profile(stored, path, &mut |warning| match warning {
            profdata::Warning::Omitted { what, .. } if what != Omission::Values => {}
            warning => warn(&warning),
        });
        Ok(Self { path, format, profile, build, recorded })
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
        let plan = Plan::with_shapes(&self.profile, &self.build, &self.recorded);
        let summary = Summary::of(&plan);
        if summary.total() == 0 {
            return Err(Error::OtherPass.in_file(self.path).into());
        }
        plan.warnings().for_each(|warning| warn(&warning.in_file(self.path)));
        Ok((plan, summary))
    }
}
