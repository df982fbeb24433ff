//! From source to an optimised program, one phase at a time.
//!
//! Each phase reads what earlier ones left in the work folder, so any can run alone:
//!
//! ```text
//! instrument -> train -> merge -> second pass -> apply -> bolt or tune -> check -> bench -> explain
//!   -> deliver
//! ```

mod autofdo;
mod backup;
mod bench;
mod bolt;
mod check;
mod command;
mod counters;
mod deliver;
mod destination;
mod error;
mod explain;
mod fit;
mod libraries;
mod out_of_memory;
mod place;
mod profile;
mod project;
mod recipe;
mod repair;
mod runner;
mod share;
mod shell;
mod stage;
mod statistics;
mod timeline;
mod train;
mod tune;
mod work;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pgokit_base::diagnostic::Diagnostic;

pub use self::autofdo::are_samples;
use self::backup::Backup;
pub use self::bench::Timings;
pub use self::bolt::{Bolt, BoltFile, BoltOutcome, BoltSource};
pub use self::check::Checked;
pub use self::command::run_as_compiler;
pub use self::deliver::{Product, ProductFile};
use self::destination::Destination;
pub use self::error::Error;
use self::explain::Gathering;
pub use self::explain::{Explanation, Reach, Spent, Subject};
pub use self::profile::Counts;
use self::project::Project;
use self::recipe::Pass;
pub use self::recipe::{Lto, Recipe};
pub use self::repair::Repair;
use self::runner::Runner;
pub use self::share::{Fate, Misfit, Share};
pub use self::stage::Kind;
use self::stage::Stage;
pub use self::statistics::Interval;
pub use self::timeline::Step;
pub use self::tune::{Trial, Tuned, Tuning, Variant, Verdict, Winner};
use self::work::Work;
use crate::bolt_link::BoltLink;
use crate::build_mode::BuildMode;
use crate::instrumentation::Instrumentation;

const LINK_NOTES: &str = "link-notes";

/// How the program is built.
#[allow(missing_docs)]
pub enum Build {
    /// By `cargo build` with these arguments. `binary` chooses among several programs.
    Cargo { arguments: Vec<OsString>, binary: Option<String> },
    /// By a shell command that takes its compilers from `CC` and `CXX`, and makes `program`.
    Command { build: String, clean: Option<String>, program: PathBuf },
    /// Not at all. Only BOLT can work on it.
    Prebuilt { program: PathBuf },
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

/// What each build needs to know of the rest of its run.
#[derive(Clone, Copy)]
pub struct Course {
    /// Whether BOLT follows, in this run or a later one.
    pub for_bolt: bool,
    /// Whether BOLT is the only optimiser.
    pub skips_pgo: bool,
    /// Whether the run trains on its own instrumented build, so that no profile can be stale.
    pub has_fresh_counts: bool,
}

/// One run. Dropping it puts back the programs that it replaced, unless it has delivered.
pub struct Optimizer {
    project: Project,
    runner: Runner,
    backup: Backup,
    /// Whether the plain stage is from this run, and so from the same sources as a new build.
    has_fresh_plain: bool,
    course: Course,
    /// The build whose objects are in the user's tree, until a result is delivered.
    last_build: Option<(Kind, BuildMode)>,
    flags: recipe::Flags,
    /// Those of the last build with a profile.
    misfits: Vec<Misfit>,
    gathering: Gathering,
    /// How long the last build took.
    build_time: Duration,
    /// How long the benchmark takes on the plain program, once that is known.
    plain_time: Option<Duration>,
    /// Last, so that its lock outlives the other fields.
    work: Work,
}

impl Optimizer {
    /// Finds the compilers, and takes the work folder.
    pub fn open(
        build: Build,
        course: Course,
        folder: Option<&Path>,
        report: fn(Event),
    ) -> Result<Self, Error> {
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
        Ok(Self {
            project,
            runner,
            backup,
            has_fresh_plain: false,
            course,
            misfits: Vec::new(),
            gathering: Gathering::Later,
            last_build: None,
            flags: Default::default(),
            build_time: Duration::ZERO,
            plain_time: None,
            work,
        })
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

    /// Builds the program with the merged profile, and returns how much of that the compiler used.
    /// The build is kept only if `accept` agrees.
    pub fn apply(
        &mut self,
        accept: impl FnOnce(Share) -> Result<(), Error>,
    ) -> Result<(Share, Option<Repair>), Error> {
        let (stage, share, repair) = self.build_with_repair()?;
        accept(share)?;
        self.start_from(stage).map(|()| (share, repair))
    }

    /// Builds the program with no profile, for BOLT.
    pub fn relink(&mut self) -> Result<(), Error> {
        let link = BoltLink { notes: self.work.empty_folder(LINK_NOTES)? };
        let stage = self.build(Kind::Relinked, &BuildMode::ForBolt(link))?;
        self.start_from(stage)
    }

    /// Saves a new build, and removes those that may be of other sources.
    fn start_from(&mut self, stage: Stage) -> Result<(), Error> {
        let later = [Kind::Bolt, Kind::BoltAlone, Kind::Tuned].into_iter();
        let mut outdated = later.chain((!self.has_fresh_plain).then_some(Kind::Plain));
        outdated.try_for_each(|kind| Stage::remove(&self.work, kind))?;
        stage.save()
    }

    /// Rewrites the PGO program, or with no PGO the relinked or the prebuilt one.
    pub fn bolt(&mut self, bolt: &Bolt) -> Result<BoltOutcome, Error> {
        let base = match self.project {
            Project::Prebuilt(_) => {
                self.build_plain()?;
                Stage::load(&self.work, Kind::Plain)?
            }
            _ if self.course.skips_pgo => Stage::load(&self.work, Kind::Relinked)?,
            _ => Stage::load(&self.work, Kind::Pgo)?,
        };
        if base.kind == Kind::Pgo && !base.facts.for_bolt {
            let hint = "run `--phase use --bolt`, and profile the program that it makes";
            return Err(Error::new("the PGO program was not linked for BOLT", hint));
        }
        let profile = self.bolt_profile(bolt, &base)?;
        let (stage, outcome) = self.bolt_layout(bolt, &base, &profile, &[])?;
        Stage::remove(&self.work, Kind::Tuned)?;
        stage.save().map(|()| outcome)
    }

    /// Whether the work folder holds this program.
    pub fn has(&self, kind: Kind) -> Result<bool, Error> {
        Ok(Stage::find(&self.work, kind)?.is_some())
    }

    /// Makes an earlier program fit to deliver, in place of a later one that was slower.
    pub fn fall_back_to(&mut self, kind: Kind) -> Result<(), Error> {
        let stage = Stage::load(&self.work, kind)?;
        if !stage.facts.for_bolt {
            return Ok(());
        }
        let mut stage = self.without_bolt(&stage)?.into_kind(kind);
        (stage.facts.for_bolt, stage.facts.bolt) = Default::default();
        stage.save()
    }

    /// Returns a stage that is not yet saved.
    fn build(&mut self, kind: Kind, build_mode: &BuildMode) -> Result<Stage, Error> {
        if !matches!(self.project, Project::Prebuilt(_)) {
            self.runner.step(format_args!("building the {} program", kind.adjective()));
        }
        self.begin_pass(match build_mode {
            BuildMode::Instrument(Instrumentation { first_pass: None, .. }) => Pass::First,
            BuildMode::Instrument(_) => Pass::Second,
            _ => Pass::Last,
        });
        self.last_build = Some((kind, build_mode.clone()));
        let start = Instant::now();
        let (program, libraries) =
            self.project.build(kind, build_mode, &self.work, &self.backup, &mut self.runner)?;
        let mut stage = Stage::capture(&self.work, kind, program, libraries)?;
        self.build_time = start.elapsed();
        self.note_size(&stage);
        stage.facts.compilers = self.project.compiler_names(kind);
        stage.check_counters()?;
        if let Some(link) = build_mode.for_bolt() {
            stage.facts.for_bolt = true;
            stage.facts.bolt = bolt::Linked::of(link, &mut stage)?;
        }
        if self.course.for_bolt {
            bolt::check(&stage)?;
        }
        Ok(stage)
    }

    /// Gives the current step the size of the program that it has made.
    fn note_size(&self, stage: &Stage) {
        if let Some(step) = self.runner.timeline.borrow_mut().current() {
            step.bytes = stage.program().metadata().ok().map(|file| file.len());
        }
    }

    /// How the next build is to link, if BOLT follows.
    fn bolt_link(&self) -> Result<Option<BoltLink>, Error> {
        let link = || Ok(BoltLink { notes: self.work.empty_folder(LINK_NOTES)? });
        self.course.for_bolt.then(link).transpose()
    }
}

impl Drop for Optimizer {
    fn drop(&mut self) {
        let removed = self.last_build.as_ref().map(|_| self.project.remove_objects(&self.work));
        let results =
            [removed.unwrap_or(Ok(())), self.project.tidy(&self.work), self.backup.restore()];
        results.into_iter().filter_map(Result::err).for_each(|error| self.runner.warn(error));
    }
}
