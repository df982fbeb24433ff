//! `pgokit perf2bolt`.

mod args;
mod inputs;

use std::path::Path;

use pgokit_bolt::aggregate::{Aggregate, Options, Runs};
use pgokit_bolt::binary::{self, Binary};
use pgokit_bolt::recording::{MAX_COUNT, Mode, Recording};
use pgokit_bolt::{preagg, yaml};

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
    let binary = Binary::open(binary_path, args.allow_stripped, args.strict).map_err(unusable)?;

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
        threads: args.threads(),
    };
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
    let yaml = args.outputs().any(|(_, format)| format == ProfileFormat::Yaml).then(|| {
        let (profile, unhashed) =
            aggregate.to_yaml(&binary_path.to_string_lossy()).map_err(unusable)?;
        warn_unhashed(&unhashed);
        Ok::<_, Failure>(profile)
    });
    let yaml: Option<yaml::Profile> = yaml.transpose()?;
    for (path, format) in args.outputs() {
        files::write(path, |out| match (format, &yaml) {
            (ProfileFormat::Yaml, Some(profile)) => profile.write(out),
            (ProfileFormat::Preagg, _) => preagg::write(&recording, out),
            _ => aggregate.write_fdata(out),
        })?;
    }
    summarise(&recording, &aggregate, args.mode(), binary_path);
    Ok(())
}

fn check_outputs(args: &Args, binary: &Path, inputs: &[&Path]) -> Result<(), Failure> {
    for (output, _) in args.outputs() {
        inputs.iter().chain([&binary]).try_for_each(|input| files::protect_input(input, output))?;
    }
    match (&args.output, &args.write_yaml) {
        (Some(a), Some(b))
            if a == b && args.profile_format != ProfileFormat::Yaml && !a.starts_with("/dev") =>
        {
            Err(Failure::new(
                format!("{}: named for both -o and -w", a.display()),
                "give each its own file",
            ))
        }
        _ => Ok(()),
    }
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
