//! The links through which Cargo and rustc call pgokit, and the settings that lie beside them.
//!
//! ```text
//! target/pgokit/shims/<hash of the settings>/settings.json
//!                                            pgokit-wrappers/{rustc-wrapper, rustdoc}
//!                                            pgokit-linkers/{cc, clang, ...}
//! ```
//!
//! A shim finds its settings from its own name. Unlike the environment, that cannot reach the
//! wrong build when one Cargo runs inside another.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use pgokit_base::output;
use pgokit_instrument::{Earlier, Sampling};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Error;
use super::rustc_args::RustcArgs;
use crate::build_mode::BuildMode;

pub(super) const FOLDER: &str = "shims";
const SETTINGS: &str = "settings.json";
const WRAPPERS: &str = "pgokit-wrappers";
const LINKERS: &str = "pgokit-linkers";
const RUSTC_WRAPPER: &str = "rustc-wrapper";
const RUSTDOC: &str = "rustdoc";

/// The most names between the build folder and a crate's files, in Cargo's newer layout:
/// `<target>/<profile>/build/<package>/<hash>/out`. A Cargo that a build script runs goes deeper.
const MAX_CRATE_DEPTH: usize = 6;

/// The variable that holds [`Settings::stamp`]. Every treated crate depends on it.
pub(super) const STAMP_VARIABLE: &str = "PGOKIT_CARGO_STAMP";

#[derive(Clone, Copy)]
pub(super) enum Role {
    RustcWrapper,
    Rustdoc,
    Linker,
}

/// What the shims of one build need to know.
#[derive(Serialize, Deserialize)]
pub(super) struct Settings {
    pub(super) build_mode: BuildMode,
    /// Present if the build mode is sampled instrumentation.
    pub(super) sampler: Option<Sampler>,
    /// Differs between any two builds that must not share compiled code.
    pub(super) stamp: String,
    /// The folder that holds Cargo's intermediate files.
    pub(super) build_folder: PathBuf,
    /// The user's own rustc wrapper.
    pub(super) wrapper: Option<PathBuf>,
    /// The user's own rustdoc.
    pub(super) rustdoc: Option<PathBuf>,
    pub(super) pgokit: PathBuf,
    /// The major version of the LLVM in rustc, if it names one.
    pub(super) llvm_release: Option<u32>,
    /// The names of the targets' folders inside the build folder.
    pub(super) target_folders: Vec<String>,
    /// Whether crates get the [symbols](super::symbols) of a build with no `--target`.
    pub(super) has_ordinary_symbols: bool,
    /// Whether the time of the build matters more than the speed of the program.
    pub(super) is_for_training_only: bool,
    /// Whether clang may compile a build script's C in place of a compiler that nobody chose.
    pub(super) may_substitute_clang: bool,
}

impl Settings {
    /// Whether rustc's arguments are those of a crate of the program.
    pub(super) fn treats(&self, args: &RustcArgs) -> bool {
        // Build scripts call the wrapper too, to try the compiler out. Only Cargo sets the variable.
        env::var("CARGO_CRATE_NAME").is_ok_and(|name| args.last("--crate-name") == Some(&name))
            && args.last("--target").is_some()
            && self.is_for_target(args.out_dir())
    }

    /// Whether a crate's or a script's folder belongs to the program, and neither to a build
    /// dependency nor to a Cargo that runs inside this one.
    pub(super) fn is_for_target(&self, folder: &Path) -> bool {
        folder.strip_prefix(&self.build_folder).is_ok_and(|inside| {
            self.target_folders.iter().any(|target| inside.starts_with(target))
                && inside.components().count() <= MAX_CRATE_DEPTH
        })
    }
}

/// How to sample, and with which libLLVM.
#[derive(Serialize, Deserialize)]
pub(super) struct Sampler {
    pub(super) library: PathBuf,
    pub(super) sampling: Sampling,
    pub(super) earlier: Earlier,
}

/// This program's path, and the stamp of a build that it makes with these options.
pub(super) fn identify(options: impl Debug) -> Result<(PathBuf, String), Error> {
    let pgokit = env::current_exe().map_err(Error::file(Path::new("pgokit")))?;
    let metadata = fs::metadata(&pgokit).map_err(Error::file(&pgokit))?;
    let facts = format!("{options:?} {} {:?}", metadata.len(), metadata.modified().ok());
    Ok((pgokit, format!("{:016x}", xxh3_64(facts.as_bytes()))))
}

/// The role of the shim at `program`, and the folder of its settings.
pub(super) fn recognise(program: &Path) -> Option<(Role, &Path)> {
    let folder = program.parent()?;
    let role = match (folder.file_name()?.to_str()?, program.file_name()?.to_str()) {
        (WRAPPERS, Some(RUSTC_WRAPPER)) => Role::RustcWrapper,
        (WRAPPERS, Some(RUSTDOC)) => Role::Rustdoc,
        (LINKERS, _) => Role::Linker,
        _ => return None,
    };
    Some((role, folder.parent()?))
}

pub(super) struct Shims {
    folder: PathBuf,
    pub(super) settings: Settings,
}

impl Shims {
    /// Each set of settings has its own folder, because a second build may start while Cargo
    /// still holds its lock for the first.
    pub(super) fn install(target_folder: &Path, settings: Settings) -> Result<Self, Error> {
        let text = serde_json::to_string_pretty(&settings)
            .map_err(|error| Error::file(target_folder)(error.into()))?;
        // A new pgokit at the same path takes over the old one's folder.
        let hash = xxh3_64(text.replace(&settings.stamp, "").as_bytes());
        let folder = target_folder.join(format!("{FOLDER}/{hash:016x}"));
        let (path, text) = (folder.join(SETTINGS), text.into_bytes());
        if fs::read(&path).ok().as_ref() != Some(&text) {
            fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
            output::write(&path, |out| out.write_all(&text)).map_err(Error::file(&path))?;
        }
        Ok(Self { folder, settings })
    }

    pub(super) fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(SETTINGS);
        let text = fs::read(&path).map_err(Error::file(&path))?;
        let settings = serde_json::from_slice(&text).map_err(|e| Error::damaged(&path, e))?;
        Ok(Self { folder: folder.to_owned(), settings })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn rustc_wrapper(&self) -> Result<PathBuf, Error> {
        self.link(WRAPPERS, RUSTC_WRAPPER.as_ref())
    }

    pub(super) fn rustdoc(&self) -> Result<PathBuf, Error> {
        self.link(WRAPPERS, RUSTDOC.as_ref())
    }

    /// A shim with the real linker's file name, from which rustc infers the linker's flavour.
    pub(super) fn linker(&self, real: &Path) -> Result<PathBuf, Error> {
        self.link(LINKERS, real.file_name().unwrap_or("cc".as_ref()))
    }

    fn link(&self, kind: &str, name: &OsStr) -> Result<PathBuf, Error> {
        let folder = self.folder.join(kind);
        fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        let path = folder.join(name);
        link_to_self(&path).map(|()| path)
    }
}

/// Makes `path` another name for this program.
pub(super) fn link_to_self(path: &Path) -> Result<(), Error> {
    let pgokit = env::current_exe().map_err(Error::file(Path::new("pgokit")))?;
    if fs::read_link(path).is_ok_and(|old| old != pgokit) {
        fs::remove_file(path).map_err(Error::file(path))?;
    }
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(&pgokit, path);
    #[cfg(not(unix))]
    let linked = fs::hard_link(&pgokit, path).or_else(|cause| match cause.kind() {
        io::ErrorKind::CrossesDevices => fs::copy(&pgokit, path).map(drop),
        _ => Err(cause),
    });
    match linked {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(Error::file(path)(cause)),
        _ => Ok(()),
    }
}
