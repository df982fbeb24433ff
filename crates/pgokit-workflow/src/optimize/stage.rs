//! The programs that the phases make, each kept with the shared libraries of its build.
//!
//! A program may find its libraries and data by its own path, and a user's script may know that
//! path. So a stage never runs from where it is kept: it is stood where the build put it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_binary::Binary;
use serde::{Deserialize, Serialize};

use super::backup::Backup;
use super::work::{self, Work};
use super::{Error, bolt, place};
use crate::instrumentation::Instrumentation;

pub(super) const FOLDER: &str = "stages";
const ASIDE: &str = "aside-";
const FACTS: &str = "stage.json";

/// Which of the programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Plain,
    Instrumented,
    /// The program for perf to record, which has debug information and no counters.
    Sampled,
    Pgo,
    Bolt,
    /// The plain program, linked for BOLT.
    Relinked,
    /// BOLT with no PGO before it.
    BoltAlone,
    /// The winner of a search.
    Tuned,
}

impl Kind {
    /// As in "the plain program".
    pub fn adjective(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Instrumented => "instrumented",
            Self::Sampled => "sampled",
            Self::Pgo => "PGO",
            Self::Bolt => "PGO+BOLT",
            Self::Relinked => "relinked",
            Self::BoltAlone => "BOLT",
            Self::Tuned => "tuned",
        }
    }

    /// Whether it is only there to be profiled.
    pub fn is_for_training(self) -> bool {
        matches!(self, Self::Instrumented | Self::Sampled)
    }

    /// A fixed word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Instrumented => "instrumented",
            Self::Sampled => "sampled",
            Self::Pgo => "pgo",
            Self::Bolt | Self::BoltAlone => "bolt",
            Self::Relinked => "relinked",
            Self::Tuned => "tuned",
        }
    }

    fn folder(self, work: &Work) -> PathBuf {
        work.path(FOLDER).join(self.folder_name())
    }

    fn folder_name(self) -> &'static str {
        if self == Self::BoltAlone { "bolt-alone" } else { self.name() }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Facts {
    /// See [`Work::subject`].
    subject: String,
    /// The path that runs the program, which may be a link to its place.
    pub(super) invoked: PathBuf,
    /// Where the build put the program, and then each other program and shared library.
    pub(super) places: Vec<PathBuf>,
    /// The name and release of each compiler.
    pub(super) compilers: Vec<String>,
    pub(super) instrumentation: Option<Instrumentation>,
    /// Whether it is linked with relocations.
    pub(super) for_bolt: bool,
    /// What its links kept only for BOLT's sake.
    pub(super) bolt: bolt::Linked,
}

pub(super) struct Stage {
    pub(super) kind: Kind,
    folder: PathBuf,
    pub(super) facts: Facts,
}

impl Stage {
    /// Copies what a build has made. Until it is saved, the earlier stage of this kind stays.
    pub(super) fn capture(
        work: &Work,
        kind: Kind,
        program: PathBuf,
        libraries: Vec<PathBuf>,
    ) -> Result<Self, Error> {
        let mut places = vec![place::resolved(&program)];
        for library in libraries.iter().map(|library| place::resolved(library)) {
            if !places.contains(&library) {
                places.push(library);
            }
        }
        let facts = Facts {
            subject: work.subject.clone(),
            invoked: super::command::libtool::script_of(&program).unwrap_or(program),
            places: places.clone(),
            ..Facts::default()
        };
        Self::gather(work, kind, facts, &places)
    }

    /// A stage of BOLT's with other files for some of this one's places, not yet saved.
    pub(super) fn with_files(
        &self,
        work: &Work,
        new: &[(PathBuf, PathBuf)],
    ) -> Result<Self, Error> {
        let choose = |(place, file): (&Path, PathBuf)| {
            new.iter().find(|(it, _)| it == place).map_or(file, |(_, new)| new.clone())
        };
        let files: Vec<_> = self.files().map(choose).collect();
        let kind = if self.kind == Kind::Pgo { Kind::Bolt } else { Kind::BoltAlone };
        Self::gather(work, kind, self.facts.clone(), &files)
    }

    /// Each place, with the kept copy of its file.
    pub(super) fn files(&self) -> impl Iterator<Item = (&Path, PathBuf)> {
        self.facts.places.iter().enumerate().map(|(index, place)| (&**place, self.file(index)))
    }

    fn gather(work: &Work, kind: Kind, facts: Facts, files: &[PathBuf]) -> Result<Self, Error> {
        let stage = Self { kind, folder: work.empty_folder("stages/new")?, facts };
        for (index, file) in files.iter().enumerate() {
            place::copy(file, &stage.file(index), SystemTime::now())?;
        }
        Ok(stage)
    }

    pub(super) fn save(self) -> Result<(), Error> {
        work::save(&self.folder.join(FACTS), &self.facts)?;
        work::replace_folder(&self.folder, &self.folder.with_file_name(self.kind.folder_name()))
    }

    pub(super) fn into_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Keeps an unsaved stage from being replaced by the next build.
    pub(super) fn set_aside(self, work: &Work, number: usize) -> Result<Self, Error> {
        let folder = work.path(FOLDER).join(format!("{ASIDE}{number}"));
        work::replace_folder(&self.folder, &folder).map(|()| Self { folder, ..self })
    }

    pub(super) fn remove_aside(work: &Work) -> Result<(), Error> {
        let is_aside = |path: &&PathBuf| {
            path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(ASIDE))
        };
        work::entries(&work.path(FOLDER))?
            .iter()
            .filter(is_aside)
            .try_for_each(|it| work::remove_folder(it))
    }

    pub(super) fn find(work: &Work, kind: Kind) -> Result<Option<Self>, Error> {
        Ok(Self::find_any(work, kind)?.filter(|stage| stage.facts.subject == work.subject))
    }

    fn find_any(work: &Work, kind: Kind) -> Result<Option<Self>, Error> {
        let folder = kind.folder(work);
        let facts = work::load::<Facts>(&folder.join(FACTS))?;
        Ok(facts.filter(|facts| !facts.places.is_empty()).map(|facts| Self { kind, folder, facts }))
    }

    pub(super) fn load(work: &Work, kind: Kind) -> Result<Self, Error> {
        let found = Self::find_any(work, kind)?;
        if let Some(other) = found.as_ref().filter(|stage| stage.facts.subject != work.subject) {
            let (adjective, theirs, ours) = (kind.adjective(), &other.facts.subject, &work.subject);
            return Err(Error::new(
                format!(
                    "the {adjective} program in {} is from {theirs}, not {ours}",
                    work.root().display()
                ),
                "give every phase the same settings, and each program its own --work-dir",
            ));
        }
        found.ok_or_else(|| {
            let phase = match kind {
                // Built at any other time, it might be of other sources than the PGO program.
                Kind::Plain => "use,bench",
                Kind::Instrumented | Kind::Sampled => "instrument",
                Kind::Pgo | Kind::Relinked | Kind::Tuned => "use",
                Kind::Bolt | Kind::BoltAlone => "bolt",
            };
            Error::new(
                format!("{} holds no {} program", work.root().display(), kind.adjective()),
                format!("run `--phase {phase}` first, with the same settings"),
            )
        })
    }

    pub(super) fn remove(work: &Work, kind: Kind) -> Result<(), Error> {
        work::remove_file(&kind.folder(work).join(FACTS))?;
        work::remove_folder(&kind.folder(work))
    }

    fn file(&self, index: usize) -> PathBuf {
        let name = self.facts.places[index].file_name().unwrap_or_default();
        self.folder.join(index.to_string()).join(name)
    }

    /// The kept copy of what the build put at `place`.
    pub(super) fn file_of(&self, place: &Path) -> Option<PathBuf> {
        self.files().find_map(|(it, file)| (it == place).then_some(file))
    }

    /// The kept copy of the program.
    pub(super) fn program(&self) -> PathBuf {
        self.file(0)
    }

    pub(super) fn libraries(&self) -> &[PathBuf] {
        &self.facts.places[1..]
    }

    /// Puts the files in their places, for a while.
    pub(super) fn stand(&self, backup: &Backup) -> Result<(), Error> {
        self.put(backup, place::link)
    }

    /// The same for good: a later link that overwrites one in place does not reach the stage.
    pub(super) fn settle(&self, backup: &Backup) -> Result<(), Error> {
        self.put(backup, |file, place| place::copy(file, place, SystemTime::now()))
    }

    fn put(
        &self,
        backup: &Backup,
        put: fn(&Path, &Path) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // The program is last, so that Make finds it newer than its libraries.
        self.facts.places.iter().enumerate().rev().try_for_each(|(index, place)| {
            backup.keep(place)?;
            put(&self.file(index), place)
        })
    }
}

/// Whether a program or library has a section of this name. Refuses any other file.
pub(super) fn has_section(path: &Path, name: &str) -> Result<bool, Error> {
    fs::metadata(path).map_err(Error::file(path))?;
    let not_a_program = || {
        Error::new(
            format!("{}: it is not a compiled program or shared library", path.display()),
            "give --bin the file that the linker writes",
        )
    };
    let path = Some(path).filter(|path| path.is_file()).ok_or_else(not_a_program)?;
    let binary = Binary::open(path).ok().filter(|it| it.is_linked().unwrap_or(false));
    binary.ok_or_else(not_a_program)?.has_section(name).map_err(|it| Error::of(it.in_file(path)))
}
