//! Gives functions the symbols that they have in the user's ordinary build.
//!
//! pgokit passes `--target`, since only then does Cargo compile build scripts and macros apart
//! from the program. But Cargo hashes that option into `-Cmetadata`, and rustc hashes that into
//! every symbol. So a [dry run](super::dry_run) without the option finds each crate's ordinary
//! value, and the wrapper puts that in the place of Cargo's.
//!
//! The values travel in one variable for each crate, so that Cargo rebuilds just the crates whose
//! value has changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use pgokit_base::symbol::{crate_of_unit, split_file};
use pgokit_profdata::Profile;
use xxhash_rust::xxh3::xxh3_64;

use super::Error;
use super::dry_run::{self, Unit};
use super::launch::Invocation;
use super::rustc_args::RustcArgs;
use crate::process;

/// How many of a profile's crates are tried before it is taken to fit neither kind of build.
const MAX_TRIED: usize = 8;

fn variable(identity: &str) -> String {
    format!("PGOKIT_CARGO_CRATE_{:016X}", xxh3_64(identity.as_bytes()))
}

/// Hands the ordinary build's `units` to the wrapper.
pub(super) fn send(units: &[Unit], cargo: &mut Command) {
    // Of two with one identity, the first must win.
    for unit in units.iter().rev() {
        cargo.envs(unit.metadata.first().map(|value| (variable(&unit.identity), value)));
    }
}

/// Has `compile` run with the ordinary `-Cmetadata` among `arguments`.
pub(super) fn as_ordinary(
    arguments: &[OsString],
    args: &RustcArgs,
    compile: impl FnOnce(&[OsString]) -> Result<u8, Error>,
) -> Result<u8, Error> {
    let variable = variable(&dry_run::identity(args));
    let (Some(old), Ok(new)) = (args.all("-Cmetadata").next(), env::var(&variable)) else {
        // Cargo shows what a compiler prints. If that fails, there is nobody to tell.
        let _ = writeln!(
            io::stderr(),
            "warning: Cargo did not plan {} without --target, so its profile may not fit such a \
             build; give both builds the same --target",
            args.last("--crate-name").unwrap_or_default()
        );
        return compile(arguments);
    };
    let [old, assignment] = [old, &new].map(|value| format!("metadata={value}"));
    let mut arguments = arguments.to_vec();
    for word in &mut arguments {
        if *word == *old {
            *word = assignment.clone().into();
        } else if let Some(path) = word.to_str().and_then(|word| word.strip_prefix('@'))
            && let Ok(text) = fs::read_to_string(path)
            && text.lines().any(|line| line == old)
        {
            // The file is Cargo's, made for this one command.
            fs::write(path, text.replace(&old, &assignment)).map_err(Error::file(path.as_ref()))?;
        }
    }
    let status = compile(&arguments)?;
    if status == 0 && args.lists("--emit", "dep-info") {
        let path = args.out_dir().join(format!("{}.d", args.stem()));
        let file = File::options().append(true).open(&path);
        let line = format!("\n# env-dep:{variable}={new}\n");
        file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(Error::file(&path))?;
    }
    Ok(status)
}

/// Whether `profile` comes from a build with the host as its `--target`, as cargo-pgo's do.
///
/// The names of its local functions show each crate's id, which rustc can be asked for.
pub(super) fn is_from_named_target(
    profile: &Profile,
    invocation: &Invocation,
    ordinary: &[Unit],
    with_target: impl FnOnce() -> Result<Vec<Unit>, Error>,
    scratch: &Path,
) -> bool {
    let mut ids = BTreeMap::<&str, BTreeSet<&str>>::new();
    let mut sizes = BTreeMap::<&str, usize>::new();
    let files = profile.functions().filter_map(|it| str::from_utf8(split_file(it.name()).0?).ok());
    for file in files {
        if let Some((name, id)) = crate_of_unit(file).zip(crate_id(file)) {
            ids.entry(name).or_default().insert(id);
            *sizes.entry(name).or_default() += 1;
        }
    }
    let fits = |units: &[Unit]| {
        let mut present: Vec<_> = units.iter().filter(|it| ids.contains_key(&*it.name)).collect();
        present.sort_by_key(|unit| Reverse(sizes[&*unit.name]));
        present.iter().take(MAX_TRIED).any(|unit| {
            let id = id_of(unit, invocation, scratch);
            id.is_some_and(|id| ids[&*unit.name].contains(&*id))
        })
    };
    !ids.is_empty() && !fits(ordinary) && with_target().is_ok_and(|units| fits(&units))
}

/// `app.5f2c` of `app.5f2c-cgu.3`.
fn crate_id(codegen_unit: &str) -> Option<&str> {
    Some(codegen_unit.split_once("-cgu.")?.0)
}

/// Compiles an empty crate of the same name and metadata.
fn id_of(unit: &Unit, invocation: &Invocation, scratch: &Path) -> Option<String> {
    let folder = tempfile::tempdir_in(scratch).ok()?;
    let [source, ir] = ["empty.rs", "empty.ll"].map(|name| folder.path().join(name));
    fs::write(&source, "pub fn main() {}").ok()?;
    let mut rustc = invocation.rustc_command();
    let kind = if unit.is_program { "bin" } else { "lib" };
    rustc.args(["--crate-name", &unit.name, "--crate-type", kind, "--emit=llvm-ir"]);
    rustc.args(unit.metadata.iter().map(|value| format!("-Cmetadata={value}")));
    process::answer(rustc.arg(&source).arg("-o").arg(&ir), "rustc").ok()?;
    let text = fs::read_to_string(ir).ok()?;
    let name = text.lines().find_map(|line| line.strip_prefix("source_filename = \""))?;
    crate_id(name).map(String::from)
}
