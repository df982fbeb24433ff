//! Takes clang where a run needs it, and GCC is the compiler only because no variable names one.

use std::path::{Path, PathBuf};

use pgokit_base::input;
use pgokit_base::kind::{Family, Kind as FileKind};
use walkdir::WalkDir;

use crate::instrumentation::Instrumentation;
use crate::optimize::project::Project;
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::{Error, Optimizer, Recipe, work};
use crate::toolchain::Compilers;

/// Where the counts of a run come from.
#[derive(Clone, Copy)]
pub enum Counts<'a> {
    /// From a program that it instruments in this way.
    Fresh(&'a Instrumentation),
    /// From training the program that an earlier run instrumented.
    Training,
    /// From these profiles, or with none from the last training.
    Stored(&'a [PathBuf]),
    /// From the last merge, or from a training since then.
    Merged,
}

impl Optimizer {
    /// Call it before [`Self::set_recipe`]. The plain build keeps the default compiler.
    pub fn take_clang_if_needed(&mut self, recipe: &Recipe, counts: Counts) -> Result<(), Error> {
        if self.project.gcc().is_none() || recipe.compiler.is_some() || Compilers::are_named() {
            return Ok(());
        }
        let is_trained = self.has_unmerged_training();
        let (needs_clang, what) = match counts {
            _ if recipe.second_pass => (true, "--second-pass"),
            _ if recipe.vtables => (true, "--vtables"),
            Counts::Fresh(it) if it.continuous => (true, "--continuous"),
            Counts::Fresh(it) => (it.sampling.is_some(), "--sampling"),
            // An earlier run has left perf's samples, which GCC takes too.
            Counts::Training if self.has_build_for_perf()? => return Ok(()),
            Counts::Stored([]) if self.has_recording() => return Ok(()),
            Counts::Merged if self.has_samples() || self.has_unmerged_recording() => return Ok(()),
            Counts::Training => match Stage::find(&self.work, Kind::Instrumented)? {
                Some(stage) => (!stage.is_from_gcc()?, "the instrumented program"),
                None => return Ok(()),
            },
            Counts::Stored(paths @ [_, ..]) => (paths.iter().any(|it| is_llvms(it)), "the profile"),
            Counts::Merged if !is_trained => (is_llvms(&self.work.merged()), "the profile"),
            _ => (is_llvms(&self.work.path(work::RAW)), "the profile"),
        };
        let clang = needs_clang.then(Compilers::first_clang).flatten();
        if let (Project::Command(project), Some(clang)) = (&mut self.project, clang) {
            self.runner.note(format_args!(
                "CC is not set and {what} needs clang, so every build but the plain one has {}",
                clang.name()
            ));
            project.preferred = Some(clang);
        }
        Ok(())
    }
}

/// Whether a file is a profile of LLVM's, or a folder holds one.
fn is_llvms(path: &Path) -> bool {
    let entries = WalkDir::new(path).follow_links(true).into_iter();
    let entries = entries.filter_entry(|it| it.depth() == 0 || it.file_name() != ".pgokit");
    entries.flatten().filter(|entry| entry.file_type().is_file()).any(|entry| {
        input::kind_of(entry.path()).ok().and_then(FileKind::family)
            == Some(Family::Instrumentation)
    })
}
