//! Where a program's value-profiling sites are in its source.
//!
//! Nothing records that. But each site calls the runtime with its function's data record and its
//! own index, as the second and third arguments. So the code is decoded into `steps`, the two
//! constants are traced back from each such call, and the line table is asked about its address.

mod aarch64;
mod steps;
mod trace;
mod x86;

use std::collections::{BTreeMap, HashSet};

use object::{Architecture, BinaryFormat, Object, ObjectSection, ObjectSymbol, SymbolKind};

use self::trace::{Call, Tracer};
use crate::debug::DebugInfo;
use crate::{Address, Binary, Error, sections};

const RECORDS: &str = "__llvm_prf_data";

/// What a program says about its value profile.
#[derive(Debug)]
pub struct ValueSites {
    /// A site that was inlined or unrolled is here once for each copy, the surest first.
    pub sites: Vec<ValueSite>,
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
pub fn find(file: &Binary) -> Result<ValueSites, Error> {
    let binary = file.object()?;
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

    let symbols = file.symbol_file()?.map(Binary::object).transpose()?;
    let mut calls = calls(&binary, symbols.as_ref().unwrap_or(&binary))?;
    calls.sort_by_key(|call| call.is_shared);
    let info = file.debug_info()?;
    let lines = info.as_ref().map(DebugInfo::lines).transpose()?;
    let mut sites = Vec::new();
    for call in calls {
        let offset = call.record.checked_sub(start).and_then(|it| usize::try_from(it).ok());
        let hashes = offset.and_then(|offset| records.get(offset..)?.as_chunks().0.first_chunk());
        let Some([name_hash, cfg_hash]) = hashes.map(|it| it.map(u64::from_le_bytes)) else {
            continue;
        };
        let line_at = |address| lines.as_ref()?.at(Address(address)).transpose();
        let line = call.addresses().into_iter().find_map(line_at).transpose()?;
        let line = line.map(|(file, line)| (file.to_owned(), line));
        sites.push(ValueSite { name_hash, cfg_hash, index: call.index, line });
    }
    Ok(ValueSites { sites, has_symbols: symbols.is_some(), has_lines: info.is_some() })
}

/// Whether a function takes a value, a data record and an index. Sampled instrumentation has a
/// wrapper in each object file, to whose name link-time optimisation may add a suffix.
fn is_recorder(name: &str) -> bool {
    let wrapper = name.strip_prefix("pgokit.record");
    wrapper.is_some_and(|suffix| !suffix.starts_with(".size"))
        || name.starts_with("__llvm_profile_instrument_target")
}

fn calls(binary: &object::File<'_>, symbols: &object::File<'_>) -> Result<Vec<Call>, Error> {
    let machine = match (binary.architecture(), binary.is_little_endian()) {
        (Architecture::X86_64, true) => &x86::MACHINE,
        (Architecture::Aarch64, true) => &aarch64::MACHINE,
        (other, true) => return Err(Error::UnsupportedArchitecture(format!("for {other:?}"))),
        (_, false) => return Err(Error::UnsupportedArchitecture("big-endian".to_owned())),
    };
    let (mut recorders, mut functions) = (HashSet::new(), BTreeMap::new());
    for symbol in
        symbols.symbols().filter(|it| it.kind() == SymbolKind::Text && it.section_index().is_some())
    {
        if symbol.name().is_ok_and(is_recorder) {
            recorders.insert(symbol.address());
        } else if symbol.size() > 0 {
            functions.insert(symbol.address(), symbol.size());
        }
    }

    let mut calls = Vec::new();
    let mut decoded_to = 0;
    for (address, size) in functions {
        let code = sections::bytes_at(binary, address, size)?;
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
