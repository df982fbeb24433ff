//! The files that llvm-bolt reads: one for each program and library, however many copies it has.

use std::fs;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_bolt::elf::Elf;
use pgokit_bolt::rewrite;

use super::FOLDER;
use super::linked::{self, Built, open};
use crate::bolt_link;
use crate::optimize::stage::Stage;
use crate::optimize::{Error, Optimizer};

/// A program or a library, ready for llvm-bolt.
pub(super) struct Input {
    /// For its profile and llvm-bolt's messages.
    pub(super) folder: PathBuf,
    /// It has the name of its first place, by which a recording with no build ids knows it.
    pub(super) path: PathBuf,
    /// The files that the result replaces.
    pub(super) copies: Vec<Built>,
    /// Those that `objcopy --only-keep-debug` made of it.
    pub(super) debug_files: Vec<Built>,
    pub(super) has_relocations: bool,
}

impl Input {
    pub(super) fn place(&self) -> &Path {
        &self.copies[0].place
    }

    /// Whether the two differ only by what a tool such as patchelf did after the link.
    pub(super) fn has_code_of(&self, other: &Self) -> bool {
        self.copies[0].link.is_some() && self.copies[0].link == other.copies[0].link
    }
}

/// Refuses a build that BOLT would spoil. It is asked about every build of a run, so that the
/// first one stops the work.
pub(in crate::optimize) fn check(stage: &Stage) -> Result<(), Error> {
    for (index, (place, kept)) in stage.files().enumerate() {
        let refuse = |cause, hint| Err(Error::new(format!("{}: {cause}", place.display()), hint));
        let unreadable = |cause: pgokit_bolt::elf::Error| Error::of(cause.in_file(place));
        let file = match Elf::open(&kept) {
            Err(_) if index > 0 => continue,
            file => file.map_err(unreadable)?,
        };
        if index == 0 && !file.has_known_architecture() {
            return refuse("BOLT rewrites only code for x86-64 and AArch64", "pass --no-bolt");
        }
        if file.has(".bolt.org.text") || file.has(".note.bolt_info") {
            let hint = "start from the program as it was linked";
            return refuse("BOLT has rewritten it already, and cannot do so twice", hint);
        }
        let mut package = place.as_os_str().to_owned();
        package.push(".dwp");
        if file.has_debug_info() && Path::new(&package).exists() {
            return refuse(
                "BOLT cannot update the .dwp file beside it, which would mislead a debugger",
                "delete that, and run dwp after pgokit; for Cargo, set split-debuginfo to \"unpacked\"",
            );
        }
        if rewrite::has_64_bit_dwarf(file).map_err(unreadable)? {
            return refuse(
                "its debug information is 64-bit DWARF, which BOLT cannot keep",
                "build without -gdwarf64, or pass --no-bolt",
            );
        }
    }
    Ok(())
}

impl Optimizer {
    /// The program is first. Files that the PGO training is known not to have run are left out.
    pub(super) fn bolt_inputs(&self, stage: &Stage) -> Result<Vec<Input>, Error> {
        let root = self.work.empty_folder(FOLDER)?;
        let ran = self.ran()?.filter(|_| stage.kind == crate::optimize::Kind::Pgo);
        let mut rest = linked::files(stage);
        let mut inputs = Vec::new();
        while let Some(first) = rest.first() {
            let (place, link) = (first.place.clone(), first.link.clone());
            let is_same = |it: &mut Built| it.place == place || link.is_some() && it.link == link;
            let group: Vec<_> = rest.extract_if(.., is_same).collect();
            let has_run = |ran: &Vec<_>| group.iter().any(|it| ran.contains(&it.place));
            if inputs.is_empty() || ran.as_ref().is_none_or(has_run) {
                self.add_inputs(group, &root, &mut inputs)?;
            }
        }
        Ok(inputs)
    }

    /// `group` is the files of one link.
    fn add_inputs(
        &self,
        group: Vec<Built>,
        root: &Path,
        inputs: &mut Vec<Input>,
    ) -> Result<(), Error> {
        let link = group[0].link.as_deref().map(open).transpose()?;
        let mut files = Vec::new();
        for built in group {
            let file = bolt_link::open(&built.file).map_err(Error::file(&built.place))?;
            files.extend(file.filter(Elf::has_known_architecture).map(|file| (built, file)));
        }
        let with_debug_info = files.iter().any(|(_, file)| file.has_debug_info());
        let (debug_files, files): (Vec<_>, _) =
            files.into_iter().partition(|it| it.1.is_debug_file());

        let (start, mut contents) = (inputs.len(), Vec::new());
        for (built, mut file) in files {
            let content = rewrite::loaded_hash(&file);
            if let Some(index) = contents.iter().position(|&it| it == content) {
                inputs[start + index].copies.push(built);
                continue;
            }
            link.iter().for_each(|link| rewrite::for_bolt(&mut file, link, with_debug_info));
            if !file.has_symbols() {
                let message =
                    format!("{}: it has no symbols, which BOLT needs", built.place.display());
                if inputs.is_empty() {
                    return Err(Error::new(message, "give the program as it was before `strip`"));
                }
                self.runner.warn(message);
                continue;
            }
            rewrite::prepare(&mut file).map_err(|cause| Error::of(cause.in_file(&built.place)))?;
            let name = built.place.file_name().unwrap_or_default();
            let folder = match inputs.len() {
                0 => root.to_owned(),
                number => root.join(format!("{number}-{}", name.display())),
            };
            let path = folder.join("input").join(name);
            fs::create_dir_all(folder.join("input")).map_err(Error::file(&folder))?;
            bolt_link::write_like(&file, &path, &built.file).map_err(Error::file(&path))?;
            let has_relocations = file.has_link_relocations();
            let (copies, debug_files) = (vec![built], Vec::new());
            inputs.push(Input { folder, path, copies, debug_files, has_relocations });
            contents.push(content);
        }
        if let Some(first) = inputs.get_mut(start) {
            first.debug_files.extend(debug_files.into_iter().map(|(built, _)| built));
        }
        Ok(())
    }
}
