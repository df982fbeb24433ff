//! Reads the profiles, whatever their kind, and puts their sum on lines.

use std::path::Path;

use pgokit_base::diagnostic::{Boxed, Diagnostic, Message};
use pgokit_base::input;
use pgokit_base::inputs::{self, Input};
use pgokit_base::kind::{Family, Kind};
use pgokit_lines::{Annotation, Options};
use pgokit_profdata::merge::MergeOptions;
use pgokit_report::sum;
use pgokit_shapes::{Stored, container};
use pgokit_workflow::shapes;

use super::Args;
use crate::output::diagnostics::{self, Failure};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Profiles {
    Counters,
    Samples,
    Bolt,
    Recordings,
}

pub(super) fn annotate(args: &Args, options: Options) -> Result<Annotation, Failure> {
    let (files, kind) = find(args)?;
    let binary = || match &args.binary[..] {
        [path] => args.debug_files.open(path),
        [] => Err(Failure::new(
            format_args!("{}: this kind of profile names no source files", files[0].path.display()),
            "name the program that was profiled with --binary",
        )),
        _ => Err(Failure::new("--binary is given twice", "this kind of profile has one program")),
    };
    let warn = &mut diagnostics::printer();
    Ok(match kind {
        Profiles::Counters => counters(args, &files, options)?,
        Profiles::Samples => {
            Annotation::of_samples(&sum::samples(&files, true, warn)?, &binary()?, options)?
        }
        Profiles::Bolt => {
            let merged = pgokit_bolt::merge::merge_weighted(&files, 0, &mut |it| warn(&it))?;
            Annotation::of_bolt(&merged, &binary()?, options)?
        }
        Profiles::Recordings => {
            let paths = Vec::from_iter(files.iter().map(|file| file.path.clone()));
            let annotation = Annotation::of_recordings(&paths, &binary()?, options, warn)?;
            annotation.failure.map_or(Ok(annotation), |it| Err(it.in_file(&args.binary[0])))?
        }
    })
}

fn find(args: &Args) -> Result<(Vec<Input>, Profiles), Failure> {
    // `perf record --threads` writes a folder.
    let is_recording = |path: &Path| {
        let data = path.join("data");
        data.is_file() && input::kind_of(&data).is_ok_and(|kind| kind == Kind::PerfData)
    };
    if args.inputs.iter().all(|path| is_recording(path)) {
        return Ok((args.inputs.iter().map(Input::new).collect(), Profiles::Recordings));
    }
    let named = args.inputs.iter().map(Input::new);
    let mut warn = diagnostics::printer();
    let files = inputs::files_under(named, &args.output, &mut |it| warn(&it))?;
    let mut first = None;
    for Input { path, .. } in &files {
        let Some(kind) = kind_of(path)? else { continue };
        let &mut (other, known) = first.get_or_insert((path, kind));
        if known != kind {
            let message = format!(
                "{} and {} are profiles of different kinds",
                other.display(),
                path.display()
            );
            return Err(Failure::new(message, "annotate each kind by itself"));
        }
    }
    let kind = first.map_or(Profiles::Counters, |(_, kind)| kind);
    Ok((files, kind))
}

/// `None` for a file that may be a damaged profile, of which its reader has more to say.
fn kind_of(path: &Path) -> Result<Option<Profiles>, Failure> {
    if input::is_standard_stream(path) || path.metadata().is_ok_and(|it| !it.is_file()) {
        let message = Message::new(
            "annotate reads a profile twice, and this is no file",
            "save it to a file first",
        );
        return Err(message.in_file(path).into());
    }
    let kind = input::kind_of(path).map_err(|error| error.in_file(path))?;
    Ok(Some(match (kind, kind.family()) {
        _ if !kind.is_known() => return Ok(None),
        (_, Some(Family::Instrumentation)) => Profiles::Counters,
        (_, Some(Family::Samples)) => Profiles::Samples,
        (Kind::Fdata | Kind::BoltYaml, _) => Profiles::Bolt,
        (Kind::PerfData, _) => Profiles::Recordings,
        (Kind::GcovCounts | Kind::GcovNotes | Kind::GccBundle, _) => {
            let hint = "build with --coverage, and run `gcov` on the .gcda files; or build with -g, \
                        run `perf record`, and annotate perf.data";
            return Err(Message::new("GCC's counters cannot be put on lines", hint)
                .in_file(path)
                .into());
        }
        _ => return Err(kind.instead_of("a profile of counts").in_file(path).into()),
    }))
}

fn counters(args: &Args, files: &[Input], options: Options) -> Result<Annotation, Boxed> {
    let mut build = Stored::default();
    for path in &args.binary {
        build.merge(container::stored_in(path).map_err(|error| error.in_file(path))?);
    }
    let mut merged =
        sum::counters(files, &MergeOptions::default(), true, &mut diagnostics::printer())?.merged;
    shapes::Sources::default().apply(&mut merged);
    Annotation::of_counters_in(merged.profile(), &build, options).map_err(|error| {
        let hint = crate::output::advice::hint(&*error).unwrap_or_default();
        Message::new(error, hint).in_file(&args.inputs[0]).into()
    })
}
