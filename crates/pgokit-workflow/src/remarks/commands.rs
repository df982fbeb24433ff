//! Has one command of a build write its remarks, and keeps them.
//!
//! The flags change no code. A report is worth less than a build, so failing to read is only logged.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use pgokit_base::input::Stream;

use super::{Decision, gcc, lacks_definition, llvm, save};
use crate::cc::Description;
use crate::process::joined;
use crate::{logged, pipe};

const GCC_FLAG: &str = "-fsave-optimization-record";
const GCC_SUFFIX: &str = ".opt-record.json.gz";

/// Has `run` run clang or GCC with `arguments`, and with more if there is a `folder` for remarks.
pub(crate) fn compiler<T>(
    folder: Option<&Path>,
    is_gcc: bool,
    description: &Description,
    arguments: &[OsString],
    run: impl FnOnce(&[OsString]) -> T,
) -> io::Result<T> {
    match folder {
        None => Ok(run(arguments)),
        Some(folder) if is_gcc => Ok(with_gcc(folder, description, arguments, run)),
        Some(folder) => with_clang(folder, description, arguments, run),
    }
}

fn with_clang<T>(
    folder: &Path,
    description: &Description,
    arguments: &[OsString],
    run: impl FnOnce(&[OsString]) -> T,
) -> io::Result<T> {
    let (linked, passes) =
        (tempfile::tempdir_in(folder)?, format!("^({})$", llvm::PASSES.join("|")));
    // Records that the build asks for itself go where it wants them.
    let own = description.record_files();
    let (outcome, mut decisions) = pipe::through(folder, llvm::read, |pipe| {
        let mut added = vec![OsString::from("--start-no-unused-arguments")];
        if own.is_empty() {
            let words: [&OsStr; 5] = [
                "-opt-record-file".as_ref(),
                pipe.as_ref(),
                "-opt-record-passes".as_ref(),
                passes.as_ref(),
                "-fdiagnostics-show-hotness".as_ref(),
            ];
            added.extend(words.into_iter().flat_map(|word| ["-Xclang".into(), word.into()]));
        }
        if description.may_link_bitcode() {
            // ThinLTO writes a file for each module, by adding to this name.
            let file = joined("filename=", linked.path().join("link"));
            for option in [file, joined("passes=", &passes), "with-hotness".into()] {
                added.extend(["-Xlinker".into(), joined("-plugin-opt=opt-remarks-", option)]);
            }
        }
        added.push("--end-no-unused-arguments".into());
        run(&[&added, arguments].concat())
    })?;
    decisions.extend(read_llvm(own.into_iter().chain(files_in(linked.path()))));
    keep(folder, decisions);
    Ok(outcome)
}

/// GCC takes no path for its records, and writes them beside each output.
fn with_gcc<T>(
    folder: &Path,
    description: &Description,
    arguments: &[OsString],
    run: impl FnOnce(&[OsString]) -> T,
) -> T {
    let outcome = run(&[&[GCC_FLAG.into()], arguments].concat());
    let is_wanted = arguments.iter().any(|word| word == GCC_FLAG);
    let link = description.link.as_ref().map(|link| &link.output);
    let mut decisions = Vec::new();
    for output in description.outputs.iter().filter(|&it| Some(it) != link).chain(link) {
        let beside = files_in(&Path::new(".").join(output.parent().unwrap_or(output)));
        for path in beside.filter(|path| is_record_of(path, output, Some(output) == link)) {
            // If it is unfinished, it is another command's.
            let read = Stream::open(&path).and_then(|json| Ok(gcc::read(json)?));
            let Some(more) = logged(&path, read) else { continue };
            decisions.extend(more);
            if !is_wanted {
                logged(&path, fs::remove_file(&path));
            }
        }
    }
    if arguments.iter().any(|word| word.as_encoded_bytes().starts_with(b"-flto")) {
        let refusals = decisions.iter_mut().filter_map(|it| it.refusal.as_mut());
        for reason in refusals.filter(|reason| lacks_definition(reason)) {
            *reason = "it is in another file, and GCC records no reason at the link".into();
        }
    }
    keep(folder, decisions);
    outcome
}

/// `x.o` has `x.c` before the suffix. A program `app` has `app-x.c`, and with LTO
/// `app.ltrans0.ltrans`. One that is compiled from `app.c` alone has that.
fn is_record_of(record: &Path, output: &Path, is_link: bool) -> bool {
    let name = record.file_name().unwrap_or_default().to_string_lossy();
    let stem = output.file_stem().unwrap_or_default().to_string_lossy();
    let rest = name.strip_suffix(GCC_SUFFIX).and_then(|name| name.strip_prefix(&*stem));
    rest.is_some_and(|rest| match is_link {
        true => rest.starts_with(['.', '-']),
        false => rest.strip_prefix('.').is_some_and(|extension| !extension.contains('.')),
    })
}

pub(super) fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = logged(folder, fs::read_dir(folder)).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.ok()?.path()))
}

pub(super) fn read_llvm(paths: impl Iterator<Item = PathBuf>) -> Vec<Decision> {
    paths.filter_map(|it| logged(&it, File::open(&it).and_then(llvm::read))).flatten().collect()
}

pub(super) fn keep(folder: &Path, decisions: Vec<Decision>) {
    logged(folder, save(folder, decisions));
}
