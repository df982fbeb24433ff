//! Has llvm-bolt lay out one program or library, and makes each of the build's copies from that.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_binary::Binary;
use pgokit_binary::code::{Architecture, Program};
use pgokit_bolt::elf::{self, Elf};
use pgokit_bolt::rewrite;

use super::inputs::Input;
use super::linked::{Built, open};
use super::{Bolt, log, split_files};
use crate::bolt_link;
use crate::optimize::{Error, Optimizer, work};

/// Has BOLT write every function anew, over the old code. It otherwise adds copies of those that ran.
const IN_PLACE: &str = "-use-old-text";

/// What has become of an [`Input`].
pub(super) struct LaidOut {
    /// Each place, with its new file.
    pub(super) files: Vec<(PathBuf, PathBuf)>,
    pub(super) split_files: Vec<OsString>,
    pub(super) profiled_functions: u64,
    pub(super) functions: u64,
}

impl Optimizer {
    /// `None` if the profile fits no function.
    pub(super) fn lay_out(
        &mut self,
        bolt: &Bolt,
        input: &Input,
        profile: &Path,
        extra: &[String],
    ) -> Result<Option<LaidOut>, Error> {
        let failure = |cause: elf::Error| Error::of(cause.in_file(input.place()));
        let before = open(&input.path)?;
        let moves_hot_text = before.symbol_names().any(|name| name == b"__hot_start");
        let mut flags = bolt.layout_flags(input, moves_hot_text, extra);
        if before.has_debug_info() {
            flags.insert(0, "-update-debug-sections".into());
        }
        let path = input.folder.join("optimised");
        let mut run = |flags: &[String]| {
            let arguments = ["-data".into(), profile.into()].into_iter();
            let arguments = arguments.chain(flags.iter().map(OsString::from));
            self.run_bolt(bolt, input, &path, arguments, "optimise.log")
        };
        let in_place = [&flags[..], &[IN_PLACE.into()]].concat();
        let is_safe =
            bolt.moves_any_function(extra) && !moves_hot_text && can_overwrite(input, &before);
        let log = match is_safe.then(|| run(&in_place)) {
            Some(Ok(log)) if log::is_in_place(&log) => {
                flags = in_place;
                log
            }
            Some(Err(error @ Error::Interrupted(_))) => return Err(error),
            _ => run(&flags)?,
        };
        let warnings = log.lines().filter(|line| line.starts_with("BOLT-WARNING"));
        warnings.filter(|line| line.contains("profile")).for_each(|line| self.runner.warn(line));

        let mut after = open(&path)?;
        work::remove_file(&path)?;
        let units =
            split_files::keep(&self.work, &rewrite::split_units(&before).map_err(failure)?)?;
        let (profiled_functions, functions) = log::profiled(&log).unwrap_or_default();
        if profiled_functions == 0 {
            return Ok(None);
        }
        let name = |path: &Path| path.file_name().unwrap_or_default().as_encoded_bytes().to_vec();
        let names = Vec::from_iter(units.iter().map(|(id, path)| (*id, name(path))));
        rewrite::rename_split_units(&mut after, &names).map_err(failure)?;
        rewrite::finish(&mut after, &before, &flags.join(" ")).map_err(failure)?;
        let files = self.replacements(input, &before, &after)?;
        let split_files = units.into_iter().map(|(_, path)| path.into()).collect();
        Ok(Some(LaidOut { files, split_files, profiled_functions, functions }))
    }

    fn replacements(
        &self,
        input: &Input,
        before: &Elf,
        after: &Elf,
    ) -> Result<Vec<(PathBuf, PathBuf)>, Error> {
        let mut files: Vec<(PathBuf, PathBuf)> = Vec::new();
        // The debug files are first, since the others hold their checksums.
        for Built { place, file: built, .. } in input.debug_files.iter().chain(&input.copies) {
            let mut file = after.clone();
            rewrite::dress(&mut file, &open(built)?, before)
                .map_err(|cause| Error::of(cause.in_file(place)))?;
            if let Some(name) = rewrite::debug_link(&file) {
                let is_named =
                    |it: &Path| it.file_name().is_some_and(|it| it.as_encoded_bytes() == name);
                let mut debug_files = files.iter().take(input.debug_files.len());
                let found = debug_files.find(|(place, _)| is_named(place));
                let content = found.map(|(_, new)| fs::read(new).map_err(Error::file(new)));
                if content.is_none() {
                    self.runner.warn(format_args!(
                        "{}: its separate debug file no longer fits it; split that off after pgokit",
                        place.display()
                    ));
                }
                rewrite::set_debug_link(&mut file, content.transpose()?.as_deref());
            }
            let path = input.folder.join(format!("optimised-{}", files.len()));
            bolt_link::write_like(&file, &path, built).map_err(Error::file(&path))?;
            files.push((place.clone(), path));
        }
        Ok(files)
    }
}

/// Whether nothing can still need the old code. Assembly with tables in it may, and a static
/// program may register its old unwind tables.
fn can_overwrite(input: &Input, file: &Elf) -> bool {
    let is_understood = || {
        let program = Program::read_alone(&Binary::open(&input.path).ok()?).ok()?;
        Some(program.architecture() == Architecture::X86_64 && program.is_all_movable().ok()?)
    };
    input.has_relocations && file.has(".eh_frame_hdr") && is_understood() == Some(true)
}
