//! Learns how Cargo would compile each crate, without compiling any.
//!
//! Stable Cargo cannot print its plan. So it builds into a temporary folder, with a rustc wrapper
//! that only notes its arguments, and with build scripts that do nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::launch::{Invocation, replace_program};
use super::rustc_args::RustcArgs;
use super::{Error, config, shims};
use crate::process;

/// The temporary folder, which Cargo passes on to the wrapper and to the build scripts.
const VARIABLE: &str = "PGOKIT_CARGO_DRY_RUN";
const WRAPPER: &str = "noting-wrapper";
const UNITS: &str = "units";

/// One run of rustc.
#[derive(Serialize, Deserialize)]
pub(super) struct Unit {
    /// See [`identity`].
    pub(super) identity: String,
    pub(super) name: String,
    pub(super) is_program: bool,
    /// The values of `-Cmetadata`, of which the first is Cargo's.
    pub(super) metadata: Vec<String>,
    /// Whether it is linked, and so shows the profile's LTO.
    pub(super) is_final: bool,
    pub(super) lto: Option<String>,
    pub(super) codegen_units: Option<u32>,
    /// Whether it is a build script or a procedural macro.
    runs_in_build: bool,
    stem: String,
    /// The stems of the crates that it uses.
    uses: Vec<String>,
}

/// What tells a crate from the others of the program, and is the same with and without `--target`.
/// Tests have a second copy of a library if the profile aborts on panic.
pub(super) fn identity(args: &RustcArgs) -> String {
    let package = ["CARGO_MANIFEST_DIR", "CARGO_BIN_NAME"].map(env::var_os);
    let is_example = args.out_dir().ends_with("examples");
    let types: BTreeSet<_> = args.all("--crate-type").collect();
    let options = ["--crate-name", "--test", "-Cpanic"].map(|name| args.last(name));
    format!("{package:?} {is_example} {types:?} {options:?}")
}

/// The crates of a build with these further `options`. Where one is compiled both for the program
/// and for a build script or macro, the program's comes first.
pub(super) fn units(
    invocation: &Invocation,
    options: &[String],
    parent: &Path,
) -> Result<Vec<Unit>, Error> {
    let scratch = tempfile::TempDir::with_prefix_in("dry-run-", parent);
    let scratch = scratch.map_err(Error::file(parent))?;
    let [wrapper, notes, target] = [WRAPPER, UNITS, "target"].map(|it| scratch.path().join(it));
    fs::create_dir(&notes).map_err(Error::file(&notes))?;
    shims::link_to_self(&wrapper)?;

    let mut cargo = invocation.line.cargo_that_only_builds();
    replace_program(&mut cargo, "rustc-wrapper", &wrapper);
    if invocation.config.has("build-dir") {
        cargo.arg("--config").arg(config::assignment("build-dir", &target));
    }
    cargo.args(options).arg("--target-dir").arg(&target).env(VARIABLE, scratch.path());
    process::answer(&mut cargo, "cargo build")?;

    let mut units = Vec::new();
    for entry in fs::read_dir(&notes).map_err(Error::file(&notes))? {
        let path = entry.map_err(Error::file(&notes))?.path();
        let text = fs::read(&path).map_err(Error::file(&path))?;
        units.push(serde_json::from_slice(&text).map_err(|e| Error::damaged(&path, e))?);
    }
    Ok(program_first(units))
}

fn program_first(mut units: Vec<Unit>) -> Vec<Unit> {
    let used: HashSet<_> = units.iter().flat_map(|unit| &unit.uses).collect();
    let candidates = || units.iter().filter(|unit| !unit.runs_in_build);
    let by_stem: HashMap<_, _> = candidates().map(|unit| (&unit.stem, unit)).collect();
    let mut pending: Vec<_> = candidates().filter(|unit| !used.contains(&unit.stem)).collect();
    let mut reached = HashSet::new();
    while let Some(unit) = pending.pop() {
        if reached.insert(unit.stem.clone()) {
            pending.extend(unit.uses.iter().filter_map(|stem| by_stem.get(stem)));
        }
    }
    units.retain(|unit| !unit.runs_in_build);
    units.sort_by_cached_key(|unit| (!reached.contains(&unit.stem), unit.stem.clone()));
    units
}

/// Stands in for rustc or for a build script, if `program` is part of a dry run.
pub(super) fn run_as_tool(program: &Path, arguments: &[OsString]) -> Option<Result<u8, Error>> {
    let folder = PathBuf::from(env::var_os(VARIABLE)?);
    let is_wrapper = program.strip_prefix(&folder).ok()? == Path::new(WRAPPER);
    Some(if is_wrapper { note(&folder, arguments) } else { Ok(0) })
}

fn note(folder: &Path, arguments: &[OsString]) -> Result<u8, Error> {
    let args = RustcArgs::parse(arguments);
    let (Some(_), Some(name)) = (args.last("--out-dir"), args.last("--crate-name")) else {
        // Cargo asks about the compiler.
        let mut rustc =
            Command::new(arguments.first().map_or("rustc".as_ref(), OsString::as_os_str));
        return Ok(process::become_program(rustc.args(arguments.iter().skip(1)))?);
    };
    let is_program = args.lists("--crate-type", "bin");
    let is_script =
        is_program && name.starts_with("build_script_") && env::var_os("CARGO_BIN_NAME").is_none();
    if is_script {
        let file = format!("{}{}", args.stem(), env::consts::EXE_SUFFIX);
        shims::link_to_self(&args.out_dir().join(file))?;
    }
    let stem_of = |library: &str| {
        let stem = Path::new(library.split_once('=')?.1).file_stem()?.to_str()?;
        Some(stem.strip_prefix("lib").unwrap_or(stem).to_owned())
    };
    let unit = Unit {
        identity: identity(&args),
        name: name.to_owned(),
        is_program: is_program || args.is_on("--test"),
        metadata: args.all("-Cmetadata").map(String::from).collect(),
        is_final: args.is_final(),
        lto: args.last("-Clto").map(String::from),
        codegen_units: args.last("-Ccodegen-units").and_then(|number| number.parse().ok()),
        runs_in_build: is_script || args.all("--extern").any(|library| library == "proc_macro"),
        stem: args.stem(),
        uses: args.all("--extern").filter_map(stem_of).collect(),
    };
    let notes = folder.join(UNITS);
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(&notes)?.keep()?.0;
        file.write_all(&serde_json::to_vec(&unit)?)
    };
    write().map(|()| 0).map_err(Error::file(&notes))
}
