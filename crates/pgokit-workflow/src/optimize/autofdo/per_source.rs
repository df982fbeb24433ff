//! Gives each of GCC's sources the samples of its own local functions.
//!
//! GCC knows a function only by its name, and has no flag that makes names unique. So functions that
//! share one get [tags](tag) in the merged profile. A build has a copy of that for each tag, in which
//! only that source's functions are left, under their plain names. As GCC's `-wrapper`, pgokit
//! chooses the copy for each source, since one command may compile several.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSymbol, SymbolKind};
use pgokit_base::text::os_string;
use pgokit_binary::{Address, Binary};
use pgokit_lines::{Extents, tag};
use pgokit_profgen::function_of_symbol;
use pgokit_sampleprof::{Builder, NameId, Profile, Samples};
use xxhash_rust::xxh3::xxh3_64;

use crate::optimize::Error;
use crate::{logged, process};

/// The name of the link to pgokit that is the wrapper. The copies are beside it.
pub(in crate::optimize) const WRAPPER: &str = "pgokit-gcc-samples";
/// A function in any other file, such as a header, does not say which source it was compiled in.
const SOURCES: [&str; 7] = ["c", "cc", "cp", "cpp", "cxx", "c++", "C"];

/// For each binary, what to add to the names of its functions, by their addresses.
pub(super) fn suffixes(binaries: &[Binary]) -> BTreeMap<PathBuf, BTreeMap<Address, Vec<u8>>> {
    let mut symbols = HashMap::<Vec<u8>, usize>::new();
    for bytes in binaries.iter().filter_map(with_symbols) {
        let Ok(file) = object::File::parse(&*bytes) else { continue };
        let functions = file.symbols().filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
        for name in functions.filter_map(|it| it.name_bytes().ok()) {
            *symbols.entry(function_of_symbol(name).to_vec()).or_default() += 1;
        }
    }
    // By name and by the whole tag of the source.
    let mut found = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for binary in binaries {
        let is_repeated = |name: &[u8]| symbols.get(name).is_some_and(|&count| count > 1);
        let Some(extents) = logged(binary.path(), Extents::of(binary, &is_repeated)) else {
            continue;
        };
        let debug = binary.debug_info().ok().flatten().filter(|_| !extents.code.is_empty());
        let lines = debug.as_ref().and_then(|it| it.lines().ok());
        for (name, start, address) in extents.code {
            let path = &extents.files[start.file].path;
            let extension = path.rsplit(|&byte| byte == b'.').next();
            let is_source = SOURCES.iter().any(|it| Some(it.as_bytes()) == extension);
            // A source may be included in another. Under LTO, a unit has the name of none.
            let unit = lines.as_ref().and_then(|it| it.unit_at(address));
            let unit = unit.and_then(|it| it.rsplit(|&byte| byte == b'/').next());
            let is_source =
                is_source && unit.is_none_or(|it| it == b"<artificial>" || path.ends_with(it));
            let places = found.entry(name).or_default().entry(is_source.then(|| tag::of(path)));
            places.or_default().push((binary.path(), address));
        }
    }
    let shared = Vec::from_iter(found.into_values().filter(|it| it.len() > 1).flatten());
    let wholes = BTreeSet::from_iter(shared.iter().filter_map(|it| it.0.as_deref()));
    let mut uses = HashMap::<_, usize>::new();
    wholes.iter().flat_map(|it| tag::ends(it)).for_each(|end| *uses.entry(end).or_default() += 1);
    let mut suffixes = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (whole, places) in
        shared.iter().filter_map(|(whole, places)| Some((whole.as_ref()?, places)))
    {
        // The shortest holds in the most checkouts.
        let suffix =
            [&[tag::MARK], tag::ends(whole).find(|end| uses[end] == 1).unwrap_or(whole)].concat();
        for &(binary, address) in places {
            suffixes.entry(binary.to_owned()).or_default().insert(address, suffix.clone());
        }
    }
    suffixes
}

/// A stripped program has its symbols in its debug file.
fn with_symbols(binary: &Binary) -> Option<Vec<u8>> {
    fs::read(binary.dwarf_file().ok().flatten().unwrap_or(binary).path()).ok()
}

pub(super) fn tags(profile: &Profile) -> BTreeSet<Vec<u8>> {
    let names = profile.functions.iter().map(|it| profile.names.get(it.name()).bytes());
    names.filter_map(|name| Some(tag::split(&name).1?.to_vec())).collect()
}

/// The profile for the source with the tag `own`, or for all those without one.
pub(super) fn copy_for(profile: &Profile, own: Option<&[u8]>) -> Profile {
    let (mut builder, names) = (Builder::default(), &profile.names);
    let ids =
        Vec::from_iter(names.ids().map(|id| builder.name(tag::split(&names.get(id).bytes()).0)));
    let tag_of = |id: NameId| tag::split(&names.get(id).bytes()).1.map(Vec::from);
    let mut kept = Vec::from_iter(profile.functions.iter().map(|it| (tag_of(it.name()), it)));
    kept.retain(|(tag, _)| tag.is_none() || tag.as_deref() == own);
    // A function with the tag comes later, and replaces any that has only the name.
    kept.sort_by_key(|(tag, _)| tag.is_some());
    for (_, function) in kept {
        let (mut context, mut samples) = (function.context.clone(), function.samples.clone());
        context.iter_mut().for_each(|frame| frame.name = ids[frame.name.index()]);
        rename(&mut samples, &ids);
        builder.insert(context, samples);
    }
    builder.finish(profile.traits)
}

fn rename(samples: &mut Samples, ids: &[NameId]) {
    let targets = samples.calls.iter_mut().chain(&mut samples.vtables);
    targets.for_each(|target| target.name = ids[target.name.index()]);
    for call in &mut samples.inlined {
        call.name = ids[call.name.index()];
        rename(&mut call.samples, ids);
    }
}

pub(super) fn path_of_copy(folder: &Path, tag: &[u8]) -> PathBuf {
    folder.join(format!("{:016x}.afdo", xxh3_64(tag)))
}

/// The file that is there once a source has been given that copy.
pub(super) fn mark_of_use(copy: &Path) -> PathBuf {
    copy.with_extension("used")
}

/// Runs one of the commands of GCC's driver, as the [`WRAPPER`] in `folder`.
pub(in crate::optimize) fn run_as_wrapper(
    folder: &Path,
    mut words: impl Iterator<Item = OsString>,
) -> Result<u8, Error> {
    let refused = || Error::new(format!("only GCC runs {WRAPPER}"), "run `pgokit optimize`");
    let program = PathBuf::from(words.next().ok_or_else(refused)?);
    let arguments = Vec::from_iter(words);
    let mut command = Command::new(&program);
    command.args(&arguments);
    let is_compiler =
        program.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"cc1"));
    let sources = arguments.windows(2).filter(|pair| is_compiler && !names_other_file(&pair[0]));
    if let Some(copy) = sources.filter_map(|pair| copy_of(pair[1].as_ref(), folder)).next() {
        File::create(mark_of_use(&copy)).map_err(Error::file(folder))?;
        command.arg(process::joined("-fauto-profile=", copy));
    }
    process::become_program(&mut command)
        .map_err(|error| Error::new(error, "check that GCC and binutils are installed"))
}

fn names_other_file(flag: &OsString) -> bool {
    ["-dumpbase", "-include", "-MT", "-MQ"].iter().any(|it| flag == it)
}

/// The source that a preprocessed file was made from, as under `-save-temps` or distcc.
fn origin(path: &Path) -> Option<PathBuf> {
    path.extension().filter(|found| ["i", "ii"].iter().any(|it| found == it))?;
    let first = BufReader::new(File::open(path).ok()?).split(b'\n').next()?.ok()?;
    // It is `# 0 "a.c"`.
    let name = first.strip_prefix(b"# ")?.split(|&byte| byte == b'"').nth(1)?;
    Some(os_string(name).into())
}

fn copy_of(source: &Path, folder: &Path) -> Option<PathBuf> {
    let source = &origin(source).unwrap_or_else(|| source.to_owned());
    source.extension().filter(|found| SOURCES.iter().any(|it| found == it))?;
    // The file itself may be a link, whose own name is the one that counts.
    let path = Path::new(".").join(source).parent()?.canonicalize().ok()?.join(source.file_name()?);
    let whole = tag::of(path.as_os_str().as_encoded_bytes());
    tag::ends(&whole).rev().map(|end| path_of_copy(folder, end)).find(|copy| copy.exists())
}
