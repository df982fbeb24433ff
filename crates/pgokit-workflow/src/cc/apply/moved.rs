//! A copy of the profile in which static functions have the names of this checkout.
//!
//! clang names a static function by its file, as the command spells that. The counters could be
//! given shorter names instead, but then no plain clang would find them, and ThinLTO would not
//! follow calls through pointers into other files.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_base::output;
use pgokit_base::symbol::split_file;
use pgokit_base::text::os_string;
use pgokit_profdata::merge::{Merged, OutputFormat, Rename};
use pgokit_profdata::{Build, NameHash, Profile};
use xxhash_rust::xxh3::xxh3_128;

use super::checkout;
use crate::build_mode::Application;
use crate::lookups::{Naming, in_other_file};

/// New names for files, by their names in the profile.
type Moves = BTreeMap<Vec<u8>, Vec<u8>>;

/// The profile with which to compile `sources`. Notes in `naming` which of them have moved.
pub(super) fn profile_for(
    application: &Application,
    sources: &[&OsStr],
    naming: &mut Naming,
) -> io::Result<PathBuf> {
    let original = &application.profile;
    if sources.is_empty() {
        return Ok(original.clone());
    }
    let list = made_once(original, "files", list_files)?;
    let list = fs::read(list)?;
    let files: BTreeSet<_> = list.split(|&byte| byte == 0).filter(|it| !it.is_empty()).collect();
    let names: Vec<_> = sources.iter().map(|it| naming.file_of(it.as_encoded_bytes())).collect();

    // A file that the command itself names is where it was.
    let free: Vec<_> = files.iter().filter(|it| !names.contains(it)).map(|it| path(it)).collect();
    let mut moves = Moves::new();
    for (source, &name) in sources.iter().zip(&names).filter(|(_, it)| !files.contains(*it)) {
        if let Some(old) = former_name(&free, source.as_ref()) {
            moves.entry(bytes(old)).or_insert_with(|| name.to_vec());
        }
    }
    if moves.is_empty() {
        return Ok(original.clone());
    }
    naming.moved = moves.iter().map(|(old, new)| (new.clone(), old.clone())).collect();

    // The other files go along, since calls through pointers name them. So one copy serves all
    // the commands that spell paths alike.
    for (new, old) in &naming.moved {
        let (old, new) = (path(old), path(new));
        let (old_root, new_root) = checkout::roots(&old, &new);
        for file in free.iter().filter(|file| file.is_absolute() == old.is_absolute()) {
            let Ok(rest) = file.strip_prefix(old_root) else { continue };
            let name = bytes(&new_root.join(rest));
            if !files.contains(&*name) && !names.contains(&&*name) {
                moves.entry(bytes(file)).or_insert(name);
            }
        }
    }
    let key = xxh3_128(format!("{moves:?}").as_bytes());
    made_once(original, &format!("{key:032x}.profdata"), |profile, out| {
        renamed(profile, &moves, out)
    })
}

fn former_name<'a>(files: &'a [PathBuf], source: &Path) -> Option<&'a Path> {
    // The file itself may be a link, whose own name is the one that counts.
    let here = env::current_dir().ok()?;
    let source = here.join(source).parent()?.canonicalize().ok()?.join(source.file_name()?);
    let project = source.ancestors().find(|folder| here.starts_with(folder))?;
    checkout::former_name(files, &source, project, &Path::exists)
}

fn path(name: &[u8]) -> PathBuf {
    os_string(name).into()
}

fn bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().to_vec()
}

/// A file beside `profile`, which the first compiler of the build to need it makes from that.
fn made_once(
    profile: &Path,
    extension: &str,
    make: impl FnOnce(Profile, &mut dyn Write) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let path = profile.with_extension(extension);
    if !path.exists() {
        let lock = File::create(profile.with_extension("lock"))?;
        // Without locks, the work is only repeated.
        let _ = lock.lock();
        if !path.exists() {
            let profile = Profile::read(profile).map_err(io::Error::other)?;
            output::write(&path, |out| make(profile, out))?;
        }
    }
    Ok(path)
}

/// Writes the files of the static functions, each followed by a zero byte.
fn list_files(profile: Profile, out: &mut dyn Write) -> io::Result<()> {
    let files: HashSet<_> = profile.names().filter_map(|name| split_file(name).0).collect();
    files.into_iter().try_for_each(|file| out.write_all(&[file, b"\0"].concat()))
}

fn renamed(profile: Profile, moves: &Moves, out: &mut dyn Write) -> io::Result<()> {
    let merged = Merged::from_profile(profile, "".as_ref(), &mut drop);
    let profile = merged.profile();
    let moved = |name| Some((name, in_other_file(name, moves.get(split_file(name).0?)?)));
    let names: BTreeMap<_, _> = profile.names().filter_map(moved).collect();
    let records = profile.functions().filter_map(|function| {
        Some(Rename { from: vec![function], to: vec![names.get(function.name())?] })
    });
    let records: Vec<_> = records.collect();
    let references = names.iter().map(|(old, new)| (NameHash::of(old), &new[..])).collect();
    let copy = merged.renamed(&records, &references, &Build::default(), "".as_ref(), &mut drop);
    copy.write(OutputFormat::Indexed(None), out, &mut drop)
}
