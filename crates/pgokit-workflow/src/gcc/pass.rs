//! pgokit as GCC's `-wrapper`: it is started with each command that the driver would have run.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_base::text::os_string;
use serde::{Deserialize, Serialize};

use super::{Error, apply, claims, file_error, instrument};
use crate::process;

/// The name of the link to pgokit that does this.
pub(crate) const PASS: &str = "pgokit-gcc-pass";
const TASK_VARIABLE: &str = "PGOKIT_GCC_TASK";

/// What to do with each source.
#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// With the folder of the [claims].
    Instrument(PathBuf),
    Apply(PathBuf),
}

impl Task {
    pub(super) fn hand_to(&self, driver: &mut Command, pass: &Path) -> Result<(), Error> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::new(format!("{}: {cause}", pass.display()), "give --work-dir another path")
        };
        driver.env(TASK_VARIABLE, serde_json::to_string(self).map_err(|it| unusable(&it))?);
        if !pass.as_os_str().as_encoded_bytes().contains(&b',') {
            driver.arg("-wrapper").arg(pass);
            return Ok(());
        }
        // The driver splits the value at commas. The folder goes last, as it has stand-ins too.
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(env::split_paths(&path).chain(pass.parent().map(Into::into)));
        driver.args(["-wrapper", PASS]).env("PATH", path.map_err(|it| unusable(&it))?);
        Ok(())
    }
}

/// One command of the driver's.
pub(super) struct Job {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<OsString>,
}

impl Job {
    pub(super) fn of(mut words: impl Iterator<Item = OsString>) -> Option<Self> {
        Some(Self { program: words.next()?.into(), arguments: words.collect() })
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|it| it == word)
    }

    /// The word after the last `flag`.
    pub(super) fn value(&self, flag: &str) -> Option<&OsStr> {
        self.arguments.windows(2).rfind(|pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    /// What follows `prefix` in the last word that starts with it.
    pub(super) fn joined(&self, prefix: &str) -> Option<&[u8]> {
        let mut words = self.arguments.iter().rev();
        words.find_map(|word| word.as_encoded_bytes().strip_prefix(prefix.as_bytes()))
    }

    /// Whether it is `cc1`, or that of another language.
    pub(super) fn is_compiler(&self) -> bool {
        let name = self.program.file_stem().unwrap_or_default().to_string_lossy();
        name.starts_with("cc1") || name == "f951"
    }

    pub(super) fn is_linker(&self) -> bool {
        let name = self.program.file_stem().unwrap_or_default().to_string_lossy();
        name == "collect2" || name == "ld" || name.ends_with("-ld")
    }

    pub(super) fn generates_code(&self) -> bool {
        self.is_compiler()
            && !self.has("-E")
            && !self.has("-fsyntax-only")
            && self.precompiled().is_none()
    }

    /// The precompiled header that it writes.
    pub(super) fn precompiled(&self) -> Option<PathBuf> {
        let apart = self.value("--output-pch=").or_else(|| self.value("--output-pch"));
        apart.map(Into::into).or_else(|| Some(os_string(self.joined("--output-pch=")?).into()))
    }

    /// Whether the code is generated only when it is linked.
    pub(super) fn is_lto(&self) -> bool {
        let words = self.arguments.iter().rev().filter_map(|word| word.to_str());
        let mut flags =
            words.filter(|it| matches!(*it, "-flto" | "-fno-lto") || it.starts_with("-flto="));
        flags.next().is_some_and(|flag| flag != "-fno-lto")
    }

    /// The path of its `.gcda` file, which is mostly that of the object with another extension.
    pub(super) fn profile_path(&self) -> PathBuf {
        let part = |flag| self.value(flag).unwrap_or_default().as_encoded_bytes();
        let base = part("-dumpbase");
        let folder = if base.starts_with(b"/") { &[] } else { part("-dumpdir") };
        let stem = base.strip_suffix(part("-dumpbase-ext")).unwrap_or(base);
        os_string(&[folder, stem, b".gcda"].concat()).into()
    }

    /// Gives its profile the name of the build's object with this `number`.
    pub(super) fn number_profile(&mut self, number: usize) {
        let extension = self.value("-dumpbase-ext").unwrap_or_default().to_owned();
        if let Some(flag) = self.arguments.windows(2).rposition(|pair| pair[0] == "-dumpbase") {
            let base = &mut self.arguments[flag + 1];
            *base = claims::numbered(base.as_ref(), extension.as_encoded_bytes(), number).into();
        }
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }

    /// The same, with the assembly code going to `output`.
    pub(super) fn writing(&self, output: &Path) -> Command {
        let mut arguments = self.arguments.clone();
        let place = arguments.iter().rposition(|word| word == "-o");
        match place.and_then(|place| arguments.get_mut(place + 1)) {
            Some(word) => *word = output.into(),
            None => arguments.extend(["-o".into(), output.into()]),
        }
        Self { program: self.program.clone(), arguments }.command()
    }
}

/// Runs the command in `words`, and returns the status to exit with.
pub(crate) fn run_as_pass(words: impl Iterator<Item = OsString>) -> Result<u8, Error> {
    let task = env::var(TASK_VARIABLE).ok().and_then(|text| serde_json::from_str(&text).ok());
    let (Some(mut job), Some(task)) = (Job::of(words), task) else {
        return Err(Error::new(format!("only GCC runs {PASS}"), "run `pgokit optimize`"));
    };
    // With GCC's runtime inside a partial link, the last link could not put pgokit's in its place.
    if job.is_linker() && ["-r", "--relocatable", "-Ur"].iter().any(|flag| job.has(flag)) {
        job.arguments.retain(|word| word != "-lgcov");
    }
    match task {
        _ if !job.generates_code() => process::become_program(&mut job.command())
            .map_err(|error| Error::new(error, "check that GCC and binutils are installed")),
        Task::Instrument(folder) => {
            job.number_profile(claims::claim(&job, &folder).map_err(file_error(&folder))?);
            instrument::compile(&job)
        }
        Task::Apply(folder) => apply::compile(&job, &folder),
    }
}
