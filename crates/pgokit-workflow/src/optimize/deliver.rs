//! Leaves the result where the user will look for it, and says what it is made of.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::project::Project;
use super::stage::{Kind, Stage};
use super::{Error, Optimizer, bolt, command, libraries, place};

/// What a run has delivered.
pub struct Product {
    /// Which build.
    pub kind: Kind,
    /// The program, and then the other programs and libraries that matter.
    pub files: Vec<ProductFile>,
    /// The name and release of each compiler.
    pub compilers: Vec<String>,
    /// Code in it that had no counters, and so gains nothing from the profile.
    pub uncounted: Vec<String>,
}

/// A program or a shared library.
pub struct ProductFile {
    /// Where to find it.
    pub path: PathBuf,
    /// Where the build put it.
    pub place: PathBuf,
    /// Its bytes in each earlier build that is at hand, and last in the delivered one.
    pub sizes: Vec<(Kind, u64)>,
}

impl Optimizer {
    /// Leaves a build's files where it puts them, and copies the program to `output`. A folder
    /// receives the others too, if the training ran them or they are among `rewritten`.
    pub fn deliver(
        &mut self,
        kind: Kind,
        output: Option<&Path>,
        rewritten: &[PathBuf],
    ) -> Result<Product, Error> {
        let stage = Stage::load(&self.work, kind)?;
        let places = self.worth_naming(&stage, rewritten)?;
        let sizes = self.sizes(kind, &places)?;
        self.runner.check_interrupt()?;
        let default = match (&self.project, kind) {
            (Project::Command(_), _) => None,
            // Cargo's own copy is replaced by every phase.
            (_, Kind::Instrumented) => Some(self.work.path("instrumented/")),
            (_, Kind::Sampled) => Some(self.work.path("sampled/")),
            _ => Some(self.work.path("bin/")),
        };
        // Nothing could make a prebuilt program again, so it stays.
        let is_prebuilt = matches!(self.project, Project::Prebuilt(_));
        if is_prebuilt {
            self.backup.restore()?;
        } else {
            stage.settle(&self.backup)?;
        }
        let paths = copy_out(&stage, &places, output.or(default.as_deref()))?;
        let left = places.iter().zip(&paths).skip(1).filter(|(place, path)| place == path);
        if output.is_some_and(|output| !place::names_folder(output)) && left.count() > 0 {
            self.runner
                .note("only the program is copied; give -o a folder to get the other files too");
        }
        if kind == Kind::Pgo && stage.facts.bolt.to_strip {
            self.runner.note("this program keeps its symbols for BOLT, whose phase strips them");
        }
        if kind.is_for_training() {
            // The user's other programs stay as they were, and so does this one if it has a copy.
            self.project.keep_instrumented_links();
            self.project.tidy(&self.work)?;
            let mut kept = stage.facts.places.clone();
            let main = kept.remove(0);
            kept.retain(|place| is_shared_library(place));
            kept.extend(output.is_none().then_some(main));
            self.backup.restore_earlier(&kept)?;
        }
        self.backup.discard()?;
        let has_built = self.last_build.take().is_some();
        if matches!(self.project, Project::Command(_)) && !kind.is_for_training() {
            // An earlier run's program may have been installed, and this one must look newer.
            let first = usize::from(!has_built);
            command::times::restore(&self.work, &stage.facts.places[first..])?;
        }
        bolt::split_files::remove_unused(&self.work)?;
        let files = places.into_iter().zip(paths).zip(sizes);
        Ok(Product {
            kind,
            files: files.map(|((place, path), sizes)| ProductFile { path, place, sizes }).collect(),
            compilers: stage.facts.compilers,
            uncounted: match kind {
                Kind::Plain | Kind::Relinked | Kind::BoltAlone => Vec::new(),
                _ => self.project.uncounted(&self.work),
            },
        })
    }

    /// A build may also link hundreds of tests, and helpers of its own.
    fn worth_naming(&self, stage: &Stage, rewritten: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        let ran = if stage.kind.is_for_training() { None } else { self.ran()? };
        let matters = |place: &PathBuf| {
            *place == stage.facts.places[0]
                || rewritten.contains(place)
                || ran.as_ref().map_or_else(|| is_shared_library(place), |ran| ran.contains(place))
        };
        Ok(stage.facts.places.iter().filter(|place| matters(place)).cloned().collect())
    }

    fn sizes(&self, kind: Kind, places: &[PathBuf]) -> Result<Vec<Vec<(Kind, u64)>>, Error> {
        let earlier: &[Kind] = match kind {
            Kind::Plain | Kind::Instrumented | Kind::Sampled => &[],
            Kind::Pgo | Kind::Relinked | Kind::BoltAlone => &[Kind::Plain],
            Kind::Bolt | Kind::Tuned => &[Kind::Plain, Kind::Pgo],
        };
        let stages =
            earlier.iter().chain([&kind]).filter_map(|&it| Stage::find(&self.work, it).transpose());
        let stages = stages.collect::<Result<Vec<_>, _>>()?;
        let size = |stage: &Stage, place: &PathBuf| {
            let file =
                if stage.kind == kind { stage.file_of(place) } else { stage.as_built(place) };
            Some((stage.kind, fs::metadata(file?).ok()?.len()))
        };
        Ok(places
            .iter()
            .map(|place| stages.iter().filter_map(|it| size(it, place)).collect())
            .collect())
    }
}

/// Returns where each of `places` is to be found. The first is the program's.
fn copy_out(
    stage: &Stage,
    places: &[PathBuf],
    output: Option<&Path>,
) -> Result<Vec<PathBuf>, Error> {
    let mut paths = places.to_vec();
    paths[0] = stage.facts.invoked.clone();
    let Some(output) = output else { return Ok(paths) };
    let mut names = HashSet::new();
    for (index, (place, path)) in places.iter().zip(&mut paths).enumerate() {
        let is_copied =
            names.insert(place.file_name()) && (index == 0 || place::names_folder(output));
        if let Some(file) = stage.file_of(place).filter(|_| is_copied) {
            *path = place::deliver(&file, output)?;
        }
    }
    if place::names_folder(output) {
        libraries::complete(stage, places, output)?;
    }
    Ok(paths)
}

fn is_shared_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').skip(1).any(|part| matches!(part, "so" | "dylib" | "dll"))
}
