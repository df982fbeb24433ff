//! Links a program or a library so that BOLT can rewrite it, without the build's noticing.
//!
//! The link keeps its symbols and relocations. A copy of it is put aside, and the output is then
//! made what the build asked for. So whatever the build does with that, nothing of BOLT's gets out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use pgokit_base::output;
use pgokit_bolt::elf::{self, Elf};
use pgokit_bolt::rewrite::{self, Strip};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Keeps relocations in a program, which BOLT needs in order to move functions.
const EMIT_RELOCATIONS: &str = "--emit-relocs";
/// Lets a recording be matched to the program, under whatever name that ran.
const BUILD_ID: &str = "--build-id=sha1";
const COPY: &str = "link";

/// The links of one build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BoltLink {
    /// An empty folder, for what each link was asked to do, and then for its copy.
    pub(crate) notes: PathBuf,
}

/// What rustc's arguments say of its link.
pub(crate) struct RustcLink {
    pub(crate) strips: bool,
    pub(crate) through_compiler: bool,
}

/// What the build asked of a link.
#[derive(Serialize, Deserialize)]
struct Request {
    strip: Strip,
    keeps_relocations: bool,
}

impl BoltLink {
    /// The arguments of a C compiler that links `output`. [`Self::finish`] must follow it.
    pub(crate) fn for_compiler(
        &self,
        output: &Path,
        arguments: &[OsString],
    ) -> io::Result<Vec<OsString>> {
        let mut words = arguments.to_vec();
        // This makes an object, for a later link.
        if options(arguments).any(|option| matches!(option, "-r" | "--relocatable")) {
            return Ok(words);
        }
        let note = self.request_by_path(output)?;
        let mut unstripper = Unstripper::new(false);
        for word in &mut words {
            if let Some(text) = word.to_str() {
                *word = unstripper.argument(text).into();
            }
        }
        let added = ask(&note, unstripper.found, arguments)?;
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, added.map(|option| format!("-Wl,{option}").into()));
        Ok(words)
    }

    /// The arguments of a rustc that links.
    pub(crate) fn for_rustc(
        &self,
        link: &RustcLink,
        arguments: &[OsString],
    ) -> io::Result<Vec<OsString>> {
        let (mut words, mut unstripper) =
            (arguments.to_vec(), Unstripper::new(!link.through_compiler));
        for word in &mut words {
            if let Some((name, value)) = word.to_str().and_then(link_arg) {
                let options: Vec<_> = value.split(' ').map(|it| unstripper.argument(it)).collect();
                *word = format!("{name}={}", options.join(" ")).into();
            }
        }
        let settings = arguments.iter().filter_map(|word| word.to_str());
        let setting =
            settings.rev().find_map(|it| it.trim_start_matches("-C").strip_prefix("strip="));
        let strip = unstripper.found.max(match setting {
            _ if link.strips => Strip::All,
            Some("debuginfo") => Strip::DebugInfo,
            _ => Strip::Nothing,
        });
        words.push("-Cstrip=none".into());
        let name = arguments.iter().skip_while(|word| *word != "--crate-name").nth(1);
        let note = self.request_by_crate(&name.map(|it| it.to_string_lossy()).unwrap_or_default());
        let values = arguments.iter().filter_map(|word| Some(link_arg(word.to_str()?)?.1));
        let values: Vec<_> = values.flat_map(|it| it.split(' ')).map(OsString::from).collect();
        let prefix = if link.through_compiler { "-Wl," } else { "" };
        let added = ask(&note, strip, &values)?;
        words.extend(added.map(|option| format!("-Clink-arg={prefix}{option}").into()));
        Ok(words)
    }

    fn request_by_path(&self, output: &Path) -> io::Result<PathBuf> {
        let path = output::destination(output).map_or_else(|| std::path::absolute(output), Ok)?;
        Ok(self.notes.join(format!("{:016x}", xxh3_64(path.as_os_str().as_encoded_bytes()))))
    }

    fn request_by_crate(&self, name: &str) -> PathBuf {
        self.notes.join(format!("crate-{}", name.replace('-', "_")))
    }

    /// Puts aside what a link has just written, and makes it what the build asked for.
    pub(crate) fn finish(&self, output: &Path) -> io::Result<()> {
        self.finish_copy(output, output)
    }

    /// The same for `file`, a copy of what was linked to `place`.
    pub(crate) fn finish_copy(&self, place: &Path, file: &Path) -> io::Result<()> {
        let Some(mut link) = open(file)?.filter(Elf::has_link_relocations) else { return Ok(()) };
        let name = place.file_name().unwrap_or_default().to_string_lossy();
        let name = name.strip_prefix("lib").and_then(|it| it.strip_suffix(".so")).unwrap_or(&name);
        let notes = [self.request_by_path(place)?, self.request_by_crate(name)];
        let Some(note) = notes.iter().find_map(|note| fs::read(note).ok()) else { return Ok(()) };
        let request: Request = serde_json::from_slice(&note)?;

        let copy = self.notes.join(copy_name(&link));
        output::write(&copy, |out| io::copy(&mut fs::File::open(file)?, out).map(drop))?;
        rewrite::as_asked(&mut link, request.strip, request.keeps_relocations);
        write_like(&link, file, file)
    }

    /// The copies that [`Self::finish`] has put aside.
    pub(crate) fn copies(&self) -> io::Result<Vec<PathBuf>> {
        let paths = fs::read_dir(&self.notes)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == COPY));
        paths.sort();
        Ok(paths)
    }
}

/// Notes the request, and returns the options to add for the linker.
fn ask(
    note: &Path,
    strip: Strip,
    arguments: &[OsString],
) -> io::Result<impl Iterator<Item = &'static str> + use<>> {
    let keeps_relocations = options(arguments).any(|it| matches!(it, "-q" | EMIT_RELOCATIONS));
    fs::write(note, serde_json::to_vec(&Request { strip, keeps_relocations })?)?;
    let style = options(arguments).filter_map(|it| it.strip_prefix("--build-id")).last();
    let has_build_id = style.is_some_and(|style| style != "=none");
    Ok([EMIT_RELOCATIONS].into_iter().chain((!has_build_id).then_some(BUILD_ID)))
}

/// Hashes of the build id and of the code. Each is empty if the file lacks that.
fn identity(file: &Elf) -> (String, String) {
    let hash = |bytes: Option<&[u8]>| bytes.map(|it| format!("{:016x}", xxh3_64(it)));
    (hash(file.build_id()).unwrap_or_default(), hash(file.content(".text")).unwrap_or_default())
}

/// The name by which [`origin`] knows a link.
pub(crate) fn copy_name(link: &Elf) -> PathBuf {
    let (id, code) = identity(link);
    format!("{id}-{code}.{COPY}").into()
}

/// The one of [`BoltLink::copies`] that a file was made from, however it was stripped.
pub(crate) fn origin<'a>(file: &Elf, copies: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let (id, code) = Some(identity(file)).filter(|it| *it != Default::default())?;
    copies.iter().find(|copy| {
        let parts = copy.file_stem().and_then(|stem| stem.to_str()?.split_once('-'));
        parts.is_some_and(|parts| parts.0.starts_with(&id) && parts.1.starts_with(&code))
    })
}

/// `None` for anything but a whole program or library of the kind that BOLT reads.
pub(crate) fn open(path: &Path) -> io::Result<Option<Elf>> {
    match path.is_file().then(|| Elf::open(path)) {
        Some(Err(elf::Error::Io(cause))) => Err(cause),
        file => Ok(file.and_then(Result::ok)),
    }
}

/// Writes `file` to `path`, with the permissions of `model`.
pub(crate) fn write_like(file: &Elf, path: &Path, model: &Path) -> io::Result<()> {
    let permissions = fs::metadata(model)?.permissions();
    output::write(path, |out| file.write(out))?;
    fs::set_permissions(path, permissions)
}

/// The arguments of a link, with each `-Wl,` taken apart.
fn options(arguments: &[OsString]) -> impl Iterator<Item = &str> {
    let words = arguments.iter().filter_map(|word| word.to_str());
    words
        .flat_map(|word| word.strip_prefix("-Wl,").map_or(vec![word], |it| it.split(',').collect()))
}

/// Splits `link-arg=…` and `link-args=…`, with or without a `-C` attached, at the value.
fn link_arg(word: &str) -> Option<(&str, &str)> {
    let start = word.find("link-arg").or_else(|| word.find("link_arg"))?;
    let equals = start + word[start..].find('=')?;
    Some((&word[..equals], &word[equals + 1..]))
}

/// Takes the stripping out of a link's arguments, one at a time. Even `-S` must go, since mold
/// crashes on it when it keeps relocations.
struct Unstripper {
    found: Strip,
    /// Whether the arguments go straight to the linker.
    is_direct: bool,
    follows_xlinker: bool,
}

impl Unstripper {
    fn new(is_direct: bool) -> Self {
        Self { found: Strip::Nothing, is_direct, follows_xlinker: false }
    }

    fn argument(&mut self, word: &str) -> String {
        let is_linkers = self.is_direct || self.follows_xlinker;
        self.follows_xlinker = word == "-Xlinker";
        match word.strip_prefix("-Wl,") {
            _ if is_linkers => self.option(word).to_owned(),
            None if word == "-s" => format!("-Wl,{}", self.option(word)),
            None => word.to_owned(),
            Some(options) => {
                let options: Vec<_> = options.split(',').map(|it| self.option(it)).collect();
                format!("-Wl,{}", options.join(","))
            }
        }
    }

    /// An option that strips gives way to one that the link gets anyway.
    fn option<'a>(&mut self, option: &'a str) -> &'a str {
        self.found = self.found.max(match option {
            "-s" | "--strip-all" | "-strip-all" => Strip::All,
            "-S" | "--strip-debug" | "-strip-debug" => Strip::DebugInfo,
            _ => return option,
        });
        EMIT_RELOCATIONS
    }
}

#[cfg(test)]
mod tests {
    use super::{Strip, Unstripper};

    #[test]
    fn each_spelling_of_strip_is_found_and_replaced() {
        for (given, kept, found) in [
            ("-s", "-Wl,--emit-relocs", Strip::All),
            ("-Wl,-O1,--strip-all,-S", "-Wl,-O1,--emit-relocs,--emit-relocs", Strip::All),
            ("-Xlinker -S -S", "-Xlinker --emit-relocs -S", Strip::DebugInfo),
            ("-shared -Wl,-soname,s s", "-shared -Wl,-soname,s s", Strip::Nothing),
        ] {
            let mut unstripper = Unstripper::new(false);
            let words: Vec<_> = given.split(' ').map(|word| unstripper.argument(word)).collect();
            assert_eq!((&*words.join(" "), unstripper.found), (kept, found));
        }
    }
}
