//! Finds the files that a build has made from its links: by `cp`, `install -s` or
//! `objcopy --only-keep-debug`, for example. The program may load one in place of the original.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use object::LittleEndian;
use object::elf::{DT_RPATH, DT_RUNPATH};
use object::read::elf::ElfFile64;
use walkdir::{DirEntry, WalkDir};

use crate::bolt_link;
use crate::optimize::{place, work};

/// In these, CMake and Meson list what they have installed.
const MANIFESTS: [&str; 2] = ["install_manifest.txt", "install-log.txt"];

/// A build that has ended.
pub(super) struct Search<'a> {
    /// The working folder.
    pub(super) here: &'a Path,
    pub(super) program: &'a Path,
    pub(super) start: SystemTime,
}

impl Search<'_> {
    /// The forms of `links`, which have the names of [`bolt_link::copy_name`].
    pub(super) fn forms_of(&self, links: &[PathBuf]) -> BTreeSet<PathBuf> {
        let mut files = Vec::new();
        for (folder, depth) in self.folders() {
            let is_ours = |it: &DirEntry| it.path().join(work::MARK).exists();
            let is_searched = |it: &DirEntry| {
                !it.file_type().is_dir() || it.file_name() != ".git" && !is_ours(it)
            };
            let entries = WalkDir::new(folder).max_depth(depth).into_iter();
            let paths = entries.filter_entry(is_searched).flatten().map(DirEntry::into_path);
            files.extend(paths.filter(|path| self.is_new(path)));
        }
        let manifests = files.iter().filter(|it| MANIFESTS.iter().any(|name| it.ends_with(name)));
        let manifests = Vec::from_iter(manifests.filter_map(|it| fs::read_to_string(it).ok()));
        let installed = manifests.iter().flat_map(|text| text.lines()).map(PathBuf::from);
        files.extend(installed.filter(|path| self.is_new(path)));

        let is_form = |path: &&PathBuf| {
            let file = bolt_link::open(path).ok().flatten();
            file.is_some_and(|file| bolt_link::origin(&file, links).is_some())
        };
        files.iter().filter(is_form).map(|path| place::resolved(path)).collect()
    }

    /// Each with the depth to search it to.
    fn folders(&self) -> Vec<(PathBuf, usize)> {
        let program = place::resolved(self.program);
        let own = program.parent().unwrap_or(self.here);
        // The second level has `lib/x86_64-linux-gnu`, and a project's own plug-ins.
        let beside = ["lib", "lib64"].map(|name| (own.with_file_name(name), 2));
        let named = run_path(&program).unwrap_or_default().into_iter().map(|folder| (folder, 1));
        let others = [(own.to_owned(), 1)].into_iter().chain(beside).chain(named);
        let is_outside = |(folder, _): &(PathBuf, usize)| {
            folder.canonicalize().is_ok_and(|folder| !folder.starts_with(self.here))
        };
        let is_installed = !own.starts_with(self.here);
        let others = others.filter(|it| is_outside(it) && (is_installed || it.1 == 1));
        [(self.here.to_owned(), usize::MAX)].into_iter().chain(others).collect()
    }

    /// CMake gives a copy the time of its original, rounded down to a second.
    fn is_new(&self, path: &Path) -> bool {
        let is_recent = |time| time + Duration::from_secs(1) >= self.start;
        fs::symlink_metadata(path).is_ok_and(|file| {
            file.is_file()
                && file.modified().is_ok_and(is_recent)
                && changed(&file).is_some_and(|time| time >= self.start)
        })
    }
}

/// When anything about a file last changed.
fn changed(file: &Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    let time = {
        use std::os::unix::fs::MetadataExt;
        Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?)
    };
    #[cfg(not(unix))]
    let time = file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(UNIX_EPOCH + time)
}

/// The folders that a program names for its libraries.
fn run_path(program: &Path) -> Option<Vec<PathBuf>> {
    let bytes = pgokit_base::input::read(program).ok()?;
    let file = ElfFile64::<LittleEndian>::parse(&bytes[..]).ok()?;
    let table = file.elf_dynamic_table().ok()?;
    let entry = table.iter().find(|entry| entry.tag == DT_RUNPATH || entry.tag == DT_RPATH)?;
    let (text, own) =
        (str::from_utf8(table.string(entry).ok()?).ok()?, program.parent()?.to_str()?);
    let text = text.replace("${ORIGIN}", own).replace("$ORIGIN", own);
    Some(text.split(':').map(PathBuf::from).collect())
}
