//! Profiles on disk: folders of `.gcda` files, single ones, and bundles.

use std::path::{Path, PathBuf};
use std::{fs, io};

use pgokit_base::diagnostic::{Boxed, Diagnostic, InFile};
use pgokit_base::input;
use pgokit_base::inputs::{Input, Skipped};
use pgokit_base::kind::{Kind, WrongKind};
use walkdir::WalkDir;

use crate::{Error, Profile, bundle, gcda};

/// A file to add to a profile.
#[derive(Clone, Debug)]
pub struct Member {
    /// Where it is, and its weight.
    pub input: Input,
    /// The name of its unit, unless it is a bundle.
    pub name: PathBuf,
}

/// The path that a `.gcda` file has when it is not compressed. `None` for any other name.
pub fn unit_name(path: &Path) -> Option<PathBuf> {
    let is_packed = path.extension().is_some_and(|it| it == "gz" || it == "zst");
    let path = if is_packed { path.with_extension("") } else { path.to_owned() };
    path.extension().is_some_and(|it| it == "gcda").then_some(path)
}

/// Whether a regular file is one of GCC's profiles, by its name or else by its content.
pub fn is_profile(path: &Path) -> bool {
    unit_name(path).is_some()
        || path.is_file() && matches!(input::kind_of(path), Ok(Kind::GcovCounts | Kind::GccBundle))
}

/// The files under a folder. Folders inside it whose names start with `.pgokit` are pgokit's own.
fn walk(folder: &Path, left_out: Option<&Path>) -> Result<Vec<PathBuf>, InFile<Error>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let is_left_out =
            || left_out.is_some() && entry.path().canonicalize().ok().as_deref() == left_out;
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(b".pgokit");
        entry.depth() == 0 || !is_ours && !is_left_out()
    };
    let mut files = Vec::new();
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in entries.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                // A loop adds nothing new, and a build's folder may have links to nothing.
                let is_harmless = path.is_symlink() && unit_name(&path).is_none();
                if let Some(cause) = error.into_io_error().filter(|_| !is_harmless) {
                    return Err(Error::Io(cause).in_file(path));
                }
            }
        }
    }
    Ok(files)
}

/// The files that `inputs` name, without `output`. A folder gives its `.gcda` files and bundles.
/// Anything else in it is passed over, since GCC writes its counts among the objects.
pub fn members(inputs: &[Input], output: &Path) -> Result<Vec<Member>, InFile<Error>> {
    let (mut all, output) = (Vec::new(), output.canonicalize().ok());
    for Input { path, weight } in inputs {
        let member = |path, name| Member { input: Input { path, weight: *weight }, name };
        if !path.is_dir() {
            let name = Path::new(path.file_name().unwrap_or_default());
            let name = unit_name(name).unwrap_or_else(|| name.with_added_extension("gcda"));
            all.push(member(path.clone(), name));
            continue;
        }
        for file in walk(path, output.as_deref())? {
            match unit_name(file.strip_prefix(path).unwrap_or(&file)) {
                Some(name) => all.push(member(file, name)),
                None if matches!(input::kind_of(&file), Ok(Kind::GccBundle)) => {
                    all.push(member(file, PathBuf::new()));
                }
                None => {}
            }
        }
    }
    Ok(all)
}

/// A bundle, or a `.gcda` file as a profile of one unit with this name.
pub fn parse(bytes: &[u8], name: &Path) -> Result<Profile, Error> {
    match Kind::of(bytes) {
        Kind::GccBundle => bundle::parse(bytes),
        _ => Ok(Profile::of(name.to_owned(), gcda::parse(bytes)?)),
    }
}

/// Adds up `members`. One that adds nothing goes to `skip`, with whether it is merely empty.
pub fn merge(members: &[Member], skip: &mut dyn FnMut(InFile<Error>, bool)) -> Profile {
    let mut sum = Profile::default();
    for Member { input: Input { path, weight }, name } in members {
        let bytes = input::read(path).map_err(Error::Io);
        if let Err(error) = bytes.and_then(|bytes| sum.add(parse(&bytes, name)?, *weight)) {
            let is_empty = matches!(error, Error::WrongKind(WrongKind { found: Kind::Empty, .. }));
            skip(error.in_file(path), is_empty);
        }
    }
    sum
}

/// Adds up files and folders, of which none may be invalid.
pub fn read(paths: &[PathBuf], warn: &mut dyn FnMut(&dyn Diagnostic)) -> Result<Profile, Boxed> {
    let members = members(&Vec::from_iter(paths.iter().map(Input::new)), Path::new(""))?;
    let mut skipped = Skipped::default();
    let profile = merge(&members, &mut |error, is_empty| skipped.add(error, is_empty));
    skipped.settle(members.len(), warn).map(|()| profile)
}

/// A `.gcda` file in `folder` that writing `profile` there would leave as it is.
pub fn stranger(profile: &Profile, folder: &Path) -> Result<Option<PathBuf>, InFile<Error>> {
    let files = if folder.is_dir() { walk(folder, None)? } else { Vec::new() };
    Ok(files.into_iter().find(|file| {
        let name = file.strip_prefix(folder).unwrap_or(file);
        unit_name(name).is_some() && !profile.units.contains_key(name)
    }))
}

/// Writes a file for each unit. None replaces an earlier one until all are written.
pub fn write(profile: &Profile, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let staging = tempfile::Builder::new().prefix(".pgokit-").tempdir_in(folder)?;
    let staged = |index: usize| staging.path().join(index.to_string());
    for (index, (name, unit)) in profile.units.iter().enumerate() {
        fs::create_dir_all(folder.join(name).parent().unwrap_or(folder))?;
        fs::write(staged(index), gcda::write(unit))?;
    }
    let mut names = profile.units.keys().enumerate();
    names.try_for_each(|(index, name)| fs::rename(staged(index), folder.join(name)))
}
