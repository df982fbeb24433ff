//! Where an instrumented build goes.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Error;
use super::command_line::CommandLine;
use super::config::Config;
use super::products::Target;
use crate::process;

const FOLDER: &str = "pgokit";
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n\
                         # This folder holds what Cargo built. See https://bford.info/cachedir/\n";

/// The two folders of the instrumented build. Both exist, and their paths are canonical.
pub(super) struct Folders {
    /// For the finished programs.
    pub(super) target: PathBuf,
    /// For everything else, if the user keeps that apart with `build.build-dir`.
    pub(super) build: Option<PathBuf>,
    /// Each package's id, with the program that its `default-run` names.
    pub(super) default_programs: Vec<(String, String)>,
    /// What the packages of the workspace can make.
    pub(super) targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    /// Absent before Cargo 1.91.
    build_directory: Option<PathBuf>,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    default_run: Option<String>,
    targets: Vec<Target>,
}

impl Folders {
    pub(super) fn create(line: &CommandLine, config: &Config) -> Result<Self, Error> {
        const NAME: &str = "cargo metadata";
        let mut cargo = line.cargo("metadata");
        cargo.args(["--no-deps", "--format-version=1"]).args(&line.workspace_options);
        if let Some(folder) = &line.target_dir {
            cargo.env("CARGO_TARGET_DIR", folder);
        }
        let Metadata { target_directory, build_directory, packages } =
            serde_json::from_str(&process::answer(&mut cargo, NAME)?).map_err(|error| {
                Error::Query { command: NAME.into(), report: format!("its output: {error}") }
            })?;
        let build =
            build_directory.filter(|build| config.has("build-dir") || *build != target_directory);
        Ok(Self {
            target: create_inside(&target_directory)?,
            build: build.as_deref().map(create_inside).transpose()?,
            default_programs: (packages.iter())
                .filter_map(|it| Some((it.id.clone(), it.default_run.clone()?)))
                .collect(),
            targets: packages.into_iter().flat_map(|it| it.targets).collect(),
        })
    }

    /// The folder that holds Cargo's intermediate files.
    pub(super) fn intermediate(&self) -> &Path {
        self.build.as_ref().unwrap_or(&self.target)
    }
}

fn create_inside(parent: &Path) -> Result<PathBuf, Error> {
    create(parent)?;
    create(&parent.join(FOLDER))
}

/// Returns the canonical path.
pub(super) fn create(folder: &Path) -> Result<PathBuf, Error> {
    // Cargo marks only the folders that it creates as caches, which backups then skip.
    if !folder.exists() {
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let tag = folder.join("CACHEDIR.TAG");
        fs::write(&tag, CACHE_TAG).map_err(Error::file(&tag))?;
    }
    folder.canonicalize().map_err(Error::file(folder))
}
