//! `pgokit perf2bolt`.

mod args;
mod inputs;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_base::{input, output};
use pgokit_bolt::aggregate::{Aggregate, Options, Runs};
use pgokit_bolt::binary::{self, Binary};
use pgokit_bolt::preagg;
use pgokit_bolt::recording::{MAX_COUNT, Mode, Recording};

pub(crate) use self::args::Args;
use self::args::ProfileFormat;
use self::inputs::Reader;
use crate::diagnostics::{self, Failure};
use crate::files;

/// Beyond this share of mismatching traces, the binary is probably the wrong one.
const SUSPECT_PERCENT: f64 = 10.0;

impl Args {
    fn mode(&self) -> Mode {
        if self.basic_events { Mode::Addresses } else { Mode::Branches }
    }

    fn threads(&self) -> usize {
        if self.no_threads { 1 } else { self.thread_count }
    }

    fn outputs(&self) -> impl Iterator<Item = (&Path, ProfileFormat)> {
        let main = self.output.as_deref().map(|path| (path, self.profile_format));
        main.into_iter().chain(self.write_yaml.as_deref().map(|path| (path, ProfileFormat::Yaml)))
    }
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let (binary_path, inputs) = inputs::sort_out(args)?;
    check_outputs(args, binary_path, &inputs)?;
    let unusable = |error: binary::Error| Failure::Error {
        message: format!("{}: {error}", binary_path.display()),
        hint: error.hint().map(str::to_owned),
    };
    let binary = Binary::open(binary_path, args.allow_stripped).map_err(unusable)?;

    let mut reader = Reader {
        args,
        binary: &binary,
        binary_path,
        recording: Recording::default(),
        suspicions: Vec::new(),
    };
    inputs.iter().try_for_each(|path| reader.add(path))?;
    let Reader { recording, suspicions, .. } = reader;
    let options = Options {
        mode: args.mode(),
        impute_fall_throughs: args.impute_trace_fall_through,
        strict: args.strict.unwrap_or(true),
        threads: args.threads(),
    };
    let wants_yaml = args.outputs().any(|(_, format)| format == ProfileFormat::Yaml);
    let to_yaml =
        |aggregate: &Aggregate| aggregate.to_yaml(&binary_path.to_string_lossy()).map_err(unusable);
    let mut yaml = None;
    // YAML's hashes must be of the graphs that llvm-bolt builds, and it is not strict by default.
    if wants_yaml && args.strict.is_none() && binary.program().has_relocations() {
        let options = Options { strict: false, ..options };
        yaml = Some(to_yaml(&Aggregate::new(&binary, &recording, options).map_err(unusable)?)?);
    }
    let aggregate = Aggregate::new(&binary, &recording, options).map_err(unusable)?;
    if aggregate.is_empty() && !args.allow_empty {
        let (cause, remedy) =
            suspicions.into_iter().next().unwrap_or_else(|| why_empty(&recording, binary_path));
        return Err(Failure::new(
            format!("the profile would be empty: {cause}"),
            format!("{remedy}; --allow-empty writes it all the same"),
        ));
    }
    for (message, remedy) in suspicions {
        diagnostics::warning(message);
        diagnostics::note(remedy);
    }
    if aggregate.saturates() {
        diagnostics::warning(format_args!(
            "counter overflow: counts are cut to {MAX_COUNT}, the most that BOLT reads"
        ));
    }

    // Whatever can still fail comes before the first output is replaced.
    if wants_yaml && yaml.is_none() {
        yaml = Some(to_yaml(&aggregate)?);
    }
    yaml.iter().for_each(|(_, unhashed)| warn_unhashed(unhashed));
    write_all(&Vec::from_iter(args.outputs()), &|format, out| match (format, &yaml) {
        (ProfileFormat::Yaml, Some((profile, _))) => profile.write(out),
        (ProfileFormat::Preagg, _) => preagg::write(&recording, binary.program().build_id(), out),
        _ => aggregate.write_fdata(out),
    })?;
    summarise(&recording, &aggregate, args.mode(), binary_path);
    Ok(())
}

fn check_outputs(args: &Args, binary: &Path, inputs: &[PathBuf]) -> Result<(), Failure> {
    for (output, _) in args.outputs() {
        let mut inputs = inputs.iter().map(PathBuf::as_path).chain([binary]);
        inputs.try_for_each(|input| files::protect_input(input, output))?;
    }
    let (Some(a), Some(b)) = (&args.output, &args.write_yaml) else { return Ok(()) };
    let is_same = input::is_standard_stream(a) && input::is_standard_stream(b)
        || output::destination(a).is_some_and(|file| Some(file) == output::destination(b));
    if is_same && args.profile_format != ProfileFormat::Yaml {
        let message = format!("{}: named for both -o and -w", a.display());
        return Err(Failure::new(message, "give each its own file"));
    }
    Ok(())
}

/// Writes the outputs, and replaces no file until all of them have been written.
fn write_all(
    outputs: &[(&Path, ProfileFormat)],
    content: &impl Fn(ProfileFormat, &mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let mut finished = Vec::new();
    for &(path, format) in outputs {
        let staged = output::stage(path, |out| content(format, out));
        match staged.map_err(|error| files::write_failure(path, &error)) {
            Ok(staged) => finished.push((path, staged)),
            // A reader that has seen enough is no reason to lose the other output.
            Err(Failure::ClosedPipe) => {}
            Err(failure) => return Err(failure),
        }
    }
    finished.into_iter().try_for_each(|(path, staged)| {
        staged.commit().map_err(|error| files::write_failure(path, &error))
    })
}

fn why_empty(recording: &Recording, binary: &Path) -> (String, &'static str) {
    let (binary, Recording { samples, samples_inside, .. }) = (binary.display(), recording);
    if *samples == 0 {
        ("the inputs hold no samples".to_owned(), "record a longer run")
    } else if *samples_inside == 0 {
        (
            format!("none of the {samples} samples is in {binary}"),
            "check that this is the binary that ran",
        )
    } else {
        (
            format!("no sample gives a count in a known function of {binary}"),
            "record a longer run, or give the unstripped binary",
        )
    }
}

fn warn_unhashed(unhashed: &[String]) {
    let Some(first) = unhashed.first() else { return };
    diagnostics::warning(format_args!(
        "the YAML leaves out {} functions, such as {first}, which have instructions that pgokit cannot hash",
        unhashed.len()
    ));
    diagnostics::note("fdata needs no hashes, and has every function");
}

fn summarise(recording: &Recording, aggregate: &Aggregate, mode: Mode, binary: &Path) {
    let percent = |part: u128, whole: u128| part as f64 * 100.0 / whole.max(1) as f64;
    let Runs { checked, mismatched } = aggregate.runs();
    let mismatch = percent(mismatched, checked);
    if mismatch > SUSPECT_PERCENT {
        diagnostics::warning(format_args!(
            "{} is probably not the binary that was recorded",
            binary.display()
        ));
    }
    let traces = match mode {
        Mode::Branches => format!("; {mismatch:.1}% of traces do not match its code"),
        Mode::Addresses => String::new(),
    };
    diagnostics::note(format_args!(
        "read {} samples, {:.1}% of them in {}, for {} functions{traces}",
        recording.samples,
        percent(recording.samples_inside.into(), recording.samples.into()),
        binary.display(),
        aggregate.functions().len(),
    ));
}
