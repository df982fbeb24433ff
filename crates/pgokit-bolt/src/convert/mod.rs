//! From perf recordings and pre-aggregated text to profiles for BOLT, in one call.

mod error;
mod inputs;
mod options;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, thread};

use pgokit_base::diagnostic::{Diagnostic, InFile, Message};
use pgokit_base::huge_pages::HugePages;
use pgokit_base::inputs::Skipped;
use pgokit_base::kind::Kind;
use pgokit_base::phase::Phase;
use pgokit_base::{input, ordered, output};
use pgokit_binary::Binary;
use pgokit_perf::{Mode, Recording, preagg};

pub use self::error::{Error, Mismatch, Warning};
use self::inputs::Reader;
pub use self::options::{Format, Options};
use crate::aggregate::{self, Aggregate, Runs};
use crate::recorded::{self, RecordedProgram};

/// Beyond this share of mismatching traces, the binary is probably the wrong one.
const SUSPECT_SHARE: f64 = 0.1;

/// What went into the outputs.
#[derive(Debug)]
pub struct Summary {
    binary: PathBuf,
    samples: u64,
    samples_inside: u64,
    functions: usize,
    /// The share of traces that the code does not allow, if there are traces.
    mismatched: Option<f64>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { binary, samples, samples_inside, functions, mismatched } = self;
        let (binary, inside) =
            (binary.display(), *samples_inside as f64 * 100.0 / *samples.max(&1) as f64);
        write!(
            f,
            "read {samples} samples, {inside:.1}% of them in {binary}, for {functions} functions"
        )?;
        match mismatched {
            Some(share) => write!(f, "; {:.1}% of traces do not match its code", share * 100.0),
            None => Ok(()),
        }
    }
}

/// What a file holds, or a folder that `perf record --threads` wrote. A pipe is not looked at.
pub fn kind_of(path: &Path) -> Option<Kind> {
    let input = (path.is_file() || path.is_dir()).then(|| pgokit_perf::open(path).ok());
    Some(input??.kind())
}

/// Adds up the recordings of `binary` in `inputs`, and writes each output. No file is replaced
/// until all of them have been written.
pub fn convert(
    binary: &Binary,
    inputs: &[PathBuf],
    outputs: &[(&Path, Format)],
    options: &Options,
    warn: &mut dyn FnMut(Warning),
) -> Result<Summary, Error> {
    let _pages = HugePages::ask();
    let binary_path = binary.path();
    let unusable =
        |error: recorded::Error| Error::Read { path: binary_path.to_owned(), cause: error.into() };
    let binary = &RecordedProgram::read(binary, options.allow_stripped).map_err(unusable)?;
    if options.expects_kernel && binary.kernel().is_none() {
        let cause = pgokit_perf::Error::NotAKernel.into();
        return Err(Error::Read { path: binary_path.to_owned(), cause });
    }

    let (recording, traces, unused) = Default::default();
    let mut reader = Reader { options, binary, binary_path, warn, recording, traces, unused };
    let mut skipped = Skipped::<Error>::default();
    thread::scope(|scope| {
        // A rewritten binary may need no graph. Without the thread, the work is only done later.
        let needs_graphs = options.mode == Mode::Branches && !binary.is_rewritten();
        if needs_graphs && ordered::thread_count(options.threads) > 1 {
            let _ = thread::Builder::new().spawn_scoped(scope, || binary.prepare_graphs());
        }
        for path in inputs {
            let _phase = Phase::start(format_args!("reading {}", path.display()));
            if let Err(cause) = reader.add(path) {
                skipped.add(Error::Read { path: path.clone(), cause }, false);
            }
        }
    });
    let Reader { mut recording, mut traces, unused, warn, .. } = reader;
    skipped.judge(inputs.len(), |error| warn(Warning::Input(error.into())))?;

    if outputs.iter().any(|&(_, format)| format == Format::Preaggregated) {
        recording.add_traces(std::mem::take(&mut traces));
    }
    traces.extend(recording.traces.iter().map(|(&trace, &hits)| (trace, hits)));

    let Options { mode, impute_fall_throughs, threads, .. } = *options;
    let wants_yaml = outputs.iter().any(|&(_, format)| format == Format::Yaml);
    let aggregate = |traces, strict, for_yaml| {
        let options = aggregate::Options { mode, impute_fall_throughs, strict, for_yaml, threads };
        Phase::time("aggregating", || Aggregate::new(binary, &recording, traces, options))
            .map_err(unusable)
    };
    let to_yaml = |it: &Aggregate| it.to_yaml(&binary_path.to_string_lossy()).map_err(unusable);
    let mut yaml = None;
    // YAML's hashes must be of the graphs that llvm-bolt builds, and it is not strict by default.
    if wants_yaml && options.strict.is_none() && binary.program().has_relocations() {
        yaml = Some(to_yaml(&aggregate(traces.clone(), false, true)?)?);
    }
    let aggregate =
        aggregate(traces, options.strict.unwrap_or(true), wants_yaml && yaml.is_none())?;
    if aggregate.is_empty() && !options.allow_empty {
        let cause = unused.into_iter().next();
        return Err(Error::Empty(
            cause.unwrap_or_else(|| why_empty(&recording, binary_path).into()),
        ));
    }
    unused.into_iter().map(Warning::Input).for_each(&mut *warn);
    if aggregate.saturates() {
        warn(Warning::Saturated);
    }
    if wants_yaml && yaml.is_none() {
        yaml = Some(to_yaml(&aggregate)?);
    }
    if let Some((_, unhashed)) = &yaml
        && let Some(first) = unhashed.first()
    {
        warn(Warning::Unhashed { count: unhashed.len(), first: first.clone() });
    }

    let content = |format, out: &mut dyn Write| match (format, &yaml) {
        (Format::Yaml, Some((profile, _))) => profile.write(out),
        (Format::Preaggregated, _) => preagg::write(&recording, binary.program().build_id(), out),
        _ => aggregate.write_fdata(out),
    };
    write_all(outputs, content).map_err(Error::Write)?;

    let Runs { checked, mismatched } = aggregate.runs();
    let mismatched = mismatched as f64 / checked.max(1) as f64;
    if mismatched > SUSPECT_SHARE {
        warn(Warning::WrongBinary(binary_path.to_owned()));
    }
    let Recording { samples, samples_inside, .. } = recording;
    let (functions, mismatched) =
        (aggregate.functions().len(), (mode == Mode::Branches).then_some(mismatched));
    Ok(Summary { binary: binary_path.to_owned(), samples, samples_inside, functions, mismatched })
}

fn write_all(
    outputs: &[(&Path, Format)],
    content: impl Fn(Format, &mut dyn Write) -> io::Result<()>,
) -> Result<(), InFile<io::Error>> {
    let mut finished = Vec::new();
    for &(path, format) in outputs {
        let _phase = Phase::start(format_args!("writing {}", path.display()));
        match output::stage(path, |out| content(format, out)) {
            Ok(staged) => finished.push((path, staged)),
            // A reader that has seen enough is no reason to lose the other outputs.
            Err(error)
                if error.kind() == io::ErrorKind::BrokenPipe && input::is_standard_stream(path) => {
            }
            Err(error) => return Err(error.in_file(path)),
        }
    }
    finished
        .into_iter()
        .try_for_each(|(path, staged)| staged.commit().map_err(|it| it.in_file(path)))
}

fn why_empty(recording: &Recording, binary: &Path) -> Message {
    let (binary, Recording { samples, samples_inside, .. }) = (binary.display(), recording);
    match (samples, samples_inside) {
        (0, _) => Message::new("the inputs hold no samples", "record a longer run"),
        (_, 0) => Message::new(
            format!("none of the {samples} samples is in {binary}"),
            "check that this is the binary that ran",
        ),
        _ => Message::new(
            format!("no sample gives a count in a known function of {binary}"),
            "record a longer run, or give the unstripped binary",
        ),
    }
}
