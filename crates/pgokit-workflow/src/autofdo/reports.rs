//! Which functions a compiler took samples for, by its own account.
//!
//! LLVM writes a remark for each count that it uses, and GCC dumps its table of symbols. Either is
//! far longer than the list of names that is kept of it, one file for each command.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use memchr::memmem;
use object::{Object, ObjectSection};
use pgokit_profgen::probes;

use crate::{logged, pipe};

const SUFFIX: &str = ".functions";
const CHECKSUMS_SUFFIX: &str = ".checksums";
pub(crate) const PROBE_DESCRIPTIONS: &str = ".pseudo_probe_desc";

/// The hash of the name, and the checksum of the control flow, of each function with pseudo-probes.
pub(crate) type Checksums = BTreeSet<(u64, u64)>;

/// The symbols of functions.
pub(crate) type Symbols = BTreeSet<Vec<u8>>;

#[derive(Clone, Copy)]
pub(crate) enum Dialect {
    /// Optimisation records, in YAML.
    Llvm,
    /// What `-fdump-ipa-cgraph` prints.
    Gcc,
}

/// Has `compile` write its report to a pipe.
pub(crate) fn through_pipe<T>(
    reports: &Path,
    dialect: Dialect,
    compile: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let (outcome, symbols) = pipe::through(reports, |report| read(report, dialect), compile)?;
    save(reports, &symbols).and(outcome)
}

/// Has `compile` write LLVM's records to files in a folder.
pub(crate) fn through_folder<T>(
    reports: &Path,
    compile: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let (folder, mut symbols) = (tempfile::tempdir_in(reports)?, Symbols::new());
    let outcome = compile(folder.path())?;
    for entry in fs::read_dir(folder.path())? {
        symbols.append(&mut read(File::open(entry?.path())?, Dialect::Llvm)?);
    }
    save(reports, &symbols).map(|()| outcome)
}

/// What all the commands of a build have reported.
pub(crate) fn load(reports: &Path) -> io::Result<Symbols> {
    let mut symbols = Symbols::new();
    for entry in fs::read_dir(reports)? {
        let path = entry?.path();
        if path.to_string_lossy().ends_with(SUFFIX) {
            symbols.extend(fs::read(path)?.split(|&byte| byte == b'\n').map(Vec::from));
        }
    }
    Ok(symbols)
}

/// Keeps the checksums in what a command has linked, which the build may go on to strip.
pub(crate) fn save_checksums(reports: &Path, linked: &Path) -> io::Result<()> {
    let (bytes, mut checksums) = (fs::read(linked)?, Checksums::new());
    let file = object::File::parse(&*bytes).ok();
    let section = file.and_then(|it| it.section_by_name(PROBE_DESCRIPTIONS)?.data().ok());
    let Some(section) = section else { return Ok(()) };
    logged(linked, probes::descriptions(section, |it| checksums.extend([(it.guid, it.checksum)])));
    let mut file = tempfile::Builder::new();
    let (mut file, _) = file.suffix(CHECKSUMS_SUFFIX).tempfile_in(reports)?.keep()?;
    file.write_all(&serde_json::to_vec(&checksums)?)
}

/// Those of all the links of a build.
pub(crate) fn load_checksums(reports: &Path) -> io::Result<Checksums> {
    let mut checksums = Checksums::new();
    for entry in fs::read_dir(reports)? {
        let path = entry?.path();
        if path.to_string_lossy().ends_with(CHECKSUMS_SUFFIX) {
            checksums.append(&mut serde_json::from_slice(&fs::read(path)?)?);
        }
    }
    Ok(checksums)
}

fn save(reports: &Path, symbols: &Symbols) -> io::Result<()> {
    let (mut file, _) = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(reports)?.keep()?;
    file.write_all(&Vec::from_iter(symbols.iter().map(Vec::as_slice)).join(&b'\n'))
}

fn read(report: impl io::Read, dialect: Dialect) -> io::Result<Symbols> {
    let (mut symbols, mut heading) = (Symbols::new(), Vec::new());
    for line in BufReader::new(report).split(b'\n') {
        let line = line?;
        match dialect {
            Dialect::Llvm if line.starts_with(b"Name:") => heading = line,
            Dialect::Llvm if heading.ends_with(b" AppliedSamples") => {
                let name = line.strip_prefix(b"Function:").map(<[u8]>::trim_ascii);
                let unquoted = |name: &[u8]| match name {
                    [b'\'' | b'"', inner @ .., _] => inner.to_vec(),
                    plain => plain.to_vec(),
                };
                symbols.extend(name.map(unquoted));
            }
            Dialect::Llvm => {}
            // An entry starts with `symbol/number`, and its other lines are indented.
            Dialect::Gcc if !line.starts_with(b" ") => heading = line,
            Dialect::Gcc => {
                let flags = line.strip_prefix(b"  Function flags: count:");
                if flags.is_some_and(|flags| memmem::find(flags, b" (auto FDO)").is_some()) {
                    let symbol = heading.split(|byte| b"/.".contains(byte)).next();
                    symbols.extend(symbol.map(|it| it.strip_prefix(b"*").unwrap_or(it).to_vec()));
                }
            }
        }
    }
    Ok(symbols)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symbols(report: &str, dialect: Dialect) -> Vec<String> {
        let found = read(report.as_bytes(), dialect).unwrap();
        found.into_iter().map(|it| String::from_utf8(it).unwrap()).collect()
    }

    #[test]
    fn only_functions_that_took_samples_count() {
        let remarks = "--- !Analysis\nName:   AppliedSamples\nFunction:   '_ZN$LT$a$GT$E'\nArgs:\n\
            ...\n--- !Analysis\nName:   NotInline\nFunction:   cold\n...\n\
            --- !Analysis\nName:   AppliedSamples\nFunction:   main\n";
        assert_eq!(symbols(remarks, Dialect::Llvm), ["_ZN$LT$a$GT$E", "main"]);
        let dump = "idle/2 (idle)\n  Called by: hot/1 (9 (auto FDO),0.90 per call)\n  \
            Function flags: count:7 (estimated locally, globally 0 auto FDO) body\n\
            hot.isra.0/1 (hot.isra)\n  Type: function\n  Function flags: count:9 (auto FDO) body\n";
        assert_eq!(symbols(dump, Dialect::Gcc), ["hot"]);
    }
}
