//! Turns what the processes of a GCC program have counted into a folder of `.gcda` files.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_gcov::{Profile, Unit, folder, live};

use crate::gcc::names;
use crate::optimize::{Error, work};

/// The folder of the training in which GCC's own runtime writes, under each file's whole path.
pub(super) const AT_EXIT: &str = "at-exit";

/// What a training run has counted.
#[derive(Default)]
pub(super) struct Counts {
    profile: Profile,
    /// The links whose code ran.
    pub(super) links: Vec<Vec<u8>>,
}

impl Counts {
    /// Adds one of the destination's files.
    pub(super) fn add_live(&mut self, file: File, path: &Path) -> Result<(), Error> {
        let modules = live::read(file).map_err(|cause| {
            let message = format!("cannot turn {} into profiles: {cause}", path.display());
            Error::new(message, "check the free space, and train again")
        })?;
        for live::Module { link, units } in modules {
            self.links.extend(units.iter().any(|(_, unit)| unit.total() > 0).then_some(link));
            units.into_iter().try_for_each(|(path, unit)| self.add(&path, unit))?;
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, unit: Unit) -> Result<(), Error> {
        let root = env::current_dir().map_err(Error::file(Path::new(".")))?;
        let name = names::relative(path, &root);
        if self.profile.add(Profile::of(name.clone(), unit.clone()), 1).is_ok() {
            return Ok(());
        }
        // The build made two objects under one name. GCC gets the busier one's counts, and the
        // other's stay under a name that no object has, so that they show as not applied.
        let units = &mut self.profile.units;
        let spare = name.with_extension(format!("{}.gcda", units.len()));
        let idle = match units.get(&name).is_some_and(|it| it.total() < unit.total()) {
            true => units.insert(name, unit),
            false => Some(unit),
        };
        units.extend(idle.map(|unit| (spare, unit)));
        Ok(())
    }

    /// Adds what GCC's own runtime wrote in `training`, and replaces that with the sum.
    pub(super) fn write(&mut self, training: &Path) -> Result<(), Error> {
        let at_exit = training.join(AT_EXIT);
        if at_exit.exists() {
            let written =
                folder::read(std::slice::from_ref(&at_exit), &mut |_: &dyn Diagnostic| {});
            for (name, unit) in written.map_err(Error::Failed)?.units {
                self.add(&PathBuf::from("/").join(name), unit)?;
            }
            work::remove_folder(&at_exit)?;
        }
        folder::write(&self.profile, training).map_err(Error::file(training))
    }
}
