//! Profiles the branches of the PGO program, and has llvm-bolt lay it out.

mod counts;
mod entries;
mod fdata;
mod instrument;
mod log;
mod runtime;
mod tables;

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::inputs::{Input, files_under};
use pgokit_base::output;
use pgokit_binary::Binary;
use pgokit_bolt::{convert, merge};

use super::stage::{self, Stage};
use super::{Error, Event, Optimizer, bench, place, train, work};
use crate::bolt_link::BoltLink;
use crate::toolchain;

const FOLDER: &str = "bolt";
const LAYOUT: [&str; 4] =
    ["-reorder-blocks=ext-tsp", "-split-functions", "-split-all-cold", "-split-eh"];
/// The first release with `-reorder-functions=cdsort`.
const CDSORT: u32 = 18;

/// Where BOLT's profile comes from.
pub enum BoltSource {
    /// The training command, under `perf record`.
    Sampling(String),
    /// The training command, on a program that BOLT has instrumented.
    Instrumentation(String),
    /// perf.data and fdata files.
    Files(Vec<PathBuf>),
}

impl BoltSource {
    /// A fixed word for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Sampling(_) => "sampling",
            Self::Instrumentation(_) => "instrumentation",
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
    /// All the functions in the program.
    pub functions: u64,
}

impl Bolt {
    /// `arguments` go to the run of llvm-bolt that optimises, after pgokit's own.
    pub fn find(source: BoltSource, arguments: Vec<String>) -> Result<Self, Error> {
        let install = "install it (apt install bolt-22), or pass --no-bolt";
        let path = toolchain::Bolt::candidates().into_iter().next();
        let path = path.ok_or_else(|| Error::new("llvm-bolt is not on PATH", install))?;
        let tool = toolchain::Bolt::ask(path.clone())
            .ok_or_else(|| Error::new(format!("{} does not run", path.display()), install))?;
        Ok(Self { tool, source, arguments })
    }
}

/// What the links of a stage kept only for BOLT's sake.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Linked {
    pub(super) to_strip: bool,
}

impl Linked {
    /// Reads the notes of the build that has just made `_stage`.
    pub(super) fn of(link: &BoltLink, _stage: &mut Stage) -> Result<Self, Error> {
        Ok(Self { to_strip: link.was_stripped() })
    }
}

/// Refuses a build that BOLT would spoil. It is asked about every build of a run, so that the
/// first one stops the work.
pub(super) fn check(_stage: &Stage) -> Result<(), Error> {
    Ok(())
}

/// The branch counts of a stage's files.
pub(super) struct BoltProfile(PathBuf);

impl Optimizer {
    /// Trains on a stage, or reads the user's recordings of it.
    pub(super) fn bolt_profile(&mut self, bolt: &Bolt, pgo: &Stage) -> Result<BoltProfile, Error> {
        if !stage::has_section(&pgo.program(), ".symtab")? {
            return Err(Error::new(
                format!("{}: it has no symbols, which BOLT needs", pgo.facts.invoked.display()),
                "take `strip` out of the build command, and pass --bolt-arg=-remove-symtab",
            ));
        }
        self.work.empty_folder(FOLDER)?;
        let profiles = match &bolt.source {
            BoltSource::Sampling(command) => vec![self.sample(command, pgo)?],
            BoltSource::Instrumentation(command) => vec![self.count_branches(bolt, command, pgo)?],
            BoltSource::Files(files) => files.clone(),
        };
        self.merge_branches(&profiles, pgo).map(BoltProfile)
    }

    /// Rewrites a stage, with `extra` before the user's arguments. The result is not yet saved.
    pub(super) fn bolt_layout(
        &mut self,
        bolt: &Bolt,
        pgo: &Stage,
        profile: &BoltProfile,
        extra: &[String],
    ) -> Result<(Stage, BoltOutcome), Error> {
        let (folder, profile) = (self.work.path(FOLDER), &profile.0);
        self.runner.step("optimising with BOLT");
        let program = folder.join("optimised");
        let mut command = Command::new(&bolt.tool.path);
        command.arg(pgo.program()).arg("-o").arg(&program).arg("-data").arg(profile).args(LAYOUT);
        command.arg(match bolt.tool.llvm {
            Some(..CDSORT) => "-reorder-functions=hfsort+",
            _ => "-reorder-functions=cdsort",
        });
        if stage::has_section(&pgo.program(), ".debug_info")? {
            command.arg("-update-debug-sections");
        }
        command
            .args(pgo.facts.bolt.to_strip.then_some("-remove-symtab"))
            .args(extra)
            .args(&bolt.arguments);
        let log = self.run_bolt(&mut command, "optimise.log")?;
        let warnings = log.lines().filter(|line| line.starts_with("BOLT-WARNING"));
        warnings.filter(|line| line.contains("profile")).for_each(|line| self.runner.warn(line));

        let (profiled_functions, functions) = log::profiled(&log).unwrap_or_default();
        if profiled_functions == 0 {
            return Err(Error::new(
                "BOLT's profile fits no function of the program",
                "profile the very program that `--phase use --bolt` made, over a longer run",
            ));
        }
        let place = pgo.facts.places[0].clone();
        let stage = pgo.with_files(&self.work, &[(place.clone(), program.clone())])?;
        work::remove_file(&program)?;
        let files = vec![BoltFile { place, profiled_functions, functions }];
        Ok((stage, BoltOutcome { source: bolt.source.name(), files }))
    }

    fn sample(&mut self, text: &str, pgo: &Stage) -> Result<PathBuf, Error> {
        self.runner.step("training for BOLT, with branch sampling");
        let samples = self.work.path(FOLDER).join("perf.data");
        let mut perf = Vec::from(["perf", "record"].map(OsString::from));
        perf.extend(toolchain::branch_sampling().into_iter().flatten().map(OsString::from));
        perf.extend(["-o".into(), samples.clone().into(), "--".into()]);
        self.train_on(text, pgo, &perf).map(|()| samples)
    }

    fn train_on(&mut self, text: &str, stage: &Stage, launcher: &[OsString]) -> Result<(), Error> {
        stage.stand(&self.backup)?;
        let stood = place::modified(&stage.facts.invoked);
        let mut command = self.runner.workload(text, stage, launcher)?;
        train::run(&mut self.runner, &mut command, stage)?;
        bench::check_in_place(stage, stood, "training")
    }

    /// Makes one fdata file of recordings, fdata files and folders of those.
    fn merge_branches(&mut self, profiles: &[PathBuf], pgo: &Stage) -> Result<PathBuf, Error> {
        let report = self.runner.report;
        let warn = |warning: &dyn Diagnostic| report(Event::Diagnostic(warning));
        let (recordings, mut fdata): (Vec<_>, Vec<_>) =
            profiles.iter().cloned().partition(|path| convert::is_recording(path));
        if !recordings.is_empty() {
            let (program, converted) =
                (pgo.program(), self.work.path(FOLDER).join("samples.fdata"));
            let binary =
                Binary::open(&program).map_err(|error| Error::of(error.in_file(&program)))?;
            let (outputs, options) = ([(&*converted, convert::Format::Fdata)], Default::default());
            let summary =
                convert::convert(&binary, &recordings, &outputs, &options, &mut |it| warn(&it));
            self.runner.note(summary.map_err(Error::of)?);
            fdata.push(converted);
        }
        let path = self.work.path(FOLDER).join("merged.fdata");
        let inputs = files_under(fdata.into_iter().map(Input::new), &path, &mut |it| warn(&it));
        let merged = merge::merge_weighted(&inputs.map_err(Error::of)?, 0, &mut |it| warn(&it));
        let merged = merged.map_err(Error::of)?;
        output::write(&path, |out| merged.write(out)).map_err(Error::file(&path))?;
        self.runner.check_interrupt().map(|()| path)
    }

    /// Returns what it printed, which is also kept as `log`.
    fn run_bolt(&mut self, command: &mut Command, log: &str) -> Result<String, Error> {
        let log = self.work.path(FOLDER).join(log);
        let file = File::create(&log).map_err(Error::file(&log))?;
        command.stdout(file.try_clone().map_err(Error::file(&log))?).stderr(file);
        let status = self.runner.run(command)?;
        let text =
            String::from_utf8_lossy(&fs::read(&log).map_err(Error::file(&log))?).into_owned();
        if status == 0 {
            return Ok(text);
        }
        let mut complaints =
            text.lines().filter(|it| it.contains("ERROR") || it.starts_with("llvm-bolt"));
        let cause = complaints.next().or(text.lines().last()).unwrap_or("it printed nothing");
        Err(Error::new(
            format!("llvm-bolt failed with status {status}: {cause}"),
            format!("its messages are in {}; pass --no-bolt to stop at PGO", log.display()),
        ))
    }
}
