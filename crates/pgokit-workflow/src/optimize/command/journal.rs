//! What the compilers have made since the start of the last build.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::cc::Description;
use crate::optimize::work::{self, Work};
use crate::optimize::{Error, place, stage};

/// One command. Its paths are resolved, and need not be UTF-8.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    instrumented: bool,
    outputs: Vec<OsString>,
    /// For each source, whether it is optimised.
    pub(super) optimised: Vec<bool>,
    pub(super) link: Option<Link>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) output: OsString,
    pub(super) shared: bool,
    pub(super) objects: Vec<OsString>,
    pub(super) libraries: Vec<OsString>,
}

impl Entry {
    pub(super) fn new(description: &Description, instrumented: bool) -> Self {
        let all = |paths: &[PathBuf]| paths.iter().map(|it| place::resolved(it).into()).collect();
        // An output such as /dev/stdout may lead to a file, which is not the compiler's to delete.
        let outputs =
            description.outputs.iter().filter_map(|it| pgokit_base::output::destination(it));
        Self {
            instrumented,
            outputs: outputs.map(OsString::from).collect(),
            optimised: description.optimised.clone(),
            link: description.link.as_ref().map(|link| Link {
                output: place::resolved(&link.output).into(),
                shared: link.shared,
                objects: all(&link.objects),
                libraries: all(&link.libraries),
            }),
        }
    }
}

fn is_instrumented_archive(path: &Path) -> bool {
    let is_archive = path.extension().is_some_and(|extension| extension == "a");
    is_archive
        && fs::read(path).is_ok_and(|it| memmem::find(&it, stage::COUNTERS.as_bytes()).is_some())
}

/// A file of entries, one to a line.
#[derive(Serialize, Deserialize)]
pub(super) struct Journal(PathBuf);

impl Journal {
    pub(super) fn of(work: &Work) -> Self {
        Self(work.path("journal"))
    }

    /// Empties it, and returns the time by the clock that stamps files.
    pub(super) fn restart(&self) -> Result<SystemTime, Error> {
        work::remove_file(&self.0)?;
        let start = self.start();
        work::remove_file(&start)?;
        fs::File::create(&start)
            .and_then(|it| it.metadata()?.modified())
            .map_err(Error::file(&start))
    }

    /// Forgets programs and libraries, which are the user's once a run is over.
    pub(super) fn keep_only_objects(&self) -> Result<(), Error> {
        let entries = self.entries()?;
        self.restart()?;
        entries
            .iter()
            .filter(|it| it.link.is_none() && !it.instrumented)
            .try_for_each(|it| self.add(it))
    }

    pub(super) fn add(&self, entry: &Entry) -> Result<(), Error> {
        let append = || {
            let mut line = serde_json::to_vec(entry)?;
            line.push(b'\n');
            let mut file = fs::File::options().append(true).create(true).open(&self.0)?;
            file.lock()?;
            file.write_all(&line)
        };
        append().map_err(Error::file(&self.0))
    }

    /// The files that no later build may find: what the compilers made, and any archive that the
    /// build has filled with instrumented objects.
    pub(super) fn leftovers(&self, only_instrumented: bool) -> Result<BTreeSet<PathBuf>, Error> {
        let mut entries = self.entries()?;
        entries.retain(|entry| entry.instrumented || !only_instrumented);
        let start = place::modified(&self.start());
        let links = entries.iter().filter(|it| it.instrumented).filter_map(|it| it.link.as_ref());
        let mut files: BTreeSet<_> =
            links.flat_map(|it| &it.libraries).map(PathBuf::from).collect();
        // The profile runtime names the counters too, but is older than the build.
        files.retain(|path| {
            start.is_some() && place::modified(path) >= start && is_instrumented_archive(path)
        });
        files.extend(entries.iter().flat_map(|entry| &entry.outputs).map(PathBuf::from));
        files.retain(|path| path.is_file());
        Ok(files)
    }

    fn start(&self) -> PathBuf {
        self.0.with_extension("start")
    }

    /// A line that a kill cut short is of a command that never started.
    pub(super) fn entries(&self) -> Result<Vec<Entry>, Error> {
        if !self.0.exists() {
            return Ok(Vec::new());
        }
        let text = fs::read(&self.0).map_err(Error::file(&self.0))?;
        Ok(text
            .split(|&byte| byte == b'\n')
            .filter_map(|it| serde_json::from_slice(it).ok())
            .collect())
    }
}

/// A few of `paths` for a message, or `None` if there are none.
pub(super) fn list<'a>(paths: impl Iterator<Item = &'a Path>, here: &Path) -> Option<String> {
    const SHOWN: usize = 3;
    let paths: BTreeSet<_> = paths.map(|path| path.strip_prefix(here).unwrap_or(path)).collect();
    let names: Vec<_> = paths.iter().take(SHOWN).map(|path| path.to_string_lossy()).collect();
    match paths.len() {
        0 => None,
        1..=SHOWN => Some(names.join(", ")),
        count => Some(format!("{} and {} more", names.join(", "), count - SHOWN)),
    }
}
