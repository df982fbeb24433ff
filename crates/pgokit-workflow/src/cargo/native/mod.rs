//! The C and C++ that build scripts compile.
//!
//! `CC`, `CXX` and their variants for a target name a stand-in, which is a link to pgokit:
//!
//! ```text
//! build script -> stand-in -+-> clang, as in `pgokit cc`     an object of the program, in OUT_DIR
//!                           +-> the user's compiler          all else, and what clang refuses
//! ```
//!
//! `stand_in` is that program, and `choice` finds the clang. `journal` remembers what each script
//! compiled, and `survey` tells what stayed uncounted.

mod choice;
mod journal;
mod stand_in;
mod survey;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pgokit_base::{output, text};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub(super) use self::stand_in::run_as_tool;
pub(super) use self::survey::Survey;
use super::Error;
use super::launch::Invocation;
use super::shims::{self, Shims};
use crate::toolchain;

const FOLDER: &str = "compilers";
/// How a stand-in's name starts. The `cc` crate reads meaning into `clang`, `cl` and `zig`.
const PREFIX: &str = "pgokit-native-";
/// The folder of the build's settings. It is not part of a stand-in's name, since a new name would
/// make the scripts of build dependencies run again.
const SETTINGS_VARIABLE: &str = "PGOKIT_CARGO_SETTINGS";

/// Each language's variable, its default compiler, and whether it is C++.
const LANGUAGES: [(&str, &str, bool); 2] = [("CC", "cc", false), ("CXX", "c++", true)];

/// The compiler that a script would have had without pgokit. It is kept beside its stand-in.
#[derive(Serialize, Deserialize)]
struct Original {
    /// Perhaps a launcher, then the compiler, then its flags.
    words: Vec<OsString>,
    is_cxx: bool,
    /// Whether the user chose it, so that no other may take its place.
    is_named: bool,
}

impl Original {
    fn named(value: &OsStr, is_cxx: bool) -> Option<Self> {
        let words = match Path::new(value).is_file() {
            true => vec![value.to_owned()],
            false => text::words(value.as_encoded_bytes())?
                .iter()
                .map(|it| text::os_string(it))
                .collect(),
        };
        // Inside another `pgokit cargo`, the variable names that one's stand-in.
        match stand_in::recognise(words.first()?.as_ref()) {
            Some(outer) => Self::of(&outer).ok(),
            None => Some(Self { words, is_cxx, is_named: true }),
        }
    }

    fn of(stand_in: &Path) -> Result<Self, Error> {
        let path = stand_in.with_added_extension("json");
        let text = fs::read(&path).map_err(Error::file(&path))?;
        serde_json::from_slice(&text).map_err(|cause| Error::damaged(&path, cause))
    }

    fn command(&self) -> Command {
        let mut command =
            Command::new(self.words.first().map_or("cc".as_ref(), OsString::as_os_str));
        command.args(self.words.iter().skip(1));
        command
    }

    /// The compiler without its launcher, and its flags.
    fn compiler(&self) -> Option<(PathBuf, &[OsString])> {
        let is_flag = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
        let (leading, flags) =
            self.words.split_at(self.words.iter().position(is_flag).unwrap_or(self.words.len()));
        Some((leading.last()?.into(), flags))
    }

    fn is_clang(&self) -> bool {
        let banner = self.compiler().and_then(|(it, _)| toolchain::version_line(&it, "--version"));
        banner.is_some_and(|banner| banner.contains("clang version "))
    }

    fn install(&self, folder: &Path) -> Result<PathBuf, Error> {
        let text = serde_json::to_vec(self).map_err(|it| Error::file(folder)(it.into()))?;
        let path = folder.join(format!("{PREFIX}{:016x}", xxh3_64(&text)));
        let facts = path.with_added_extension("json");
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        if !facts.exists() {
            output::write(&facts, |out| out.write_all(&text)).map_err(Error::file(&facts))?;
        }
        shims::link_to_self(&path).map(|()| path)
    }
}

/// Gives `cargo` the stand-ins, and makes it run again the scripts that compiled for another build.
///
/// With `for_defaults`, there are stand-ins even where the user has named no compiler.
pub(super) fn prepare(
    invocation: &Invocation,
    shims: &Shims,
    target_folder: &Path,
    for_defaults: bool,
    cargo: &mut Command,
) -> Result<(), Error> {
    let named = LANGUAGES.iter().flat_map(|(base, ..)| variables(invocation, base));
    let named: Vec<_> = named.map(|variable| invocation.config.variable(&variable)).collect();
    journal::remove_outdated(&shims.settings, &format!("{named:?}"))?;
    let folder = target_folder.join(FOLDER);
    let mut originals = originals(invocation, for_defaults);
    // Make and shells take `$CC` unquoted, so an odd path gives way to a name on PATH.
    let is_plain = |it: char| it.is_alphanumeric() || "/._-+".contains(it);
    let is_plain = folder.to_str().is_some_and(|path| path.chars().all(is_plain));
    if !is_plain && !originals.is_empty() {
        let old = env::var_os("PATH").unwrap_or_default();
        match env::join_paths(env::split_paths(&old).chain([folder.clone()])) {
            Ok(path) => _ = cargo.env("PATH", path),
            Err(_) => originals.clear(),
        }
    }
    for (variable, original) in originals {
        let path = original.install(&folder)?;
        let value = if is_plain { &path } else { Path::new(path.file_name().unwrap_or_default()) };
        invocation.config.set_variable(cargo, &variable, value);
        cargo.env(SETTINGS_VARIABLE, shims.folder());
    }
    Ok(())
}

fn is_native(invocation: &Invocation) -> bool {
    invocation.rustc.host().is_ok_and(|host| invocation.targets == [host])
}

/// `base`, which is `CC` or `CXX`, and the variables that the `cc` crate reads before it.
fn variables(invocation: &Invocation, base: &str) -> Vec<String> {
    let spellings =
        invocation.targets.iter().flat_map(|it| [it.clone(), it.replace(['-', '.'], "_")]);
    let kind = if is_native(invocation) { "HOST" } else { "TARGET" };
    let specific = spellings.map(|target| format!("{base}_{target}"));
    specific.chain([format!("{kind}_{base}"), base.to_owned()]).collect()
}

/// The variables to replace, each with what it stood for.
fn originals(invocation: &Invocation, for_defaults: bool) -> Vec<(String, Original)> {
    // Elsewhere the `cc` crate goes by the compiler's file name.
    let is_usual = |target: &String| {
        let systems = ["-linux-gnu", "-linux-musl", "bsd", "-apple-darwin"];
        cfg!(unix) && systems.iter().any(|system| target.contains(system))
    };
    if !invocation.targets.iter().all(is_usual) {
        return Vec::new();
    }
    let (mut found, mut unnamed, mut names_other) = (Vec::new(), Vec::new(), false);
    for (base, default, is_cxx) in LANGUAGES {
        for variable in variables(invocation, base) {
            let value = invocation.config.variable(&variable);
            match value.and_then(|value| Original::named(&value, is_cxx)) {
                Some(original) if !original.is_named || original.is_clang() => {
                    found.push((variable, original));
                }
                Some(_) => names_other = true,
                None if variable == base && toolchain::on_path(default).is_some() => {
                    let words = vec![default.into()];
                    unnamed.push((variable, Original { words, is_cxx, is_named: false }));
                }
                None => {}
            }
        }
    }
    // For another target, the default is whatever each script makes of its name.
    if for_defaults && is_native(invocation) && !names_other {
        found.extend(unnamed);
    }
    found
}
