//! What the compilers have made since the start of the last build.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memchr::memmem;
use object::read::archive::ArchiveFile;
use pgokit_base::text::os_string;
use serde::{Deserialize, Serialize};

use super::libtool;
use crate::cc::Description;
use crate::optimize::work::{self, Work};
use crate::optimize::{Error, counters, place};

/// One command. Its paths are resolved, and need not be UTF-8.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Entry {
    instrumented: bool,
    /// Whether an earlier run left the outputs to the user, until the next build.
    delivered: bool,
    /// Whether the build would have given it to another compiler by itself.
    #[serde(default)]
    pub(super) is_swapped: bool,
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
            delivered: false,
            is_swapped: false,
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

    pub(super) fn outputs(&self) -> impl Iterator<Item = &Path> {
        self.outputs.iter().map(Path::new)
    }
}

/// Whether an object or an archive, of machine code or of bitcode, is instrumented.
pub(super) fn names_counters(path: &Path) -> bool {
    let marks = [counters::COUNTERS[0], "__llvm_profile_raw_version", "__gcov_init"];
    let is_marked =
        |it: &[u8]| marks.iter().any(|mark| memmem::find(it, mark.as_bytes()).is_some());
    let Ok(bytes) = fs::read(path) else { return false };
    // A thin archive, as Meson makes, holds only the paths of its members and what they define.
    let thin = ArchiveFile::parse(&*bytes).ok().filter(ArchiveFile::is_thin);
    let members = thin.iter().flat_map(|archive| archive.members().map_while(Result::ok));
    let mut members = members.map(|member| path.with_file_name(os_string(member.name())));
    is_marked(&bytes) || members.any(|member| fs::read(member).is_ok_and(|it| is_marked(&it)))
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

    /// Ends a run by deleting what is instrumented, apart from the outputs of links if `keeps_links`.
    /// Other programs and libraries are the user's from now on, and are forgotten.
    pub(super) fn tidy(&self, keeps_links: bool) -> Result<(), Error> {
        let mut entries = self.entries()?;
        let mut doomed = self.linked_archives(&entries);
        for entry in entries.iter_mut().filter(|entry| entry.instrumented) {
            entry.delivered |= keeps_links && entry.link.is_some();
            doomed.extend(Self::made_by(entry).filter(|_| !entry.delivered));
        }
        doomed.iter().try_for_each(|path| work::remove_file(path))?;
        self.restart()?;
        entries.retain(|it| it.delivered || it.link.is_none() && !it.instrumented);
        entries.iter().try_for_each(|it| self.add(it))
    }

    /// Deletes the objects of the last build, if that was in this run. Its links are the backup's to undo.
    pub(super) fn remove_objects(&self) -> Result<(), Error> {
        let entries = self.entries()?;
        let compilations = entries.iter().filter(|entry| entry.link.is_none());
        let start = place::modified(&self.start());
        let objects = compilations.flat_map(Self::made_by);
        objects
            .filter(|path| place::modified(path) >= start)
            .try_for_each(|path| work::remove_file(&path))
    }

    /// Notes those of `files` that this build has filled with instrumented objects.
    pub(super) fn add_archives(&self, files: impl Iterator<Item = PathBuf>) -> Result<(), Error> {
        let outputs = files.filter(|it| self.is_new_archive(it)).map(OsString::from).collect();
        self.add(&Entry { instrumented: true, outputs, ..Entry::default() })
    }

    /// The profile runtime names the counters too, but is older than the build.
    fn is_new_archive(&self, path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "a")
            && place::modified(&self.start())
                .is_some_and(|start| place::modified(path) >= Some(start))
            && names_counters(path)
    }

    fn linked_archives(&self, entries: &[Entry]) -> BTreeSet<PathBuf> {
        let links = entries.iter().filter(|it| it.instrumented).filter_map(|it| it.link.as_ref());
        let mut files = BTreeSet::from_iter(links.flat_map(|it| &it.libraries).map(PathBuf::from));
        files.retain(|path| self.is_new_archive(path));
        files
    }

    /// Leaves out a program that was instrumented and is no longer, since that is the user's.
    fn made_by(entry: &Entry) -> impl Iterator<Item = PathBuf> {
        let is_ours =
            |path: &&Path| !entry.instrumented || counters::has_counters(path).unwrap_or(true);
        let files = entry.outputs().filter(|path| path.is_file()).filter(is_ours);
        files.flat_map(|path| [path.to_owned()].into_iter().chain(libtool::record_of(path)))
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
    pub(super) fn leftovers(&self) -> Result<BTreeSet<PathBuf>, Error> {
        let entries = self.entries()?;
        let mut files = self.linked_archives(&entries);
        files.extend(entries.iter().flat_map(Self::made_by));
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
