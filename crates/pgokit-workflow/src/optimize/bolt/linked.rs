//! Ties each file of a stage to the link that it came from, which has what BOLT needs.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_bolt::elf::Elf;
use pgokit_bolt::rewrite;
use serde::{Deserialize, Serialize};

use crate::bolt_link::{self, BoltLink};
use crate::optimize::stage::Stage;
use crate::optimize::{Error, Optimizer, work};

/// What the links of a stage kept only for BOLT's sake.
///
/// The stage's files are as the build left them, apart from the program. That one has the symbols
/// and relocations of its link, since the user may take it away to profile it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::optimize) struct Linked {
    /// For each place, the first place that is of the same link. The link is kept beside that one.
    #[serde(default)]
    links: Vec<Option<usize>>,
    /// Whether the build strips the program.
    pub(in crate::optimize) to_strip: bool,
    /// The `.dwo` files that BOLT wrote for the stage.
    #[serde(default)]
    pub(super) split_files: Vec<OsString>,
}

/// One file of a stage.
pub(super) struct Built {
    pub(super) place: PathBuf,
    /// As the build left it.
    pub(super) file: PathBuf,
    /// As it was linked, if that was for BOLT.
    pub(super) link: Option<PathBuf>,
}

pub(super) fn open(path: &Path) -> Result<Elf, Error> {
    Elf::open(path).map_err(|cause| Error::of(cause.in_file(path)))
}

/// Where something that belongs to a stage's kept file goes.
fn beside(kept: &Path, extension: &str) -> PathBuf {
    kept.parent().unwrap_or(kept).with_extension(extension)
}

impl Linked {
    /// Takes over the links of the build that has just made `stage`.
    pub(in crate::optimize) fn of(link: &BoltLink, stage: &mut Stage) -> Result<Self, Error> {
        let finished = link.copies().map_err(Error::file(&link.notes))?;
        let files: Vec<_> = stage.files().collect();
        // Cargo does nothing to its programs after rustc, so they can wait until now.
        for (place, kept) in files.iter().filter(|_| finished.is_empty()) {
            link.finish_copy(place, kept).map_err(Error::file(kept))?;
        }

        let copies = link.copies().map_err(Error::file(&link.notes))?;
        let mut origins = Vec::new();
        for (_, kept) in &files {
            let file = bolt_link::open(kept).map_err(Error::file(kept))?;
            origins.push(file.and_then(|file| bolt_link::origin(&file, &copies)));
        }
        let first = |origin: &Option<_>| origin.and(origins.iter().position(|it| it == origin));
        let links: Vec<_> = origins.iter().map(first).collect();
        for (index, (origin, (_, kept))) in origins.iter().zip(&files).enumerate() {
            if let Some(origin) = origin.filter(|_| links[index] == Some(index)) {
                fs::rename(origin, beside(kept, "link")).map_err(Error::file(origin))?;
            }
        }
        work::remove_folder(&link.notes)?;
        fs::create_dir(&link.notes).map_err(Error::file(&link.notes))?;

        let mut to_strip = false;
        if links[0].is_some() {
            let (program, built) = (stage.program(), beside(&stage.program(), "built"));
            let mut file = open(&program)?;
            let with_debug_info = file.has_debug_info();
            to_strip = !file.has_symbols();
            rewrite::for_bolt(&mut file, &open(&beside(&program, "link"))?, with_debug_info);
            fs::rename(&program, &built).map_err(Error::file(&program))?;
            bolt_link::write_like(&file, &program, &built).map_err(Error::file(&program))?;
        }
        Ok(Self { links, to_strip, split_files: Vec::new() })
    }
}

pub(super) fn files(stage: &Stage) -> Vec<Built> {
    let kept: Vec<_> = stage.files().collect();
    let built = |(index, (place, file)): (usize, &(&Path, PathBuf))| {
        let first = stage.facts.bolt.links.get(index).and_then(|&first| kept.get(first?));
        let link = first.map(|(_, file)| beside(file, "link"));
        let file = if index == 0 && link.is_some() { beside(file, "built") } else { file.clone() };
        Built { place: place.to_path_buf(), file, link }
    };
    kept.iter().enumerate().map(built).collect()
}

impl Stage {
    /// The file at `place` as its build would have left it with no BOLT to follow.
    pub(in crate::optimize) fn as_built(&self, place: &Path) -> Option<PathBuf> {
        files(self).into_iter().find(|it| it.place == place).map(|it| it.file)
    }
}

impl Optimizer {
    /// A stage as its build would have left it with no BOLT to follow. It is not yet saved.
    pub(in crate::optimize) fn without_bolt(&mut self, base: &Stage) -> Result<Stage, Error> {
        self.stage_with(base, Vec::new())
    }

    /// The same, with new files for some places.
    pub(super) fn stage_with(
        &self,
        base: &Stage,
        mut new: Vec<(PathBuf, PathBuf)>,
    ) -> Result<Stage, Error> {
        new.extend(files(base).into_iter().map(|built| (built.place, built.file)));
        let mut stage = base.with_files(&self.work, &new)?;
        stage.facts.bolt = Linked::default();
        Ok(stage)
    }
}
