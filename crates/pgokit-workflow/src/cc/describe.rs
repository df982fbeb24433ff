//! What a clang command reads and writes, by the driver's plan.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::driver::Driver;
use super::error::Error;
use super::job::Job;
use super::plan::Plan;
use super::scratch::Scratch;
use super::support;

/// Paths are as the command has them.
#[derive(Default)]
pub(crate) struct Description {
    /// What is made that depends on the profile flags: objects, precompiled headers, programs.
    pub(crate) outputs: Vec<PathBuf>,
    /// For each source that is compiled, whether it is optimised.
    pub(crate) optimised: Vec<bool>,
    pub(crate) link: Option<Link>,
    /// The plan that this was read from.
    pub(super) plan: Plan,
}

impl Description {
    /// The files for optimisation records that the command names itself.
    pub(crate) fn record_files(&self) -> Vec<PathBuf> {
        let files = self.plan.compilations().flat_map(|job| job.values("-opt-record-file"));
        files.map(PathBuf::from).collect()
    }

    /// Whether it runs a linker that can do LTO, and so takes LLVM's options.
    pub(crate) fn may_link_bitcode(&self) -> bool {
        self.plan.jobs.iter().filter(|job| job.is_link()).any(|job| {
            let name = job.program.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("ld.lld") || job.joined("-plugin-opt=").is_some()
        })
    }
}

/// A link that makes a program or a shared library.
pub(crate) struct Link {
    pub(crate) output: PathBuf,
    pub(crate) shared: bool,
    /// The objects that earlier commands made.
    pub(crate) objects: Vec<PathBuf>,
    /// The libraries, by path or by `-l`.
    pub(crate) libraries: Vec<PathBuf>,
}

/// Also refuses a command with profile flags of its own.
pub(crate) fn describe(compiler: &OsStr, arguments: &[OsString]) -> Result<Description, Error> {
    let scratch = Scratch::new().map_err(Error::Scratch)?;
    let driver = Driver::new(compiler, arguments, Vec::new())?;
    let plan = driver.plan(scratch.path())?;
    if plan.status != 0 || driver.is_dry_run() {
        return Ok(Description::default());
    }
    plan.compilations().try_for_each(support::check_no_profile)?;

    let is_lasting = |path: &Path| path != "-" && !path.starts_with(scratch.path());
    let outputs = plan.jobs.iter().filter(|job| !job.has("-E")).filter_map(Job::output);
    Ok(Description {
        outputs: outputs.map(PathBuf::from).filter(|path| is_lasting(path)).collect(),
        optimised: (plan.compilations())
            .map(|job| job.joined("-O").is_some_and(|level| level != "0"))
            .collect(),
        link: plan.jobs.last().and_then(|job| Link::of_job(job, is_lasting)),
        plan,
    })
}

impl Link {
    /// The link that the last command of any driver's plan makes, if it makes one.
    pub(crate) fn of(
        program: PathBuf,
        arguments: Vec<OsString>,
        is_lasting: impl Fn(&Path) -> bool,
    ) -> Option<Self> {
        Self::of_job(&Job { program, arguments }, is_lasting)
    }

    fn of_job(job: &Job, is_lasting: impl Fn(&Path) -> bool) -> Option<Self> {
        (job.is_link() && !job.is_partial_link()).then(|| Self {
            output: job.output().unwrap_or_default().into(),
            shared: job.has("-shared") || job.has("-dylib"),
            objects: (files(job, &["o"]))
                .filter(|path| is_lasting(path) && !is_start_file(path))
                .collect(),
            libraries: files(job, &["a", "so", "dylib"]).chain(searched(job)).collect(),
        })
    }
}

/// The objects and archives that a link may take code from.
pub(super) fn static_inputs(link: &Job) -> impl Iterator<Item = PathBuf> {
    let is_archive = |path: &PathBuf| path.extension().is_some_and(|it| it == "a");
    files(link, &["o", "a"]).chain(searched(link).into_iter().filter(is_archive))
}

fn files(job: &Job, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    let words = job.flags().filter(|word| !word.as_encoded_bytes().starts_with(b"-"));
    words.map(PathBuf::from).filter(|path| {
        path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
    })
}

/// `crt1.o`, `crtbeginS.o` and the like, which the driver adds.
fn is_start_file(path: &Path) -> bool {
    path.is_absolute()
        && path.file_name().is_some_and(|name| name.to_string_lossy().contains("crt"))
}

/// The file that each `-l` finds.
fn searched(job: &Job) -> Vec<PathBuf> {
    let after = |prefix| job.flags().filter_map(move |word| word.to_str()?.strip_prefix(prefix));
    let find = |name| {
        let files = [format!("lib{name}.so"), format!("lib{name}.a")];
        let folders = after("-L").map(Path::new);
        folders.flat_map(|folder| files.clone().map(|file| folder.join(file))).find(|p| p.is_file())
    };
    after("-l").filter_map(find).collect()
}
