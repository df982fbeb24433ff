//! A scratch copy of a project, and commands that run inside it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;
use testkit::harness::{Expect, PGOKIT};
use walkdir::WalkDir;

use crate::counts::Counts;

pub(crate) static HOST: LazyLock<String> = LazyLock::new(|| {
    Command::new("rustc").arg("--print=host-tuple").succeeds().text().trim().to_owned()
});

pub(crate) struct Project {
    dir: TempDir,
}

impl Project {
    pub(crate) fn empty() -> Self {
        // The space finds any path that is split or left unquoted.
        Self { dir: TempDir::with_prefix("a project").expect("a scratch folder") }
    }

    pub(crate) fn new(name: &str) -> Self {
        let project = Self::empty();
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/sampling/rust");
        let sources = sources.join(name);
        for file in files_in(&sources) {
            let name = file.strip_prefix(&sources).expect("a path inside the project");
            project.write(name, &fs::read_to_string(&file).expect("a source file"));
        }
        project
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a new folder");
        fs::write(path, text).expect("a new file");
    }

    pub(crate) fn write_script(&self, name: &str, body: &str) -> PathBuf {
        testkit::write_script(&self.path(name), body).expect("a script");
        self.path(name)
    }

    /// Without the settings of the build that runs the tests.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let prefixes =
                ["CARGO_BUILD_", "CARGO_PROFILE_", "CARGO_TARGET_", "CARGO_TERM_", "RUSTC"];
            if prefixes.iter().any(|prefix| text.starts_with(prefix))
                || ["FLAGS", "_INCREMENTAL", "_PROFILE_FILE"].iter().any(|end| text.ends_with(end))
            {
                command.env_remove(name);
            }
        }
        command.current_dir(&self.dir).env("PGOKIT_SEED", "1");
        command
    }

    /// `pgokit cargo`, followed by `words`.
    pub(crate) fn pgokit_cargo(&self, words: &str) -> Command {
        let mut command = self.command(*PGOKIT);
        command.arg("cargo").args(words.split_whitespace());
        command
    }

    /// A file of the instrumented build, such as `release/app`.
    pub(crate) fn product(&self, name: &str) -> PathBuf {
        self.path("target/pgokit").join(&*HOST).join(name)
    }

    pub(crate) fn program(&self, name: &str) -> Command {
        self.command(self.product(name))
    }

    pub(crate) fn raw_profiles(&self) -> Vec<PathBuf> {
        let is_raw = |path: &PathBuf| path.extension().is_some_and(|end| end == "profraw");
        files_in(self.dir.path()).filter(is_raw).collect()
    }

    /// Merges every raw profile in the project into `name`, and removes them.
    #[track_caller]
    pub(crate) fn collect(&self, name: &str) -> Counts {
        let raw = self.raw_profiles();
        assert!(!raw.is_empty(), "no program wrote a profile");
        self.command(*PGOKIT).args(["merge", "-o", name]).args(&raw).succeeds();
        raw.iter().for_each(|path| fs::remove_file(path).expect("a raw profile"));
        Counts::read(&self.path(name))
    }
}

pub(crate) fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter().map(|entry| entry.expect("a readable folder"));
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
