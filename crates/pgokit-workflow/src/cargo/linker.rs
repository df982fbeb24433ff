//! Stands in front of the linker. It adds the runtime, and machine code in place of bitcode.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use xxhash_rust::xxh3::Xxh3;

use super::Error;
use super::archive::{self, Contents, UNIT_SUFFIX};
use super::convert::{Converter, Recipe};
use super::crate_store::{CrateStore, IfBusy};
use super::link_line::LinkLine;
use super::rustc_args::RustcArgs;
use super::shims::Settings;
use super::workers::Workers;
use crate::process;

const REQUEST_VARIABLE: &str = "PGOKIT_CARGO_LINK";

/// What the wrapper tells the linker shim, through rustc's environment.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    linker: String,
    /// For the crate that is being linked.
    recipe: Recipe,
    /// The object of pgokit's profile runtime.
    runtime: Option<PathBuf>,
    /// The file for what LLVM says.
    messages: PathBuf,
    /// Whether a plain build would keep the code that nothing uses.
    keeps_dead_code: bool,
}

impl Request {
    pub(super) fn of(settings: &Settings, args: &RustcArgs, runtime: Option<PathBuf>) -> Self {
        let default = match args.last("-Clinker-flavor") {
            Some("ld") => "ld",
            Some("ld.lld") => "lld",
            _ => "cc",
        };
        let linker = args.last("-Clinker").unwrap_or(default).into();
        let keeps_dead_code = args.is_on("-Clink-dead-code")
            || args.lists("--crate-type", "dylib")
            || args
                .all("-Clink-arg")
                .chain(args.all("-Clink-args"))
                .any(|it| it.contains("gc-sections"));
        let (recipe, messages) = (Recipe::of(settings, args), messages_file(args));
        Self { linker, recipe, runtime, messages, keeps_dead_code }
    }

    pub(super) fn linker(&self) -> &Path {
        Path::new(&self.linker)
    }

    pub(super) fn send(&self, rustc: &mut Command) {
        rustc.env(REQUEST_VARIABLE, serde_json::to_string(self).unwrap_or_default());
    }

    fn receive() -> Option<Self> {
        serde_json::from_str(&env::var(REQUEST_VARIABLE).ok()?).ok()
    }
}

/// Where the linker shim leaves LLVM's messages for the wrapper, since rustc hides a linker's.
pub(super) fn messages_file(args: &RustcArgs) -> PathBuf {
    CrateStore::folder(args.out_dir(), &args.stem()).join("messages")
}

pub(super) fn link(
    settings: &Settings,
    arguments: Vec<OsString>,
    workers: &Workers,
) -> Result<u8, Error> {
    let Some(request) = Request::receive() else {
        return Err(Error::refused(
            "pgokit's linker shim",
            "was started without the environment that its rustc wrapper sets",
            "build through `pgokit cargo`, with no wrapper of your own that clears the environment",
        ));
    };
    let mut line = LinkLine::parse(arguments)?;
    let scratch = scratch_beside(line.output())?;
    if let Some(object) = &request.runtime {
        line.add_first(object);
        pgokit_instrument::runtime::linker_options().for_each(|option| line.add(&option));
    }
    let Some(sampler) = &settings.sampler else {
        return Ok(process::wait_for(&mut line.command(request.linker(), scratch.path())?)?);
    };
    line.remove_plugin_options();
    let link = Link {
        converter: Converter::new(sampler, &request.recipe)?,
        recipe: &request.recipe,
        stamp: &settings.stamp,
        scratch: scratch.path(),
    };

    let [units, rlibs] = [UNIT_SUFFIX, ".rlib"].map(|suffix| {
        let mut inputs = line.files_ending(suffix);
        inputs.retain(|path| archive::holds_bitcode(path));
        inputs
    });
    let replacements = match request.recipe.thin_lto && !units.is_empty() {
        true => link.convert_together(&units, &rlibs)?,
        false => link.convert_apart(&units, &rlibs, workers)?,
    };
    // A doctest has no store, and nobody who would show its messages.
    let _ = fs::write(&request.messages, link.converter.into_messages());
    for (original, replacement) in replacements {
        line.replace(original, &replacement);
    }
    units.iter().skip(1).for_each(|unit| line.remove(unit));
    run(&request, line, scratch.path())
}

/// A folder named after the output, so that repeating an interrupted link clears up after it.
fn scratch_beside(output: &Path) -> Result<TempDir, Error> {
    let path = output.with_added_extension("pgokit-link");
    let _ = fs::remove_dir_all(&path);
    let (parent, name) = (path.parent().unwrap_or(&path), path.file_name().unwrap_or_default());
    let scratch = tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in(parent);
    scratch.map_err(Error::file(&path))
}

/// Runs the real linker.
///
/// rustc turns `--gc-sections` off for an instrumented build, which then holds all of the standard
/// library. It is turned on again, though the records of dead functions stay in the profile, and so
/// their code stays too. That code may need a symbol that nothing defines, where the plain build
/// links. So a link that fails is tried again without them.
fn run(request: &Request, line: LinkLine, scratch: &Path) -> Result<u8, Error> {
    let link = |options: &[&str]| {
        let mut line = line.clone();
        options.iter().for_each(|option| line.add(option));
        Ok::<_, Error>(process::capture(&mut line.command(request.linker(), scratch)?)?)
    };
    let mut output =
        link(if request.keeps_dead_code { &[] } else { &["--gc-sections", "-znostart-stop-gc"] })?;
    if !output.status.success() {
        output = link(&["--gc-sections"])?;
    }
    // If rustc no longer listens, there is nobody to tell.
    let _ = io::stdout().write_all(&output.stdout);
    let _ = io::stderr().write_all(&output.stderr);
    Ok(process::exit_code(output.status))
}

/// Inputs of the link, each with the file to use in its place.
type Replacements<'a> = Vec<(&'a Path, PathBuf)>;

struct Link<'a> {
    converter: Converter,
    recipe: &'a Recipe,
    stamp: &'a str,
    scratch: &'a Path,
}

impl Link<'_> {
    /// Makes one object of each crate. The first of the linked crate's `units` stands for all.
    fn convert_apart<'a>(
        &self,
        units: &'a [PathBuf],
        rlibs: &'a [PathBuf],
        workers: &Workers,
    ) -> Result<Replacements<'a>, Error> {
        let mut pending: Vec<_> = rlibs.iter().map(PathBuf::as_path).collect();
        // The largest go first, so that no thread is left with one at the end.
        pending.sort_by_cached_key(|path| Reverse(fs::metadata(path).map_or(0, |m| m.len())));
        pending.splice(..0, units.first().map(PathBuf::as_path));

        let mut replacements = Vec::new();
        // Links that run at once need the same crates, and so share the work.
        for if_busy in [IfBusy::Skip, IfBusy::Wait] {
            let converted = workers.map(&pending, |&path| match units.first() {
                Some(first) if first == path => self.object(path, units, &[]).map(Some),
                _ => self.rlib(path, if_busy),
            })?;
            for (path, replacement) in std::mem::take(&mut pending).into_iter().zip(converted) {
                match replacement {
                    Some(replacement) => replacements.push((path, replacement)),
                    None => pending.push(path),
                }
            }
        }
        Ok(replacements)
    }

    /// Makes one object of all the bitcode, and leaves each rlib with only its native members.
    fn convert_together<'a>(
        &self,
        units: &'a [PathBuf],
        rlibs: &'a [PathBuf],
    ) -> Result<Replacements<'a>, Error> {
        let archives = read_all(rlibs)?;
        let (mut replacements, mut upstream) = (Vec::new(), Vec::new());
        for (path, bytes) in rlibs.iter().zip(&archives) {
            let Contents { bitcode, native } = Contents::parse(path, bytes)?;
            upstream.extend(bitcode.iter().map(|unit| unit.data));
            replacements.push((path.as_path(), self.temporary(path, &archive::build(native))?));
        }
        if let Some(first) = units.first() {
            replacements.push((first, self.object(first, units, &upstream)?));
        }
        Ok(replacements)
    }

    fn object(&self, name: &Path, units: &[PathBuf], upstream: &[&[u8]]) -> Result<PathBuf, Error> {
        let own = read_all(units)?;
        let modules: Vec<_> =
            own.iter().map(Vec::as_slice).chain(upstream.iter().copied()).collect();
        self.temporary(name, &self.converter.object(name, &modules, self.recipe)?)
    }

    fn rlib(&self, path: &Path, if_busy: IfBusy) -> Result<Option<PathBuf>, Error> {
        let bytes = fs::read(path).map_err(Error::file(path))?;
        let Some(store) = CrateStore::beside(path)? else {
            return self
                .temporary(path, &self.converter.rlib(path, &bytes, self.recipe)?)
                .map(Some);
        };
        let job = self.converter.job(&store.recipe);
        let mut key = Xxh3::new();
        key.update(format!("{} {job:?} {:?}", self.stamp, self.recipe.llvm_options).as_bytes());
        key.update(&bytes);
        store.archive(key.digest128(), if_busy, || self.converter.rlib(path, &bytes, &store.recipe))
    }

    /// Writes a file with the name of `original`, which lasts until the link ends.
    fn temporary(&self, original: &Path, bytes: &[u8]) -> Result<PathBuf, Error> {
        let path = self.scratch.join(original.file_name().unwrap_or_default());
        fs::write(&path, bytes).map_err(Error::file(&path))?;
        Ok(path)
    }
}

fn read_all(paths: &[PathBuf]) -> Result<Vec<Vec<u8>>, Error> {
    paths.iter().map(|path| fs::read(path).map_err(Error::file(path))).collect()
}
