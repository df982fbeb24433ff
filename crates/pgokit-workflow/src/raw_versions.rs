//! Refuses a program that mixes the counters of LLVM releases with different raw formats.
//!
//! It would link, with one release's runtime, and then write a profile that nothing can read.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef};
use pgokit_base::diagnostic::Diagnostic;
use pgokit_binary::Binary;
use pgokit_profdata::{Build, BuildError};

/// Each instrumented object defines this, as does the runtime. Its low half is the version.
const VARIABLE: &str = "__llvm_profile_raw_version";

/// A program or library that no one runtime can write the profile of.
#[derive(Debug, thiserror::Error)]
#[error("{path}: it links code from compilers with incompatible profile runtimes{details}")]
pub struct Mixed {
    path: PathBuf,
    details: String,
}

impl Diagnostic for Mixed {
    fn hint(&self) -> Option<String> {
        let hint = "build all of it with one compiler or one LLVM release, or build the other part \
                    without profile flags";
        Some(hint.into())
    }
}

/// Checks the objects and archives of a link, whose names the message can then give.
pub(crate) fn check_inputs(
    output: &Path,
    inputs: impl Iterator<Item = PathBuf>,
) -> Result<(), Mixed> {
    let mut found = BTreeMap::new();
    for path in inputs {
        if let Some(version) = File::open(&path).ok().and_then(version_in) {
            found.entry(version).or_insert_with(|| format!("{version} in {}", path.display()));
        }
    }
    if found.len() < 2 {
        return Ok(());
    }
    let details = format!(" (raw version {})", Vec::from_iter(found.into_values()).join(", "));
    Err(Mixed { path: output.into(), details })
}

/// Checks a linked file, which also shows what came from bitcode or from a build script.
pub(crate) fn check_linked(path: &Path) -> Result<(), Mixed> {
    match Binary::open(path).map(|binary| Build::of_binary(&binary)) {
        Ok(Err(BuildError::UnknownLayout)) => {
            Err(Mixed { path: path.into(), details: String::new() })
        }
        _ => Ok(()),
    }
}

/// Of an archive, this reads the index and the first member that has the variable.
fn version_in(file: File) -> Option<u32> {
    let data = ReadCache::new(file);
    let Ok(archive) = ArchiveFile::parse(&data) else { return version_of(&data) };
    let mut symbols = archive.symbols().ok()??.map_while(Result::ok);
    let symbol = symbols.find(|symbol| symbol.name() == VARIABLE.as_bytes())?;
    version_of(archive.member(symbol.offset()).ok()?.data(&data).ok()?)
}

fn version_of<'a>(data: impl ReadRef<'a>) -> Option<u32> {
    let file = object::File::parse(data).ok()?;
    let symbol = file.symbol_by_name(VARIABLE)?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    let word = section.data_range(symbol.address(), 8).ok()??.try_into().ok()?;
    let decode = if file.is_little_endian() { u64::from_le_bytes } else { u64::from_be_bytes };
    Some(decode(word) as u32)
}
