//! The shared libraries that a file asks the loader for.

use std::fs;
use std::path::{Path, PathBuf};

use object::read::elf::{ElfFile, FileHeader};

use super::stage::Stage;
use super::{Error, place};

/// The names in an ELF file's dynamic table. Any other file has none.
#[derive(Default)]
pub(super) struct Names {
    /// Its own, which is the one that others ask for.
    own: Option<String>,
    pub(super) needed: Vec<String>,
}

impl Names {
    pub(super) fn of(bytes: &[u8]) -> Self {
        match object::File::parse(bytes) {
            Ok(object::File::Elf32(elf)) => Self::of_elf(&elf),
            Ok(object::File::Elf64(elf)) => Self::of_elf(&elf),
            _ => Self::default(),
        }
    }

    fn of_elf<Elf: FileHeader>(file: &ElfFile<Elf>) -> Self {
        let Ok(table) = file.elf_dynamic_table() else { return Self::default() };
        let strings = |tag| {
            let entries = table.iter().filter(|entry| entry.tag == tag);
            let strings = entries.filter_map(|entry| table.string(entry).ok());
            Vec::from_iter(strings.map(|it| String::from_utf8_lossy(it).into_owned()))
        };
        Self { own: strings(object::elf::DT_SONAME).pop(), needed: strings(object::elf::DT_NEEDED) }
    }
}

/// Lets the files of `copied`, which are in `folder`, find every library of the build there, under
/// the name that they ask for. They do not start without it, even if none of its code runs.
pub(super) fn complete(stage: &Stage, copied: &[PathBuf], folder: &Path) -> Result<(), Error> {
    let mut files = Vec::new();
    for (place, file) in stage.files() {
        let names = Names::of(&fs::read(&file).map_err(Error::file(&file))?);
        files.push((place, file, names));
    }
    let mut present = Vec::from_iter(copied.iter().map(PathBuf::as_path));
    let askers = files.iter().filter(|(place, ..)| present.contains(place));
    let mut wanted = Vec::from_iter(askers.flat_map(|(.., names)| &names.needed));
    while let Some(name) = wanted.pop() {
        let answers = files.iter().filter(|(place, _, names)| match &names.own {
            Some(own) => own == name,
            None => place.ends_with(name),
        });
        let answer = answers.min_by_key(|(place, ..)| !present.contains(place));
        let Some((place, file, names)) = answer.filter(|_| !name.contains('/')) else { continue };
        if !present.contains(place) {
            place::deliver(file, folder)?;
            present.push(place);
            wanted.extend(&names.needed);
        }
        if let Some(real) = place.file_name().filter(|real| *real != name.as_str()) {
            place::symlink(real.as_ref(), &folder.join(name))?;
        }
    }
    Ok(())
}
