//! From the list that a user gives to the folders and archives that a JVM would search, in order.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use pgokit_base::kind::Kind;

use super::archive::{APPLICATION_FOLDERS, Archive};
use super::{Error, class_file};

#[derive(Debug)]
pub(super) enum Entry {
    Folder(PathBuf),
    Archive(PathBuf),
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Unreadable { path: path.to_owned(), cause }
}

pub(super) fn expand(list: &OsStr) -> Result<Vec<Entry>, Error> {
    let mut pending = Vec::new();
    for path in std::env::split_paths(list) {
        match path.parent() {
            Some(folder) if path.ends_with("*") => pending.extend(archives_in(or_current(folder))?),
            _ => pending.push(or_current(&path).to_owned()),
        }
    }
    // A stack, since what an entry brings in comes right after it.
    pending.reverse();
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    while let Some(path) = pending.pop() {
        let real = fs::canonicalize(&path).map_err(unreadable(&path))?;
        // Manifests may name each other.
        if !seen.insert(real.clone()) {
            continue;
        }
        let (more, entry) = if real.is_dir() {
            (application_parts(&path)?, Entry::Folder(path))
        } else {
            (manifest_entries(&path, &real)?, Entry::Archive(path))
        };
        entries.push(entry);
        pending.extend(more.into_iter().rev());
    }
    Ok(entries)
}

fn or_current(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// Java leaves their order open. Sorting makes the output the same on every machine.
fn archives_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable(folder))? {
        let path = entry.map_err(unreadable(folder))?.path();
        let extension = path.extension().and_then(OsStr::to_str);
        if matches!(extension, Some("jar" | "JAR" | "jmod")) && path.exists() {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

/// The classes and libraries of an unpacked application, if the folder is one.
fn application_parts(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut parts = Vec::new();
    for application in APPLICATION_FOLDERS {
        let [classes, lib] = ["classes", "lib"].map(|part| folder.join(application).join(part));
        parts.extend(classes.is_dir().then_some(classes));
        if lib.is_dir() {
            parts.extend(archives_in(&lib)?);
        }
    }
    Ok(parts)
}

/// Checks an archive, and returns its `Class-Path`.
fn manifest_entries(path: &Path, real: &Path) -> Result<Vec<PathBuf>, Error> {
    let corrupt = |cause| Error::Corrupt { path: path.to_owned(), cause };
    // Opening a pipe could wait for ever.
    if !real.is_file() {
        return Err(corrupt("not a regular file".to_owned()));
    }
    let mut file = BufReader::new(File::open(path).map_err(unreadable(path))?);
    let head = file.fill_buf().map_err(unreadable(path))?;
    if head.starts_with(&class_file::MAGIC) {
        return Err(Error::LoneClass { path: path.to_owned() });
    }
    // An archive may follow a program that launches it, so the kind only explains a failure.
    let found = Kind::of(head);
    let archive =
        Archive::new(file).map_err(|error| match found.is_known() && found != Kind::Zip {
            true => Error::WrongKind { path: path.to_owned(), found },
            false => corrupt(error.to_string()),
        })?;
    let folder = real.parent().unwrap_or(real);
    // Published jars often name optional libraries, and Java passes over those that are absent.
    let paths = archive.manifest.class_path.iter().map(|path| folder.join(path));
    Ok(paths.filter(|path| path.exists()).collect())
}
