//! From recordings and binaries to profile files, in one call.

use std::path::{Path, PathBuf};
use std::{fmt, mem};

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::output::{self, WriteError};
use pgokit_base::phase::Phase;
use pgokit_binary::Binary;
use pgokit_sampleprof::{Builder, Profile, Traits};

use crate::contexts::{self, Context};
use crate::gcc::Producers;
use crate::inputs::{self, Gathered, Input, Subject, unsymbolized};
use crate::probes::Probes;
use crate::program::{Discriminators, Program, Result};
use crate::{Error, Options, Output, Warning, attribute, coverage, finish};

/// Beyond this share of ranges that do not fit, the binary is probably the wrong one.
const SUSPECT_SHARE: f64 = 0.1;

/// A smaller shortfall of density would be printed as "1.0 times".
const NEAR_ENOUGH: f64 = 1.05;

/// What to convert.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The programs and libraries that were recorded.
    pub binaries: &'a [Binary],
    /// Their counts are added up.
    pub inputs: &'a [Input],
    /// One file for all binaries, or one for each. `-` is standard output.
    pub outputs: &'a [PathBuf],
    /// How.
    pub options: &'a Options,
}

/// What went into the outputs.
#[derive(Debug, Default)]
pub struct Summary {
    /// Each binary that had samples.
    pub binaries: Vec<BinarySummary>,
    /// The average count that the hottest functions reach, for each profile that was written.
    pub densities: Vec<f64>,
}

/// What was found of one binary.
#[derive(Debug)]
pub struct BinarySummary {
    /// Its path.
    pub path: PathBuf,
    /// How many samples the inputs have.
    pub samples: u64,
    /// How many of them have an address in its code.
    pub samples_inside: u64,
    /// How many functions or contexts its profile has. An unsymbolized one has none.
    pub functions: usize,
}

impl fmt::Display for BinarySummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { path, samples, samples_inside, functions } = self;
        let inside = *samples_inside as f64 * 100.0 / *samples.max(&1) as f64;
        match samples {
            0 => write!(f, "read counts of {}", path.display())?,
            _ => write!(f, "read {samples} samples, {inside:.1}% of them in {}", path.display())?,
        }
        if *functions > 0 { write!(f, ", for {functions} functions") } else { Ok(()) }
    }
}

type Warn<'a> = &'a mut dyn FnMut(Boxed);

/// Reads the inputs and writes the outputs. No file is replaced until all have been written.
pub fn generate(job: &Job, warn: &mut dyn FnMut(Boxed)) -> std::result::Result<Summary, Boxed> {
    let Job { binaries, inputs, outputs, options } = *job;
    // GCC's format has no contexts.
    let ignore_call_chains = options.ignore_call_chains || options.gcc_version().is_some();
    let options = &Options { ignore_call_chains, ..options.clone() };
    let is_sum = outputs.len() == 1 && matches!(options.output, Output::Profile(_));
    if binaries.is_empty() || !is_sum && outputs.len() != binaries.len() {
        return Err(Error::OutputCount { binaries: binaries.len(), outputs: outputs.len() }.into());
    }
    let mut subjects = Phase::time("reading the binaries", || Subject::all(binaries, options))?;
    inputs::read(inputs, &mut subjects, options, warn)?;
    drop_unsampled(&mut subjects, is_sum, warn)?;

    let (mut summary, mut profiles, mut contents) = (Summary::default(), Vec::new(), Vec::new());
    let mut is_plain = false;
    for subject in subjects {
        let (path, mut program, mut gathered) = subject.into_parts();
        let _phase = Phase::start(format_args!("attributing the counts of {}", path.display()));
        let warn = &mut |warning| warn(about(path, warning));
        let mismatched = gathered.fit.mismatched as f64 / gathered.fit.checked.max(1) as f64;
        if mismatched > SUSPECT_SHARE {
            warn(Warning::Mismatched { percent: mismatched * 100.0 }.into());
        }
        gathered.doubts.drain(..).for_each(|doubt| warn(doubt.into()));
        is_plain |= gathered.is_plain;
        let (samples, samples_inside) =
            (gathered.recording.samples, gathered.recording.samples_inside);
        let mut functions = 0;
        if let Output::Unsymbolized = options.output {
            contents.push(unsymbolized::write(&gathered, &program, options.base));
        } else {
            let profile = profile_of(&mut program, &gathered, options, warn);
            let profile = profile.map_err(|error| about(path, error))?;
            functions = profile.functions.len();
            profiles.push((path, profile));
        }
        summary.binaries.push(BinarySummary {
            path: path.into(),
            samples,
            samples_inside,
            functions,
        });
    }

    if let Output::Profile(how) = options.output {
        let profiles = match is_sum {
            true => vec![sum(profiles, warn)?],
            false => profiles.into_iter().map(|(_, profile)| profile).collect(),
        };
        for (profile, path) in profiles.iter().zip(outputs) {
            let density = finish::density(&profile.functions, options.density_cutoff);
            // The counts of plain samples are scaled, and were judged before that.
            if !is_plain && density > 0.0 && density * NEAR_ENOUGH < options.least_density {
                warn(Warning::Thin { factor: options.least_density / density }.into());
            }
            summary.densities.push(density);
            let bytes = profile.encode(how, &mut |warning| warn(warning.into()));
            contents.push(bytes.map_err(|error| error.in_file(path))?);
        }
    }
    Phase::time("writing", || write_all(outputs, &contents))?;
    Ok(summary)
}

/// Puts the name of a file before a message.
pub(crate) fn about(path: &Path, cause: Boxed) -> Boxed {
    #[derive(Debug, thiserror::Error)]
    #[error("{}: {cause}", path.display())]
    struct About {
        path: PathBuf,
        cause: Boxed,
    }
    impl Diagnostic for About {
        fn inner(&self) -> Option<&dyn Diagnostic> {
            Some(&*self.cause)
        }
    }
    Box::new(About { path: path.into(), cause })
}

/// A library may not have run. That is no error, if its profile is shared with one that did.
fn drop_unsampled(subjects: &mut Vec<Subject>, is_sum: bool, warn: Warn) -> Result<()> {
    let may_lack = is_sum && subjects.iter().any(|subject| !subject.gathered.is_empty());
    for mut subject in mem::take(subjects) {
        let mut reasons = mem::take(&mut subject.absences);
        if subject.gathered.is_empty() {
            let reason = reasons.drain(..).next();
            let reason = reason.unwrap_or_else(|| Error::NoSamples.in_file(subject.path).into());
            if may_lack { warn(reason) } else { return Err(reason) }
        } else {
            reasons.into_iter().for_each(&mut *warn);
            subjects.push(subject);
        }
    }
    Ok(())
}

fn profile_of(
    program: &mut Program,
    gathered: &Gathered,
    options: &Options,
    warn: Warn,
) -> Result<Profile> {
    let Gathered { counts, contexts, .. } = gathered;
    let all = || contexts.0.values().map(|it| &it.counts).chain([counts]);
    let ranges = all().flat_map(|counts| counts.ranges.keys().map(|&(first, _)| first));
    let branches = all().flat_map(|counts| counts.branches.keys().flat_map(|&(a, b)| [a, b]));
    let calls = contexts.0.keys().flat_map(Context::calls).copied();
    let parts = program.parts_around(ranges.chain(branches).chain(calls))?;
    let probes =
        program.has_probes.then(|| Probes::read(program, &parts, &mut |it| warn(it.into())));
    let probes = probes.transpose()?;
    coverage::check(program, probes.as_ref(), all(), warn)?;

    let listed = if options.list_symbols { program.all_parts()? } else { Vec::new() };
    let symbols: Vec<_> = listed.iter().map(|part| program.names.text(part.name).into()).collect();
    let traits = Traits {
        probes: program.has_probes,
        flow_sensitive: program.discriminators == Discriminators::FlowSensitive,
        ..Traits::default()
    };
    let mut profile;
    if contexts.0.is_empty() {
        let tree = attribute::flat(program, probes.as_ref(), counts, options)?;
        profile = tree.into_nested(mem::take(&mut program.names), traits);
        if options.trim_cold {
            let cold = options.thresholds.cold(&profile.summary());
            profile.functions.retain(|function| function.samples.total >= cold);
        }
    } else {
        profile =
            contexts::profile(program, probes.as_ref(), &parts, contexts, traits, options, warn)?;
    }
    if let Some(mask) = program.discriminators.gcc_mask() {
        profile.mask_discriminators(mask);
        Producers::of(program.sweep())?.doubt().into_iter().for_each(|doubt| warn(doubt.into()));
    }
    finish::drop_ambiguous(&mut profile);
    if profile.functions.is_empty() {
        return Err(Error::AllTrimmed.into());
    }
    profile.add_symbols(symbols);
    Ok(profile)
}

fn sum(mut profiles: Vec<(&Path, Profile)>, warn: Warn) -> Result<Profile> {
    let [(first, Profile { traits, .. }), _, ..] = profiles[..] else {
        return Ok(profiles.pop().map(|(_, profile)| profile).unwrap_or_default());
    };
    let (mut builder, mut symbols, mut preinlined) = (Builder::default(), Vec::new(), false);
    for (path, profile) in profiles {
        let differences = [
            (profile.traits.probes != traits.probes, "pseudo-probes"),
            (
                profile.traits.flow_sensitive != traits.flow_sensitive,
                "flow-sensitive discriminators",
            ),
            (profile.traits.contexts != traits.contexts, "samples with call chains"),
        ];
        if let Some((_, what)) = differences.into_iter().find(|(differs, _)| *differs) {
            return Err(Error::Unlike { other: first.into(), what }.in_file(path).into());
        }
        builder.add(&profile, &mut |warning| warn(warning.in_file(path).into()));
        preinlined |= profile.traits.preinlined;
        symbols.extend(profile.symbols);
    }
    let mut profile = builder.finish(Traits { preinlined, ..traits });
    profile.add_symbols(symbols);
    Ok(profile)
}

fn write_all(paths: &[PathBuf], contents: &[Vec<u8>]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, bytes) in paths.iter().zip(contents) {
        match output::stage(path, |out| out.write_all(bytes)) {
            Ok(file) => staged.push((path, file)),
            // A reader that has seen enough is no reason to lose the other outputs.
            Err(error)
                if error.kind() == std::io::ErrorKind::BrokenPipe && path == Path::new("-") => {}
            Err(error) => return Err(WriteError(error).in_file(path).into()),
        }
    }
    for (path, file) in staged {
        file.commit().map_err(|error| WriteError(error).in_file(path))?;
    }
    Ok(())
}
