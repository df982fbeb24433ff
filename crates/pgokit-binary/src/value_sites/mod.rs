//! Where a program's value-profiling sites are in its source.
//!
//! Nothing records that. But each site calls the runtime with its function's data record and its
//! own index, as the second and third arguments. So the code is decoded into `steps`, the two
//! constants are traced back from each such call, and the line table is asked about its address.

mod aarch64;
mod lines;
mod steps;
mod trace;
mod x86;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use object::{Architecture, BinaryFormat, Object, ObjectSection, ObjectSymbol, SymbolKind};

use self::trace::{Call, Tracer};
use crate::{Error, sections};

const RECORDS: &str = "__llvm_prf_data";
const VTABLE_NAMES: &str = "__llvm_prf_vns";

/// What a program says about its value profile.
#[derive(Debug)]
pub struct ValueSites {
    /// A site that was inlined or unrolled is here once for each copy, the surest first.
    pub sites: Vec<ValueSite>,
    /// The data records as words. Their size varies with the version, but each starts with a
    /// function's name hash and CFG hash.
    pub records: Vec<u64>,
    /// The name section of its vtables; empty unless those are profiled.
    pub vtable_names: Vec<u8>,
    /// The GNU build id.
    pub build_id: Option<Vec<u8>>,
    /// Without a symbol table, no site is found.
    pub has_symbols: bool,
    /// Whether there is a line table.
    pub has_lines: bool,
}

/// One call that records a call target or a vtable.
#[derive(Debug)]
pub struct ValueSite {
    /// The hash of the name of the function that the site belonged to when it was instrumented.
    pub name_hash: u64,
    /// The hash of that function's control flow.
    pub cfg_hash: u64,
    /// The site's number in that function, counted through all kinds of value.
    pub index: u32,
    /// Its source file and line.
    pub line: Option<(String, u32)>,
}

/// Finds the sites of an instrumented ELF program or shared library.
pub fn open(path: &Path) -> Result<ValueSites, Error> {
    parse(&std::fs::read(path).map_err(Error::Unreadable)?)
}

/// Like [`open`], for a file that is in memory.
pub fn parse(file: &[u8]) -> Result<ValueSites, Error> {
    let binary = sections::open(file)?;
    if binary.format() != BinaryFormat::Elf {
        return Err(Error::NotElf);
    }
    let records = binary.section_by_name(RECORDS).ok_or(Error::MissingSection {
        section: RECORDS,
        advice: "name the instrumented program that wrote the profile",
    })?;
    let (start, records) = (records.address(), sections::contents(&records)?);
    if records.is_empty() {
        return Err(Error::NoCode);
    }

    let mut calls = calls(&binary)?;
    calls.sort_by_key(|call| call.is_shared);
    let lines = lines::of(&binary, calls.iter().map(Call::addresses))?;
    let sites = calls.iter().zip(lines).filter_map(|(call, line)| {
        let record = records.get(usize::try_from(call.record.checked_sub(start)?).ok()?..)?;
        let [name_hash, cfg_hash] = record.as_chunks().0.first_chunk()?.map(u64::from_le_bytes);
        Some(ValueSite { name_hash, cfg_hash, index: call.index, line })
    });
    let names = binary.section_by_name(VTABLE_NAMES).map(|names| sections::contents(&names));
    Ok(ValueSites {
        sites: sites.collect(),
        records: records.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect(),
        vtable_names: names.transpose()?.unwrap_or_default().into_owned(),
        build_id: sections::build_id(&binary)?,
        has_symbols: binary.symbol_table().is_some_and(|_| binary.symbols().next().is_some()),
        has_lines: binary.section_by_name(".debug_line").is_some(),
    })
}

/// Whether a function takes a value, a data record and an index. Sampled instrumentation has a
/// wrapper in each object file, to whose name link-time optimisation may add a suffix.
fn is_recorder(name: &str) -> bool {
    let wrapper = name.strip_prefix("pgokit.record");
    wrapper.is_some_and(|suffix| !suffix.starts_with(".size"))
        || name.starts_with("__llvm_profile_instrument_target")
}

fn calls(binary: &object::File<'_>) -> Result<Vec<Call>, Error> {
    let machine = match (binary.architecture(), binary.is_little_endian()) {
        (Architecture::X86_64, true) => &x86::MACHINE,
        (Architecture::Aarch64, true) => &aarch64::MACHINE,
        (other, true) => return Err(Error::UnsupportedArchitecture(format!("for {other:?}"))),
        (_, false) => return Err(Error::UnsupportedArchitecture("big-endian".to_owned())),
    };
    let (mut recorders, mut functions) = (HashSet::new(), BTreeMap::new());
    for symbol in binary.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let Some(section) = symbol.section_index() else { continue };
        if symbol.name().is_ok_and(is_recorder) {
            recorders.insert(symbol.address());
        } else if symbol.size() > 0 {
            functions.insert(symbol.address(), (section, symbol.size()));
        }
    }

    let mut calls = Vec::new();
    let mut decoded_to = 0;
    for (address, (section, size)) in functions {
        let section = binary.section_by_index(section).map_err(Error::object)?;
        let code = section.data_range(address, size).map_err(Error::object)?;
        // Skipping overlaps keeps the work in proportion to the file.
        let Some(code) = code.filter(|_| address >= decoded_to) else { continue };
        decoded_to = address.saturating_add(size);
        if (machine.reaches)(code, address, &recorders) {
            let steps = (machine.decode)(code, address);
            calls.extend(Tracer::new(&steps).calls(&recorders, machine.arguments));
        }
    }
    Ok(calls)
}
