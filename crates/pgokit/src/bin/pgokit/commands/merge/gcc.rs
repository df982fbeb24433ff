//! `merge` for GCC's profiles, in which a folder is one input whose files pair up by their paths.

use std::io::{self, IsTerminal};
use std::path::Path;

use pgokit_base::input::{self, is_standard_stream};
use pgokit_base::inputs::{Input, Tally};
use pgokit_base::kind::{Family, Kind};
use pgokit_base::text;
use pgokit_gcov::folder::{self, Member};
use pgokit_gcov::{Profile, bundle, gcda};

use super::{Args, output};
use crate::output::diagnostics::{self, Failure, Warnings};
use crate::output::files;

/// Whether the files that the inputs name, with all that is in their folders, are GCC's.
pub(super) fn takes(files: &[Input]) -> bool {
    let is_llvms = |file: &Input| {
        let is_ours = file.path.iter().any(|part| part == ".pgokit");
        let kind = || input::kind_of(&file.path).ok().and_then(Kind::family);
        !is_ours && file.path.is_file() && kind() == Some(Family::Instrumentation)
    };
    let is_gccs = files.first().is_some_and(|first| folder::is_profile(&first.path))
        || files.iter().any(|file| folder::unit_name(&file.path).is_some());
    is_gccs && !files.iter().any(is_llvms)
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    refuse_flags(args)?;
    let path = &*args.output;
    let mut members = folder::members(&inputs(args)?, path)?;
    let is_one_unit = path.extension().is_some_and(|it| it == "gcda") && !path.is_dir();
    let inputs_are_files = !inputs(args)?.iter().any(|input| input.path.is_dir());
    if is_one_unit && inputs_are_files {
        // They are runs of one object, whatever they are called.
        members.iter_mut().for_each(|member| member.name = "counts.gcda".into());
    }
    let (mut tally, mut warnings) = (Tally::default(), Warnings::default());
    let profile = folder::merge(&members, &mut |error, is_empty| {
        tally.skip(is_empty);
        warnings.print(&error);
    });
    tally.added = members.len() - tally.skipped();
    args.skipped.policy().judge(tally)?;

    if is_one_unit {
        let [unit] = Vec::from_iter(profile.units.values())[..] else {
            let count = profile.units.len();
            let message = format!("{}: it can hold one object, not {count}", path.display());
            return Err(Failure::new(message, "give -o a folder"));
        };
        return output::write(args, tally, |out| out.write_all(&gcda::write(unit)));
    }
    if wants_bundle(path, &members) {
        return output::write(args, tally, |out| out.write_all(&bundle::write(&profile)));
    }
    write_folder(&profile, path)?;
    if tally.skipped() > 0 {
        diagnostics::warning(tally);
    }
    Ok(())
}

fn wants_bundle(output: &Path, members: &[Member]) -> bool {
    let is_bundle = |it: &Member| {
        it.input.path.is_file() && matches!(input::kind_of(&it.input.path), Ok(Kind::GccBundle))
    };
    let names_folder = output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/");
    is_standard_stream(output)
        || !names_folder && (output.exists() || members.iter().all(is_bundle))
}

fn write_folder(profile: &Profile, path: &Path) -> Result<(), Failure> {
    if let Some(file) = folder::stranger(profile, path)? {
        return Err(Failure::new(
            format!("{}: it is not part of the result, and would pass for one", file.display()),
            "delete it, or give -o a new folder",
        ));
    }
    folder::write(profile, path).map_err(|error| files::write_failure(path, &error))
}

/// The inputs as they were given, with folders left whole.
fn inputs(args: &Args) -> Result<Vec<Input>, Failure> {
    let mut all = Vec::from_iter(args.inputs.iter().map(Input::new));
    for word in &args.weighted_input {
        all.push(Input::weighted(word.as_encoded_bytes(), "--weighted-input")?);
    }
    if let Some(list) = args.input_files.last() {
        if !list.is_file() {
            let message = "a list of GCC's profiles cannot come from a pipe";
            return Err(Failure::new(message, "write it to a file, and give that to -f"));
        }
        // The list has been read once, so a line that is not weighted is a path.
        all.extend(text::lines(&files::read(list)?).map(|line| {
            Input::weighted(line.text, "")
                .unwrap_or_else(|_| Input::new(text::os_string(line.text)))
        }));
    }
    Ok(all)
}

fn refuse_flags(args: &Args) -> Result<(), Failure> {
    let flags = [
        ("--text", args.text),
        ("--sparse", args.sparse),
        ("--subtract", args.subtract.is_some()),
        ("--function", args.function.is_some()),
        ("--no-function", args.no_function.is_some()),
        ("--remapping-file", args.remapping_file.is_some()),
        ("--indexed-version", args.indexed_version.is_some()),
        ("--write-prev-version", args.write_prev_version),
        ("--for-compiler", args.for_compiler.is_some()),
    ];
    if let Some((flag, _)) = flags.into_iter().find(|&(_, is_given)| is_given) {
        let message = format!("{flag} is for LLVM's profiles, and the inputs are GCC's");
        return Err(Failure::new(message, "leave it out; `pgokit show` prints a profile of GCC's"));
    }
    if is_standard_stream(&args.output) && io::stdout().is_terminal() {
        return Err(Failure::new(
            "cannot write a profile to the terminal",
            "name a folder with -o",
        ));
    }
    Ok(())
}
