//! What the sources were when a program was built for perf.
//!
//! A sample profile counts lines from each function's first, and holds nothing that would show an
//! edit. So the merged profile gets these notes, as JSON in its [trailer].

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};
use pgokit_base::diagnostic::Boxed;
use pgokit_base::input;
use pgokit_base::symbol::UNIQUE;
use pgokit_binary::Binary;
use pgokit_lines::{Extents, File, Source, Sources, tag};
use pgokit_sampleprof::{Profile, trailer};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::optimize::Error;

const VERSION: u32 = 1;

/// Paths of files are from the working folder, so that they hold in another checkout.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Notes {
    /// By their names in the profile. Until there is one, each has the whole [tag] of its file.
    pub(super) functions: BTreeMap<String, Text>,
    /// The files whose absolute paths clang has hashed into names, by those paths.
    pub(super) units: BTreeMap<String, String>,
}

/// A function's lines, from its first to the last that has code.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Text {
    pub(super) file: String,
    /// The number of the first, from 1.
    pub(super) line: u32,
    pub(super) hashes: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl Notes {
    /// Reads the sources of the `wanted` functions. Also returns the files that are known to have
    /// changed since they were compiled, of which it is too late to take notes.
    pub(super) fn take(
        binary: &Binary,
        wanted: &dyn Fn(&[u8]) -> bool,
    ) -> Result<(Self, Vec<PathBuf>), Boxed> {
        let Extents { files, functions, .. } = Extents::of(binary, wanted)?;
        let suffixes = HashSet::<_>::from_iter(functions.keys().filter_map(|it| suffix_in(it)));
        let (mut notes, mut changed) = (Self::default(), Vec::new());
        let (sources, mut texts) = (Sources::new(Vec::new(), Vec::new()), Vec::new());
        for file in &files {
            let source = sources.read(file).ok();
            let path = source.as_ref().and_then(|it| from_here(&it.path));
            let unit = str::from_utf8(&file.path).ok();
            let unit = unit.filter(|it| suffixes.contains(suffix_of(it).as_bytes()));
            notes.units.extend(unit.map(String::from).zip(path.clone()));
            changed.extend(source.iter().filter(|it| it.is_changed).map(|it| it.path.clone()));
            texts.push(path.zip(source.filter(|it| it.caution().is_none()).as_ref().map(hashes)));
        }
        for (name, extents) in &functions {
            for (start, &last) in extents {
                // Nothing tells apart two functions of one name in one file.
                let is_alone = extents.keys().filter(|it| it.file == start.file).count() == 1;
                let text =
                    texts[start.file].as_ref().filter(|_| is_alone).and_then(|(file, all)| {
                        let hashes = all.get(start.line as usize - 1..last as usize)?.to_vec();
                        Some(Text { file: file.clone(), line: start.line, hashes })
                    });
                let name = [name, &[tag::MARK][..], &tag::of(&files[start.file].path)].concat();
                notes.functions.extend(String::from_utf8(name).ok().zip(text));
            }
        }
        Ok((notes, changed))
    }

    /// Those of a stored profile. One that pgokit did not make has none.
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let file = input::read(path).map_err(Error::file(path))?;
        let Some(json) = trailer::split(&file).1 else { return Ok(Self::default()) };
        let refuse = |cause: &dyn std::fmt::Display, hint| {
            Error::new(format!("{}: its notes on the sources {cause}", path.display()), hint)
        };
        let damaged = |cause| refuse(&format!("are damaged: {cause}"), "copy it again");
        let Versioned::<serde::de::IgnoredAny> { version, .. } =
            serde_json::from_slice(json).map_err(damaged)?;
        if version != VERSION {
            return Err(refuse(&format!("are of version {version}"), "upgrade pgokit"));
        }
        serde_json::from_slice(json).map_err(damaged)
    }

    /// Whether they have different lines for any function.
    pub(super) fn contradict(&self, other: &Self) -> bool {
        let mut texts = self.functions.iter();
        texts.any(|(name, own)| other.functions.get(name).is_some_and(|it| it.hashes != own.hashes))
    }

    /// Keeps what it has of a function that both have.
    pub(super) fn add(&mut self, mut other: Self) {
        other.functions.append(&mut self.functions);
        other.units.append(&mut self.units);
        *self = other;
    }

    /// What concerns `profile`, under the names that it has.
    pub(super) fn of(mut self, profile: &Profile) -> Self {
        // Probes have checksums, and do not depend on lines.
        let names = profile.names.ids().filter(|_| !profile.traits.probes);
        let texts = names.filter_map(|id| {
            let name = String::from_utf8(profile.names.get(id).bytes().into_owned()).ok()?;
            let text = self.functions.get(&name).or_else(|| self.only_one_named(&name))?;
            Some((name, text.clone()))
        });
        self.functions = texts.collect();
        self
    }

    /// Adds them to an encoded profile.
    pub(super) fn attach(self, encoded: &mut Vec<u8>) -> Result<(), Error> {
        if !self.functions.is_empty() || !self.units.is_empty() {
            let json = serde_json::to_vec(&Versioned { version: VERSION, content: self });
            trailer::append(encoded, &json.map_err(|cause| Error::new(cause, "record again"))?);
        }
        Ok(())
    }

    fn only_one_named(&self, name: &str) -> Option<&Text> {
        let (plain, wanted) = tag::split(name.as_bytes());
        let start = format!("{}{}", &name[..plain.len()], char::from(tag::MARK));
        let named = self.functions.range(start.clone()..);
        let named = named.map_while(|(key, text)| Some((key.strip_prefix(&start)?, text)));
        let fits =
            |whole: &str| wanted.is_none_or(|it| tag::ends(whole.as_bytes()).any(|end| end == it));
        let mut found = named.filter(|(whole, _)| fits(whole));
        found.next().filter(|_| found.next().is_none()).map(|(_, text)| text)
    }
}

/// What clang adds to the local names of the source that it is given as `path`.
pub(super) fn suffix_of(path: &str) -> String {
    format!("{UNIQUE}{}", u128::from_be_bytes(Md5::digest(path).into()))
}

pub(super) fn suffix_in(name: &[u8]) -> Option<&[u8]> {
    pgokit_base::symbol::unique_suffix(name).map(|at| &name[at..])
}

/// Today's path of a file in the notes. A run may start in a folder within the project.
pub(super) fn find(file: &str) -> Option<PathBuf> {
    env::current_dir().ok()?.ancestors().find_map(|folder| folder.join(file).canonicalize().ok())
}

/// The hashes of that file's lines as they are today.
pub(super) fn hashes_today(file: &str) -> Option<Vec<u32>> {
    let file = File { path: find(file)?.as_os_str().as_encoded_bytes().into(), ..File::default() };
    Sources::default().read(&file).ok().as_ref().map(hashes)
}

/// Spacing is no part of a line.
fn hashes(source: &Source) -> Vec<u32> {
    let hash =
        |line: &String| xxh3_64(String::from_iter(line.split_whitespace()).as_bytes()) as u32;
    source.lines.iter().map(hash).collect()
}

fn from_here(path: &Path) -> Option<String> {
    let (path, here) = (path.canonicalize().ok()?, env::current_dir().ok()?);
    let mut folders = here.ancestors().enumerate();
    let (up, rest) = folders.find_map(|(up, it)| Some((up, path.strip_prefix(it).ok()?)))?;
    Some("../".repeat(up) + rest.to_str()?)
}
