//! From source to an optimised program, one phase at a time.
//!
//! Each phase reads what earlier ones left in the work folder, so any can run alone:
//!
//! ```text
//! instrument -> train -> merge -> apply -> bolt -> bench
//! ```

mod backup;
mod bench;
mod bolt;
mod command;
mod counters;
mod destination;
mod error;
mod out_of_memory;
mod place;
mod profile;
mod project;
mod repair;
mod runner;
mod share;
mod shell;
mod stage;
mod statistics;
mod train;
mod work;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;

use self::backup::Backup;
pub use self::bench::Timings;
pub use self::bolt::{Bolt, BoltFile, BoltOutcome, BoltSource};
pub use self::command::run_as_compiler;
use self::destination::Destination;
pub use self::error::Error;
use self::project::Project;
pub use self::repair::Repair;
use self::runner::Runner;
pub use self::share::Share;
pub use self::stage::Kind;
use self::stage::Stage;
pub use self::statistics::Interval;
use self::work::Work;
use crate::bolt_link::BoltLink;
use crate::build_mode::{Application, BuildMode};
use crate::instrumentation::Instrumentation;

/// How the program is built.
#[allow(missing_docs)]
pub enum Build {
    /// By `cargo build` with these arguments. `binary` chooses among several programs.
    Cargo { arguments: Vec<OsString>, binary: Option<String> },
    /// By a shell command that takes its compilers from `CC` and `CXX`, and makes `program`.
    Command { build: String, clean: Option<String>, program: PathBuf },
}

/// Something to tell the user at once.
#[allow(missing_docs)]
pub enum Event<'a> {
    Step(String),
    Note(String),
    Warning(String),
    /// A warning or a note from another library.
    Diagnostic(&'a dyn Diagnostic),
}

/// One run. Dropping it puts back the programs that it replaced, unless it has delivered.
pub struct Optimizer {
    project: Project,
    runner: Runner,
    backup: Backup,
    /// Whether the plain stage is from this run, and so from the same sources as a new build.
    has_fresh_plain: bool,
    /// Whether BOLT follows, in this run or a later one.
    for_bolt: bool,
    /// Last, so that its lock outlives the other fields.
    work: Work,
}

impl Optimizer {
    /// Finds the compilers, and takes the work folder.
    pub fn open(build: Build, folder: Option<&Path>, report: fn(Event)) -> Result<Self, Error> {
        let runner = Runner::new(report)?;
        let project = Project::open(build)?;
        let work = Work::open(
            &folder.map_or_else(|| project.default_folder(), Path::to_owned),
            project.subject(),
        )?;
        // A run that was killed outright has done none of these.
        project.tidy(&work)?;
        Destination::of(&work)?.remove();
        let backup = Backup::open(&work)?;
        Ok(Self { project, runner, backup, has_fresh_plain: false, for_bolt: false, work })
    }

    /// The work folder.
    pub fn folder(&self) -> &Path {
        self.work.root()
    }

    /// Refuses an output that could not be written, before any time is spent.
    pub fn check_output(&self, output: &Path) -> Result<(), Error> {
        place::check_output(output)
    }

    /// Builds the program with no profile, for the benchmark to compare with.
    pub fn build_plain(&mut self) -> Result<(), Error> {
        self.build(Kind::Plain, &BuildMode::Plain)?.save()?;
        self.has_fresh_plain = true;
        Ok(())
    }

    /// Builds the program with counters.
    pub fn instrument(&mut self, mut instrumentation: Instrumentation) -> Result<(), Error> {
        let destination = Destination::of(&self.work)?;
        instrumentation.training_files = destination.paths().into();
        // The build may run programs that it has compiled. What they count is discarded with these.
        let _files = destination.open()?;
        let build_mode = BuildMode::Instrument(instrumentation.clone());
        let mut stage = self.build(Kind::Instrumented, &build_mode)?;
        stage.facts.instrumentation = Some(instrumentation);
        stage.save()
    }

    /// Makes every later build of this run one for BOLT.
    pub fn link_for_bolt(&mut self) {
        self.for_bolt = true;
    }

    /// Builds the program with the merged profile, and returns how much of that the compiler used.
    /// The build is kept only if `accept` agrees.
    pub fn apply(
        &mut self,
        accept: impl FnOnce(Share) -> Result<(), Error>,
    ) -> Result<(Share, Option<Repair>), Error> {
        let (stage, share, repair) = self.build_with_repair()?;
        accept(share)?;
        Stage::remove(&self.work, Kind::Bolt)?;
        if !self.has_fresh_plain {
            Stage::remove(&self.work, Kind::Plain)?;
        }
        stage.save()?;
        Ok((share, repair))
    }

    /// Rewrites the PGO program.
    pub fn bolt(&mut self, bolt: &Bolt) -> Result<BoltOutcome, Error> {
        let pgo = Stage::load(&self.work, Kind::Pgo)?;
        if !pgo.facts.for_bolt {
            let hint = "run `--phase use --bolt`, and profile the program that it makes";
            return Err(Error::new("the PGO program was not linked for BOLT", hint));
        }
        let profile = self.bolt_profile(bolt, &pgo)?;
        let (stage, outcome) = self.bolt_layout(bolt, &pgo, &profile, &[])?;
        stage.save().map(|()| outcome)
    }

    /// Leaves a program where its build puts it and at `output`, and returns where to find it.
    pub fn deliver(&mut self, kind: Kind, output: Option<&Path>) -> Result<PathBuf, Error> {
        let stage = Stage::load(&self.work, kind)?;
        self.runner.check_interrupt()?;
        stage.settle(&self.backup)?;
        let default = match (&self.project, kind) {
            // Cargo's own copy is replaced by every phase.
            (Project::Cargo(_), Kind::Instrumented) => Some(self.work.path("instrumented/")),
            (Project::Cargo(_), _) => Some(self.work.path("bin/")),
            (Project::Command(_), _) => None,
        };
        let path = match output.or(default.as_deref()) {
            Some(output) => place::deliver(&stage.program(), output)?,
            None => stage.facts.invoked.clone(),
        };
        if output.is_some() && !stage.libraries().is_empty() {
            let libraries: Vec<_> =
                stage.libraries().iter().map(|it| it.to_string_lossy()).collect();
            self.runner.note(format_args!(
                "only the program is copied; the shared libraries built with it are {}",
                libraries.join(", ")
            ));
        }
        if kind == Kind::Pgo && stage.facts.bolt.to_strip {
            self.runner.note("this program keeps its symbols for BOLT, whose phase strips them");
        }
        if kind == Kind::Instrumented {
            // The user's other programs stay as they were, and so does this one if it has a copy.
            self.project.keep_instrumented_links();
            self.project.tidy(&self.work)?;
            let kept = if output.is_some() { stage.libraries() } else { &stage.facts.places };
            self.backup.restore_earlier(kept)?;
        }
        self.backup.discard()?;
        Ok(path)
    }

    /// Returns a stage that is not yet saved.
    fn build(&mut self, kind: Kind, build_mode: &BuildMode) -> Result<Stage, Error> {
        self.runner.step(format_args!("building the {} program", kind.adjective()));
        let (program, libraries) =
            self.project.build(kind, build_mode, &self.work, &self.backup, &mut self.runner)?;
        let mut stage = Stage::capture(&self.work, kind, program, libraries)?;
        stage.check_counters()?;
        if let BuildMode::ForBolt(link)
        | BuildMode::Apply(Application { for_bolt: Some(link), .. }) = build_mode
        {
            stage.facts.for_bolt = true;
            stage.facts.bolt = bolt::Linked::of(link, &mut stage)?;
        }
        if self.for_bolt {
            bolt::check(&stage)?;
        }
        Ok(stage)
    }

    /// How the next build is to link, if BOLT follows.
    fn bolt_link(&self) -> Result<Option<BoltLink>, Error> {
        let link = || Ok(BoltLink { notes: self.work.empty_folder("link-notes")? });
        self.for_bolt.then(link).transpose()
    }
}

impl Drop for Optimizer {
    fn drop(&mut self) {
        let results = [self.project.tidy(&self.work), self.backup.restore()];
        results.into_iter().filter_map(Result::err).for_each(|error| self.runner.warn(error));
    }
}
