//! Merges a profile for GCC, as a bundle of `.gcda` files, and builds with it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::inputs::Input;
use pgokit_base::kind::{Family, Kind as FileKind};
use pgokit_base::{input, output};
use pgokit_gcov::{Profile, bundle, folder};

use crate::build_mode::{Application, BuildMode};
use crate::gcc::apply::{self, Report};
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::{Error, Event, Fate, Misfit, Optimizer, Share, place, work};

const SAME_COMPILER: &str = "set CC to the compiler that made the profile, or train again";

impl Optimizer {
    /// Whether the profile is GCC's own.
    pub fn is_for_gcc(&self) -> bool {
        self.project.gcc().is_some()
    }

    pub(super) fn merge_for_gcc(&self, inputs: &[PathBuf]) -> Result<(), Error> {
        let trained = [self.work.path(work::RAW)];
        let paths = if inputs.is_empty() { &trained } else { inputs };
        paths.iter().try_for_each(|path| check_has_gccs(path))?;
        let report = self.runner.report;
        let mut warn = |warning: &dyn Diagnostic| report(Event::Diagnostic(warning));
        let mut profile = folder::read(paths, &mut warn).map_err(Error::Failed)?;
        if inputs.is_empty() {
            profile.root = Some(working_folder()?);
        }
        self.check_release(&profile, &paths[0])?;
        let merged = self.work.path(work::BUNDLE);
        output::write(&merged, |out| out.write_all(&bundle::write(&profile)))
            .map_err(Error::file(&merged))?;
        work::remove_file(&self.work.path(work::PROFDATA))
    }

    /// Another major release counts other edges.
    fn check_release(&self, profile: &Profile, path: &Path) -> Result<(), Error> {
        let Some(gcc) = self.project.gcc().and_then(|it| it.gcc.as_ref()) else { return Ok(()) };
        match profile.units.values().find(|unit| unit.version.major() != gcc.major()) {
            Some(unit) => Err(Error::new(
                format!(
                    "{}: it is from {}, and the compiler is GCC {}",
                    path.display(),
                    unit.version,
                    gcc.release
                ),
                SAME_COMPILER,
            )),
            None => Ok(()),
        }
    }

    pub(super) fn build_with_gcc_profile(&mut self) -> Result<(Stage, Share), Error> {
        let mut profile = self.merged_for_gcc()?;
        let (mut stage, mut reports) = self.build_with_units(&profile)?;
        // Under LTO a call may be promoted to another object's local function. That function's
        // ident in this build is known only once its own object has been compiled.
        let mut needs_another = false;
        // A second object of the same source, as libtool makes, is not the one that was trained.
        let own = HashSet::<_>::from_iter(
            reports.iter().filter(|it| it.is_same_object).map(|it| &it.unit),
        );
        let trained = reports.iter().filter(|it| it.is_same_object || !own.contains(&it.unit));
        let renamed = HashMap::from_iter(trained.clone().flat_map(|it| it.renamed.iter().copied()));
        for report in trained.filter(|report| report.is_lto) {
            let Some(unit) = profile.units.get_mut(Path::new(&report.unit)) else { continue };
            unit.rename_targets(&report.renamed.iter().copied().collect());
            needs_another |= unit.rename_targets(&renamed);
        }
        if needs_another {
            self.runner.note("the profile is from another folder, so its calls between objects need a second build");
            (stage, reports) = self.build_with_units(&profile)?;
        }
        let share;
        (share, self.misfits) = measure(&profile, &reports);
        Ok((stage, share))
    }

    fn merged_for_gcc(&self) -> Result<Profile, Error> {
        let path = self.work.merged();
        let refuse = |cause, hint| Err(Error::new(format!("{}: {cause}", path.display()), hint));
        if !path.exists() {
            let hint = "run `--phase merge` first, or name profiles with --use";
            let message = format!("{}: there is no merged profile yet", self.folder().display());
            return Err(Error::new(message, hint));
        }
        check_has_gccs(&path)?;
        let bytes = fs::read(&path).map_err(Error::file(&path))?;
        let mut profile = bundle::parse(&bytes).map_err(|it| Error::of(it.in_file(&path)))?;
        if profile.units.values().all(|unit| unit.total() == 0) {
            return refuse("it has no counts", "train with a command that makes the program work");
        }
        self.check_release(&profile, &path)?;
        // GCC ignores a file from any other release. The checksums say whether a function fits.
        if let Some(gcc) = self.project.gcc().and_then(|it| it.gcc.as_ref()) {
            profile
                .units
                .values_mut()
                .for_each(|unit| unit.version = unit.version.with_minor(gcc.minor()));
        }
        Ok(profile)
    }

    fn build_with_units(&mut self, profile: &Profile) -> Result<(Stage, Vec<Report>), Error> {
        let folder = self.work.empty_folder(work::APPLIED)?;
        apply::prepare(profile, &working_folder()?, &folder).map_err(Error::of)?;
        let application = Application {
            // GCC is given its own files. This path only differs from every earlier build's.
            profile: place::unique_copy(&self.work.merged(), &folder)?,
            reports: folder.clone(),
            notes_outlines: false,
            for_bolt: self.bolt_link()?,
            remarks: self.remarks_folder()?,
        };
        let stage = self.build(Kind::Pgo, &BuildMode::Apply(application))?;
        Ok((stage, apply::reports(&folder).map_err(Error::of)?))
    }
}

fn working_folder() -> Result<PathBuf, Error> {
    env::current_dir().map_err(Error::file(Path::new(".")))
}

fn measure(profile: &Profile, reports: &[Report]) -> (Share, Vec<Misfit>) {
    let applied =
        reports.iter().flat_map(|it| it.applied.iter().map(|&at| (Path::new(&it.unit), at)));
    let applied = HashSet::<_>::from_iter(applied);
    let (mut share, mut misfits) = (Share::default(), Vec::new());
    for (name, unit) in &profile.units {
        let mut lost = 0;
        let totals = unit.functions.iter().map(|it| it.as_ref().map_or(0, |it| it.total()));
        for (position, total) in totals.enumerate().filter(|&(_, total)| total > 0) {
            share.counts += total;
            share.functions += 1;
            if applied.contains(&(name.as_path(), position)) {
                share.applied_counts += total;
                share.applied_functions += 1;
            } else {
                lost += total;
            }
        }
        let name = name.as_os_str().as_encoded_bytes();
        misfits.extend((lost > 0).then(|| Misfit::new(name, lost, Fate::Lost)));
    }
    (share, misfits)
}

fn has_gccs(path: &Path) -> Result<bool, Error> {
    match path.is_dir() {
        true => folder::members(&[Input::new(path)], Path::new(""))
            .map(|it| !it.is_empty())
            .map_err(Error::of),
        false => Ok(folder::is_profile(path)),
    }
}

/// Refuses a folder with nothing for GCC, and a file that is for LLVM.
fn check_has_gccs(path: &Path) -> Result<(), Error> {
    let is_llvms =
        || input::kind_of(path).ok().and_then(FileKind::family) == Some(Family::Instrumentation);
    let cause = match has_gccs(path)? {
        false if path.is_dir() => "it holds no .gcda files",
        false if path.is_file() && is_llvms() => "it is a profile of LLVM's",
        _ => return Ok(()),
    };
    Err(Error::new(format!("{}: {cause}, and the compiler is GCC", path.display()), SAME_COMPILER))
}

/// Refuses a file or folder of GCC's, for a compiler that is built on LLVM.
pub(super) fn refuse_gccs(path: &Path) -> Result<(), Error> {
    if !has_gccs(path).unwrap_or(false) {
        return Ok(());
    }
    let message =
        format!("{}: it holds a profile of GCC's, and the compiler is not GCC", path.display());
    Err(Error::new(message, SAME_COMPILER))
}
