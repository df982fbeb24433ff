//! Records the shapes of each crate, and puts those of all its crates in a program or a library.
//!
//! A crate's shapes wait in its store, with a list of the stores of the crates that it uses. They
//! join the program after the link, so neither LTO nor stripping can lose them.

use std::collections::{BTreeSet, HashSet};
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_base::output;
use pgokit_instrument::Sampling;
use pgokit_shapes::{Error, Shapes, Stored, container};
use tempfile::TempDir;

use super::archive::{self, Contents, Member, UNIT_SUFFIX};
use super::crate_store::CrateStore;
use super::rustc_args::RustcArgs;
use super::shims::Settings;
use crate::build_mode::BuildMode;
use crate::logged;
use crate::shapes::{self, dump};

const SHAPES: &str = "shapes";
const USES: &str = "uses.json";

/// The recording of one crate.
pub(super) struct Recording<'a> {
    args: &'a RustcArgs,
    store: PathBuf,
    adds_lines: bool,
    sampling: Option<Sampling>,
    /// Where rustc prints.
    folder: PathBuf,
    _temporary: Option<TempDir>,
}

impl<'a> Recording<'a> {
    /// Adds its flags to `rustc`. `None` if the crate is to have no shapes, or cannot.
    pub(super) fn start(
        settings: &Settings,
        args: &'a RustcArgs,
        rustc: &mut Command,
    ) -> Option<Self> {
        if !is_wanted(settings, args) {
            return None;
        }
        let store = CrateStore::folder(args.out_dir(), &args.stem());
        logged(&store, fs::create_dir_all(&store))?;
        // rustc splits the option at spaces. A path that was used before could let a compiler cache
        // stand in for rustc, and a new one costs an incremental build its earlier work.
        let has_spaces =
            |path: &Path| path.to_str().is_none_or(|it| it.contains(char::is_whitespace));
        let parent = [store.clone(), env::temp_dir()].into_iter().find(|it| !has_spaces(it))?;
        let is_cached = settings.wrapper.is_some() && args.last("-Cincremental").is_none();
        let temporary = (parent != store || is_cached)
            .then(|| tempfile::Builder::new().prefix("pgokit-ir-").tempdir_in(&parent));
        let temporary = logged(&parent, temporary.transpose())?;
        let folder = temporary.as_ref().map_or(&*store, TempDir::path).join("ir");
        // A run that was killed may have left some.
        let _ = fs::remove_dir_all(&folder);

        for option in dump::to_folder(&folder) {
            rustc.arg(OsString::from_iter(["-Cllvm-args=".into(), option]));
        }
        let lines = added_lines(settings, args);
        rustc.args(lines.map(|level| format!("-Cdebuginfo={level}")));
        let sampling = settings.sampler.as_ref().map(|sampler| sampler.sampling);
        let adds_lines = lines.is_some();
        Some(Self { args, store, adds_lines, sampling, folder, _temporary: temporary })
    }

    /// Keeps what rustc has printed, once it has succeeded.
    pub(super) fn finish(self) {
        logged(&self.store, self.keep().and_then(|()| self.deliver()));
    }

    fn keep(&self) -> Result<(), Error> {
        let libraries = self.args.all("--extern").filter_map(|library| library.split_once('='));
        let uses = libraries.filter_map(|(_, path)| CrateStore::folder_beside(path.as_ref()));
        let uses = serde_json::to_vec(&Vec::from_iter(uses)).map_err(io::Error::other)?;
        fs::write(self.store.join(USES), uses)?;

        let path = self.store.join(SHAPES);
        let earlier = self.args.last("-Cincremental").and_then(|_| fs::read(&path).ok());
        let mut shapes = logged(&self.store, dump::take_folder(&self.folder)).unwrap_or_default();
        // An incremental build prints only the codegen units that have changed.
        if let Some(mut earlier) = earlier.and_then(|bytes| Shapes::decode(&bytes).ok()) {
            let new: HashSet<_> = shapes.iter().map(|shape| shape.name.clone()).collect();
            earlier.retain(|shape| !new.contains(&shape.name));
            shapes.merge(earlier);
        }
        shapes::mark(&mut shapes, self.sampling);
        Ok(fs::write(path, shapes.encode())?)
    }

    /// Gives each program and library that rustc has made the shapes of all its crates.
    fn deliver(&self) -> Result<(), Error> {
        let (args, stem) = (self.args, self.args.stem());
        if !args.is_final() {
            return Ok(());
        }
        let makes = |kind| !args.is_on("--test") && args.lists("--crate-type", kind);
        let stores = self.stores();
        let program = (args.is_on("--test") || makes("bin")).then(|| stem.clone());
        let library = (makes("cdylib") || makes("dylib")).then(|| format!("lib{stem}.so"));
        for path in program.into_iter().chain(library).map(|name| args.out_dir().join(name)) {
            shapes::attach(&path, &shapes_in(&stores))?;
            shapes::remember(&path);
            if self.adds_lines {
                // rustc adds this for any debug information, and it outlasts stripping.
                let mut file = File::options().read(true).write(true).open(&path)?;
                container::rename_section(&mut file, ".debug_gdb_scripts", ".pgokit.unused")?;
            }
        }
        if makes("staticlib") {
            attach_to_archive(&args.out_dir().join(format!("lib{stem}.a")), &stores)?;
        }
        Ok(())
    }

    /// The crate's store, and those of all crates that it depends on.
    fn stores(&self) -> BTreeSet<PathBuf> {
        let (mut stores, mut pending) = (BTreeSet::new(), vec![self.store.clone()]);
        while let Some(store) = pending.pop() {
            if stores.insert(store.clone()) {
                let uses = fs::read(store.join(USES)).unwrap_or_default();
                pending.extend(serde_json::from_slice::<Vec<PathBuf>>(&uses).unwrap_or_default());
            }
        }
        stores
    }
}

fn is_wanted(settings: &Settings, args: &RustcArgs) -> bool {
    matches!(&settings.build_mode, BuildMode::Instrument(it) if it.shapes)
        && settings.llvm_release.is_some_and(|release| release >= dump::FOLDER_RELEASE)
        && args.lists("--emit", "link")
        && args.last("--target").is_some_and(shapes::suits_target)
        && !args.all("-Cllvm-args").flat_map(str::split_whitespace).any(dump::clashes)
}

/// The level of debug information that gives source lines to a crate for which the user wants none.
///
/// Line directives describe no function, so no debugger uses them. But LTO may inline them into code
/// that has true debug information, so it gets line tables, if the link is to strip those.
pub(super) fn added_lines(settings: &Settings, args: &RustcArgs) -> Option<&'static str> {
    let has_none = args.last("-Cdebuginfo").is_none_or(|level| matches!(level, "0" | "none"));
    if !is_wanted(settings, args) || !has_none || args.is_on("-Csplit-debuginfo") {
        return None;
    }
    if args.last("-Cembed-bitcode").is_some() && !args.is_on("-Cembed-bitcode") {
        return Some("line-directives-only");
    }
    matches!(args.last("-Cstrip"), Some("debuginfo" | "symbols")).then_some("line-tables-only")
}

fn shapes_in<'a>(stores: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    let mut all = Stored::default();
    for path in stores.into_iter().map(|store| store.join(SHAPES)) {
        let stored = fs::read(&path).ok().and_then(|bytes| logged(&path, Stored::parse(&bytes)));
        all.merge(stored.unwrap_or_default());
    }
    all.to_bytes()
}

/// A linker may take any one of a crate's objects, so each gets the crate's shapes. The shapes of
/// crates that LTO has absorbed go with those of every other.
fn attach_to_archive(path: &Path, stores: &BTreeSet<PathBuf>) -> io::Result<()> {
    let bytes = fs::read(path)?;
    let Contents { bitcode, native } = Contents::parse(path, &bytes).map_err(io::Error::other)?;
    let members: Vec<_> = native.into_iter().chain(bitcode).collect();
    let is_of = |member: &Member, store: &PathBuf| {
        member.name.ends_with(UNIT_SUFFIX)
            && store.file_stem() == Some(member.crate_stem().as_ref())
    };
    let absorbed = stores.iter().filter(|store| !members.iter().any(|it| is_of(it, store)));
    let absorbed: Vec<_> = absorbed.collect();
    let mut contents = Vec::new();
    for member in &members {
        let mut content = Cursor::new(member.data.to_vec());
        let own = stores.iter().find(|store| is_of(member, store));
        if own.is_some() || member.crate_stem() == archive::LTO_STEM {
            container::attach(&mut content, &shapes_in(absorbed.iter().copied().chain(own)))?;
        }
        contents.push(content.into_inner());
    }
    let members =
        members.into_iter().zip(&contents).map(|(it, data)| Member { name: it.name, data });
    let archive = archive::build(members);
    output::write(path, |out| out.write_all(&archive))
}
