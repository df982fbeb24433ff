//! Profiles the branches of a stage's programs and libraries, and has llvm-bolt lay them out.
//!
//! ```text
//! linked ─► inputs ─┬─► instrument ─┬─► layout
//!                   └─► recordings ─┘
//! ```

mod counts;
mod entries;
mod fdata;
mod inputs;
mod instrument;
mod layout;
mod linked;
mod log;
mod recordings;
mod runtime;
pub(super) mod split_files;
mod tables;
mod tool;

use std::ffi::OsString;
use std::path::PathBuf;

use self::inputs::Input;
pub(super) use self::inputs::check;
pub(super) use self::linked::Linked;
use self::recordings::Finding;
use super::destination::Destination;
use super::stage::Stage;
use super::{Error, Optimizer, bench, place, train, work};
use crate::instrumentation::Instrumentation;
use crate::toolchain;

const FOLDER: &str = "bolt";
const SAMPLING: &str = "sampling";
const INSTRUMENTATION: &str = "instrumentation";

/// Where BOLT's profile comes from.
pub enum BoltSource {
    /// The training command, under `perf record`.
    Sampling(String),
    /// The training command, on a program that BOLT has instrumented.
    Instrumentation(String),
    /// Whatever `perf2bolt` reads or writes, and folders of that.
    Files(Vec<PathBuf>),
}

impl BoltSource {
    /// A fixed word for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Sampling(_) => SAMPLING,
            Self::Instrumentation(_) => INSTRUMENTATION,
            Self::Files(_) => "files",
        }
    }
}

/// An llvm-bolt that can do what is asked.
pub struct Bolt {
    tool: toolchain::Bolt,
    source: BoltSource,
    arguments: Vec<String>,
}

/// What BOLT had to go on.
pub struct BoltOutcome {
    /// The [name](BoltSource::name) of the profile's source.
    pub source: &'static str,
    /// The programs and libraries that were rewritten.
    pub files: Vec<BoltFile>,
}

/// A file that BOLT has rewritten.
pub struct BoltFile {
    /// Where the build put it.
    pub place: PathBuf,
    /// The functions with a profile that fits them.
    pub profiled_functions: u64,
    /// All its functions.
    pub functions: u64,
}

impl Bolt {
    /// `arguments` follow pgokit's own. Those that matter there reach the instrumenting run too.
    pub fn find(source: BoltSource, arguments: Vec<String>) -> Result<Self, Error> {
        let install = "install it (apt install bolt-22), or pass --no-bolt";
        let path = toolchain::Bolt::candidates().into_iter().next();
        let path = path.ok_or_else(|| Error::new("llvm-bolt is not on PATH", install))?;
        let tool = toolchain::Bolt::ask(path.clone())
            .ok_or_else(|| Error::new(format!("{} does not run", path.display()), install))?;
        Ok(Self { tool, source, arguments })
    }
}

/// The branch counts of a stage's files.
pub(super) struct BoltProfile {
    source: &'static str,
    inputs: Vec<Input>,
    /// For each input.
    profiles: Vec<Option<PathBuf>>,
}

impl Optimizer {
    /// Trains on a stage, or reads the user's recordings of it.
    pub(super) fn bolt_profile(&mut self, bolt: &Bolt, base: &Stage) -> Result<BoltProfile, Error> {
        let inputs = self.bolt_inputs(base)?;
        let can_count = inputs.first().is_some_and(|program| program.has_relocations);
        let (source, mut profiles) = match &bolt.source {
            BoltSource::Instrumentation(text) if can_count => {
                (INSTRUMENTATION, self.count_branches(bolt, text, base, &inputs)?)
            }
            BoltSource::Sampling(text) | BoltSource::Instrumentation(text) => {
                let findings = self.sample(text, base, &inputs)?;
                if !can_count && findings.iter().all(|it| matches!(it, Finding::Absent(_))) {
                    return Err(Error::new(
                        format!("the training gave no sample in {}", base.facts.invoked.display()),
                        "run the program for longer, or link it with -Wl,--emit-relocs, so that \
                         BOLT can count every branch",
                    ));
                }
                if can_count && findings.iter().all(|it| !matches!(it, Finding::Profile(_))) {
                    self.runner.note("the training is too short to sample, so it is run again");
                    (INSTRUMENTATION, self.count_branches(bolt, text, base, &inputs)?)
                } else {
                    (SAMPLING, self.usable(findings)?)
                }
            }
            BoltSource::Files(paths) => {
                let findings = self.read_recordings(paths, &inputs)?;
                (bolt.source.name(), self.usable(findings)?)
            }
        };
        for (index, input) in inputs.iter().enumerate() {
            let twins = inputs.iter().zip(&profiles).filter(|(it, _)| it.has_code_of(input));
            let shared = twins.filter_map(|(_, profile)| profile.clone()).next();
            profiles[index] = profiles[index].take().or(shared);
        }
        Ok(BoltProfile { source, inputs, profiles })
    }

    /// Rewrites a stage, with `extra` before the user's arguments. The result is not yet saved.
    pub(super) fn bolt_layout(
        &mut self,
        bolt: &Bolt,
        base: &Stage,
        profile: &BoltProfile,
        extra: &[String],
    ) -> Result<(Stage, BoltOutcome), Error> {
        self.runner.step("optimising with BOLT");
        let (mut new, mut files, mut split_files) = (Vec::new(), Vec::new(), Vec::new());
        for (input, path) in profile.inputs.iter().zip(&profile.profiles) {
            let Some(path) = path else { continue };
            let Some(laid_out) = self.lay_out(bolt, input, path, extra)? else { continue };
            files.extend(input.copies.iter().map(|copy| BoltFile {
                place: copy.place.clone(),
                profiled_functions: laid_out.profiled_functions,
                functions: laid_out.functions,
            }));
            new.extend(laid_out.files);
            split_files.extend(laid_out.split_files);
        }
        if files.is_empty() {
            return Err(Error::new(
                format!("BOLT's profile fits no function of the {} program", base.kind.adjective()),
                "profile the very program that `--phase use --bolt` made, over a longer run",
            ));
        }
        let mut stage = self.stage_with(base, new.clone())?;
        stage.facts.bolt.split_files = split_files;
        self.note_size(&stage);
        new.iter().try_for_each(|(_, file)| work::remove_file(file))?;
        Ok((stage, BoltOutcome { source: profile.source, files }))
    }

    /// The profiles, if any file has one. A file with a thin one is better left as it is.
    fn usable(&self, findings: Vec<Finding>) -> Result<Vec<Option<PathBuf>>, Error> {
        let (mut profiles, mut thin, mut absent) = (Vec::new(), Vec::new(), Vec::new());
        for finding in findings {
            let mut profile = None;
            match finding {
                Finding::Profile(path) => profile = Some(path),
                Finding::Thin(cause) => thin.push(cause),
                Finding::Absent(cause) => absent.push(cause),
            }
            profiles.push(profile);
        }
        if profiles.iter().all(Option::is_none) {
            return thin.into_iter().chain(absent).next().map_or(Ok(profiles), Err);
        }
        thin.iter()
            .for_each(|cause| self.runner.note(format_args!("{cause}; BOLT leaves it alone")));
        Ok(profiles)
    }

    fn sample(
        &mut self,
        text: &str,
        base: &Stage,
        inputs: &[Input],
    ) -> Result<Vec<Finding>, Error> {
        let branches = toolchain::branch_sampling().map(|flags| (flags, "branch sampling"));
        let addresses =
            || toolchain::Bolt::address_sampling().map(|flags| (flags, "plain samples"));
        let (flags, how) = branches.or_else(addresses).ok_or_else(|| {
            Error::new(
                format!(
                    "{}: BOLT cannot instrument it, as it was linked without relocations, and perf \
                     cannot sample it here",
                    base.facts.invoked.display()
                ),
                "link it with -Wl,--emit-relocs, install perf, or pass --bolt-profile",
            )
        })?;
        self.runner.step(format_args!("training for BOLT, with {how}"));
        let samples = self.work.path(FOLDER).join("perf.data");
        let mut perf: Vec<_> =
            ["perf", "record"].iter().chain(&flags).map(OsString::from).collect();
        perf.extend(["-o".into(), samples.clone().into(), "--".into()]);
        let stage = self.stage_with(base, Vec::new())?;
        self.train_on(text, stage, &perf)?;
        self.read_recordings(&[samples], inputs)
    }

    fn train_on(
        &mut self,
        text: &str,
        mut stage: Stage,
        launcher: &[OsString],
    ) -> Result<(), Error> {
        // This marks the run as a training, which waits for the processes that outlive its command.
        let mut instrumentation = Instrumentation::new(None, false);
        instrumentation.training_files = Destination::of(&self.work)?.paths().into();
        stage.facts.instrumentation = Some(instrumentation);
        stage.stand(&self.backup)?;
        let stood = place::modified(&stage.facts.invoked);
        let mut command = self.runner.workload(text, &stage, launcher)?;
        train::run(self, &mut command, &stage)?;
        bench::check_in_place(&stage, stood, "training")
    }
}
