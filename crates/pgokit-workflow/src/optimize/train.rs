//! Runs the training command, and gathers what the program's processes have counted.
//!
//! They count in the [destination](super::destination) as they run, so it does not matter how they
//! end. Afterwards each program's and library's counts become one ordinary raw profile, or with
//! GCC each object's become a `.gcda` file.

mod gcc;
mod ran;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use pgokit_profdata::live;

use super::destination::Destination;
use super::out_of_memory::{Kills, Victim};
use super::runner;
use super::stage::{Kind, Stage};
use super::work::{self, RAW, TRAINING};
use super::{Error, Optimizer};
use crate::build_mode::BuildMode;
use crate::instrumentation::Instrumentation;

/// Holds the places of the files that the last training ran.
pub(super) const RAN: &str = "ran.json";

const KILLED: u8 = 137;

impl Optimizer {
    /// Runs `command` on the instrumented program, and returns the folder of the profiles.
    pub fn train(&mut self, command: &str) -> Result<PathBuf, Error> {
        let stage = Stage::load(&self.work, Kind::Instrumented)?;
        let destination = Destination::of(&self.work)?;
        let paths = destination.paths();
        let instrumentation = stage.facts.instrumentation.clone();
        let instrumentation = instrumentation.filter(|it| it.training_files == paths);
        let instrumentation = instrumentation.ok_or_else(|| {
            let message = "the instrumented program was built for another work folder";
            Error::new(message, "run `--phase instrument` again")
        })?;

        let folder = self.work.empty_folder(TRAINING)?;
        let files = destination.open()?;
        paths.iter().try_for_each(|path| clear_failure(path).map_err(Error::file(path)))?;
        let ran = self.run_instrumented(command, &stage, instrumentation, &folder);
        let gathered = gather(&paths, &stage, &folder);
        drop(files);
        let has_profiles = !work::entries(&folder)?.is_empty();
        ran.map_err(|error| match error {
            Error::Interrupted(_) if has_profiles && gathered.is_ok() => {
                let hint = "to go on with the profiles so far, pass --use";
                Error::Interrupted(Some(format!("{hint} {}", folder.display())))
            }
            other => other,
        })?;
        let used = gathered?;
        if !has_profiles {
            return Err(never_ran(command, "the training run wrote no profile"));
        }
        // No later phase may take the earlier training's profile for this one's.
        self.work.remove_merged()?;
        let used = used.map(|places| Vec::from_iter(places.into_iter().map(OsString::from)));
        work::save(&self.work.path(RAN), &used)?;
        let raw = self.work.path(RAW);
        work::replace_folder(&folder, &raw).map(|()| raw)
    }

    /// The places of the programs and libraries that the last training ran, if that is known.
    pub(super) fn ran(&self) -> Result<Option<Vec<PathBuf>>, Error> {
        let places = work::load::<Option<Vec<OsString>>>(&self.work.path(RAN))?.flatten();
        Ok(places.map(|places| places.into_iter().map(PathBuf::from).collect()))
    }

    /// Whether the last training has yet to be merged.
    pub fn has_unmerged_training(&self) -> bool {
        self.work.path(RAW).exists() && !self.work.merged().exists()
    }

    fn run_instrumented(
        &mut self,
        text: &str,
        stage: &Stage,
        instrumentation: Instrumentation,
        folder: &Path,
    ) -> Result<(), Error> {
        self.runner.step("training");
        stage.stand(&self.backup)?;
        let mut command = self.runner.workload(text, stage, &[])?;
        // This name is for code that has only LLVM's runtime, as on systems other than Linux.
        let has_runtime = stage.has_runtime()?;
        let is_mapped = instrumentation.continuous && !has_runtime;
        let mode = if is_mapped { "%c" } else { "" };
        let pattern = format!("{}/{mode}%p-%m.profraw", self.runner.aliases.plain(folder)?);
        let build_mode = BuildMode::Instrument(instrumentation);
        let _session = self.project.resume(build_mode, &self.work, &self.backup, &mut command)?;
        // A process that can reach neither file then says so, and writes no profile elsewhere.
        command.env("PGOKIT_TRAINING", "1");
        command.env("GCOV_PREFIX", folder.join(gcc::AT_EXIT)).env_remove("GCOV_PREFIX_STRIP");
        run(self, command.env("LLVM_PROFILE_FILE", pattern), stage)?;
        if folder.join(gcc::AT_EXIT).exists() {
            self.runner.warn(
                "part of the training used GCC's own profile runtime, which writes nothing for a \
                 process that ends by a signal or `_exit`; if any does, let each process exit",
            );
        } else if !is_mapped && !work::entries(folder)?.is_empty() {
            let remedy = if has_runtime { "let each process exit" } else { "pass --continuous" };
            self.runner.warn(format_args!(
                "part of the training used LLVM's own profile runtime, which writes nothing for a \
                 process that ends by a signal or `_exit`; if any does, {remedy}"
            ));
        }
        Ok(())
    }
}

/// A process that cannot count in a file writes the system's reason in its first bytes. They are
/// written now, so that they have room on a disk that fills up.
fn clear_failure(path: &Path) -> io::Result<()> {
    match File::options().write(true).open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        file => file?.write_all(&[0; 8]),
    }
}

/// Writes the profiles in the destination's files to `folder`. Returns the places of the files
/// that have run, unless the profiles do not show that.
fn gather(paths: &[PathBuf], stage: &Stage, folder: &Path) -> Result<Option<Vec<PathBuf>>, Error> {
    let mut from_gcc = stage.is_from_gcc()?.then(gcc::Counts::default);
    for (number, path) in paths.iter().enumerate() {
        let mut file = match File::open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && number > 0 => continue,
            file => file.map_err(Error::file(path))?,
        };
        check_failure(&mut file, path)?;
        match &mut from_gcc {
            Some(counts) => counts.add_live(file, path)?,
            None => write_raw_profiles(file, path, number, folder)?,
        }
    }
    let places = match &mut from_gcc {
        Some(counts) => counts.write(folder).and_then(|()| ran::by_links(stage, &counts.links))?,
        None => ran::by_profiles(stage, folder)?,
    };
    Ok(Some(places).filter(|places| !places.is_empty()))
}

fn check_failure(file: &mut File, path: &Path) -> Result<(), Error> {
    let mut reason = [0; 4];
    file.read_exact(&mut reason).map_err(Error::file(path))?;
    if reason != [0; 4] {
        let cause = io::Error::from_raw_os_error(i32::from_ne_bytes(reason));
        return Err(Error::new(
            format!("a process of the training could not count in {}: {cause}", path.display()),
            "check the free space there, and any limit on the program's memory or files; a \
             linker script must keep __llvm_prf_cnts_end right after __llvm_prf_cnts, and the \
             parts of pgokit_gcov in order",
        ));
    }
    Ok(())
}

fn write_raw_profiles(file: File, path: &Path, number: usize, folder: &Path) -> Result<(), Error> {
    let mut names = (0..).map(|index| folder.join(format!("{number}-{index}.profraw")));
    let written = live::rewrite(file, |profile| match names.next() {
        Some(name) if !profile.bytes.is_empty() => fs::write(name, profile.bytes),
        _ => Ok(()),
    });
    written.map_err(|cause| {
        let message = format!("cannot turn {} into profiles: {cause}", path.display());
        Error::new(message, "check the free space, and train again")
    })
}

/// Runs a training command until every process of the program has ended.
pub(super) fn run(
    optimizer: &mut Optimizer,
    command: &mut Command,
    stage: &Stage,
) -> Result<(), Error> {
    let (runner, kills, start) = (&mut optimizer.runner, Kills::now(), Instant::now());
    let status = runner.run(command)?;
    runner.stop_stragglers(stage)?;
    match Kills::now().since(kills, status == KILLED) {
        Victim::None => {}
        Victim::Unknown => runner.warn(
            "the out-of-memory killer ended a process of another control group during the training",
        ),
        Victim::Ours => {
            return Err(Error::new(
                "the out-of-memory killer ended a process during the training",
                "train on a smaller input, or with more memory; `dmesg` names the process",
            ));
        }
    }
    if runner::has_trained(status) {
        optimizer.note_training(start.elapsed(), status != 0)?;
    }
    let hint = match status {
        0 => return Ok(()),
        _ if runner::has_trained(status) => {
            optimizer.runner.note(format_args!(
                "status {status} is taken as a deliberate stop of the training"
            ));
            return Ok(());
        }
        126 | 127 => "check the names in it; {bin} stands for the program",
        129.. => "a signal ended it; run it by hand on an ordinary build to find the crash",
        _ => "correct what it reports above, or end it with `|| true` if that status is expected",
    };
    Err(Error::new(format!("the training command failed with status {status}"), hint))
}

pub(super) fn never_ran(command: &str, message: &str) -> Error {
    let hint = match runner::names_program(command) {
        true => "check that the command gets as far as running the program",
        false => "write {bin} in the command, where it is to run the program",
    };
    Error::new(message, hint)
}
