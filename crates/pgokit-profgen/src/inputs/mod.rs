//! Reading the inputs, and adding up what they hold of each binary.

mod mappings;
mod perf_data;
pub mod script;
mod script_samples;
pub mod unsymbolized;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use pgokit_base::bytes::hex;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::input::Stream;
use pgokit_base::inputs::Skipped;
use pgokit_base::kind::Kind;
use pgokit_base::ordered::lock;
use pgokit_base::phase::Phase;
use pgokit_binary::{Binary, CodeSegment};
use pgokit_perf::{Kernel, Mode, Recording, Target, preagg};

use crate::contexts::Contexts;
use crate::counts::{Counts, Fit, add};
use crate::generate::about;
use crate::plain::Spread;
use crate::program::{Program, Result};
use crate::{Error, Options, Warning};

/// A file of samples, or standard input for `-`.
#[derive(Clone, Debug)]
pub enum Input {
    /// perf.data, the text of `perf script`, or BOLT's pre-aggregated text. The content says which.
    Recording(PathBuf),
    /// Counts of ranges and branches, as [`Output::Unsymbolized`](crate::Output) writes them.
    Unsymbolized(PathBuf),
}

impl Input {
    /// The file.
    pub fn path(&self) -> &Path {
        let (Self::Recording(path) | Self::Unsymbolized(path)) = self;
        path
    }
}

/// What has been read of one binary.
#[derive(Default)]
pub(crate) struct Gathered {
    /// The traces that are yet to be checked against the code, and the number of samples.
    pub(crate) recording: Recording,
    /// What ran, where the caller is not known.
    pub(crate) counts: Counts,
    pub(crate) contexts: Contexts,
    pub(crate) fit: Fit,
    /// Whether the counts come from plain samples.
    pub(crate) is_plain: bool,
    pub(crate) doubts: Vec<Warning>,
}

impl Gathered {
    pub(crate) fn is_empty(&self) -> bool {
        self.counts.is_empty() && self.contexts.0.is_empty()
    }

    pub(crate) fn add(&mut self, other: Self) {
        let (traces, mut others) = (&mut self.recording.traces, other.recording.traces);
        if traces.len() < others.len() {
            std::mem::swap(traces, &mut others);
        }
        others.into_iter().for_each(|(trace, hits)| traces.entry(trace).or_default().add(hits));
        for (address, count) in other.recording.addresses {
            add(self.recording.addresses.entry(address).or_default(), count);
        }
        add(&mut self.recording.samples_inside, other.recording.samples_inside);
        self.counts.add(other.counts);
        self.contexts.add(other.contexts);
        self.fit.add(other.fit);
    }

    /// Turns the traces into counts. If there are contexts, all counts become contexts.
    fn settle(&mut self, program: &mut Program, options: &Options) -> Result<()> {
        self.fit.add(self.counts.add_traces(&self.recording, program)?);
        self.recording.traces = Default::default();
        let addresses = std::mem::take(&mut self.recording.addresses);
        if self.is_empty() && !addresses.is_empty() {
            let spread = Spread::of(&addresses, program)?;
            self.doubts.extend(spread.doubt());
            (self.counts, self.fit, self.is_plain) = (spread.counts, spread.fit, true);
        } else if !addresses.is_empty() {
            let samples = addresses.into_values().fold(0, u64::saturating_add);
            self.doubts.push(Warning::PlainSamplesUnused { samples });
        }
        if !self.contexts.0.is_empty() && !self.counts.is_empty() {
            let counts = std::mem::take(&mut self.counts);
            self.contexts.add_stack(program, &[], counts, &options.contexts)?;
        }
        Ok(())
    }
}

/// What tells a binary in a recording.
struct Identity {
    build_id: Option<Vec<u8>>,
    segments: Vec<CodeSegment>,
}

/// One of the binaries, while the inputs are read.
pub(crate) struct Subject<'a> {
    pub(crate) path: &'a Path,
    identity: Identity,
    kernel: Option<Kernel>,
    /// The threads that read a recording ask it about the addresses that are new to them.
    program: Mutex<Program>,
    pub(crate) gathered: Gathered,
    /// Why some inputs had nothing of it. One host of a fleet may not have run it.
    pub(crate) absences: Vec<Boxed>,
}

impl<'a> Subject<'a> {
    pub(crate) fn all(binaries: &'a [Binary], options: &Options) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        for binary in binaries {
            let path = binary.path();
            let program = Program::read(binary, options).map_err(|error| about(path, error))?;
            let build_id = program.sweep().build_id().map(Vec::from);
            let is_same = |other: &&Self| match &build_id {
                Some(_) => other.identity.build_id == build_id,
                None => other.path.canonicalize().ok() == path.canonicalize().ok(),
            };
            if let Some(other) = all.iter().find(is_same) {
                return Err(Error::SameBuild(other.path.into()).in_file(path).into());
            }
            let kernel = program.kernel();
            match kernel {
                None if options.expects_kernel => {
                    return Err(pgokit_perf::Error::NotAKernel.in_file(path).into());
                }
                Some(_) if binaries.len() > 1 => {
                    return Err(Error::KernelAmongOthers.in_file(path).into());
                }
                _ => {}
            }
            let identity = Identity { build_id, segments: program.sweep().code_segments().into() };
            let (gathered, absences) = Default::default();
            all.push(Self {
                path,
                identity,
                kernel,
                program: Mutex::new(program),
                gathered,
                absences,
            });
        }
        Ok(all)
    }

    fn target(&self) -> Target<'_> {
        let Identity { build_id, segments } = &self.identity;
        Target { path: self.path, build_id: build_id.as_deref(), segments }
    }

    pub(crate) fn into_parts(self) -> (&'a Path, Program, Gathered) {
        let program = self.program.into_inner().unwrap_or_else(PoisonError::into_inner);
        (self.path, program, self.gathered)
    }
}

pub(crate) fn read(
    inputs: &[Input],
    subjects: &mut [Subject],
    options: &Options,
    warn: &mut dyn FnMut(Boxed),
) -> Result<()> {
    let mut skipped = Skipped::<Boxed>::default();
    for input in inputs {
        let path = input.path();
        let _phase = Phase::start(format_args!("reading {}", path.display()));
        if let Err(cause) = read_one(input, subjects, options, &mut |it| warn(about(path, it))) {
            skipped.add(about(path, cause), false);
        }
    }
    skipped.judge(inputs.len(), &mut *warn)?.into_iter().for_each(warn);
    let _phase = Phase::start("checking ranges against the code");
    for Subject { path, program, gathered, .. } in subjects {
        gathered.settle(&mut lock(program), options).map_err(|error| about(path, error))?;
    }
    Ok(())
}

fn read_one(
    input: &Input,
    subjects: &mut [Subject],
    options: &Options,
    warn: &mut dyn FnMut(Boxed),
) -> Result<()> {
    let stream = pgokit_perf::open(input.path())?;
    match (input, stream.kind()) {
        (_, Kind::Empty) => warn(Warning::EmptyInput.into()),
        (_, Kind::PerfData) => perf_data::read(input.path(), stream, subjects, options, warn)?,
        (_, Kind::Preaggregated) => {
            read_preaggregated(stream, only(subjects, options)?, options, warn)?
        }
        // Text that starts with numbers can look like other kinds.
        (_, kind) if kind != Kind::Text && !is_plain(stream.head()) => {
            return Err(kind.instead_of("a perf recording").into());
        }
        (Input::Unsymbolized(_), _) => {
            let Subject { program, gathered, .. } = only(subjects, options)?;
            gathered.add(unsymbolized::read(&stream.read_whole()?, &mut lock(program), options)?);
        }
        (Input::Recording(_), _) => script_samples::read(stream, subjects, options, warn)?,
    }
    Ok(())
}

/// Whether the first line could be one of addresses or counts.
fn is_plain(head: &[u8]) -> bool {
    let first = head.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let first = first.trim_ascii_end();
    first.iter().all(u8::is_ascii_hexdigit) || first.starts_with(b"[") && first.ends_with(b"]")
}

/// The binary of an input whose counts are by link-time address.
fn only<'s, 'a>(subjects: &'s mut [Subject<'a>], options: &Options) -> Result<&'s mut Subject<'a>> {
    match (subjects, options.pid) {
        ([subject], None) => Ok(subject),
        ([_], Some(_)) => Err(Error::NoProcesses.into()),
        _ => Err(Error::NoBinaries.into()),
    }
}

fn read_preaggregated(
    stream: Stream,
    subject: &mut Subject,
    options: &Options,
    warn: &mut dyn FnMut(Boxed),
) -> Result<()> {
    let (Identity { build_id, segments }, recording) =
        (&subject.identity, &mut subject.gathered.recording);
    let (build_id, ignore_build_id) = (build_id.as_deref(), options.ignore_build_id);
    let reader = preagg::Reader { mode: Mode::Branches, build_id, ignore_build_id, segments };
    let (samples_before, inside_before) = (recording.samples, recording.samples_inside);
    let text = reader.load(stream)?;
    let mut leftovers = reader.read(&text, recording)?;
    if recording.samples == samples_before && leftovers.other_mode > 0 {
        leftovers = preagg::Reader { mode: Mode::Addresses, ..reader }.read(&text, recording)?;
    }
    if recording.samples_inside == inside_before && !leftovers.other_build_ids.is_empty() {
        let recorded = Vec::from_iter(leftovers.other_build_ids).join(", ");
        return Err(
            Error::OtherBuild { recorded, expected: build_id.map_or("none".into(), hex) }.into()
        );
    }
    if let count @ 1.. = leftovers.other_mode {
        warn(Warning::OtherRecords { count }.into());
    }
    Ok(())
}
