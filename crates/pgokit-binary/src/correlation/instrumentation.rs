//! Which functions a binary counts, wherever it describes them.

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol};

use super::{COUNTERS, DATA, NAMES, Probe, ProfileSection, debug_probes, profile_sections};
use crate::{Binary, Error, sections};

const ADVICE: &str = "name the instrumented program or library itself, not its debug file";
const LOADED_DATA: ProfileSection =
    ProfileSection { name: "__llvm_prf_data", windows_name: ".lprfd", advice: ADVICE };
const LOADED_NAMES: ProfileSection =
    ProfileSection { name: "__llvm_prf_names", windows_name: ".lprfn", advice: ADVICE };
const ALL_DATA: ProfileSection =
    ProfileSection { name: ".data", windows_name: ".data", advice: ADVICE };
const VTABLE_NAMES: ProfileSection =
    ProfileSection { name: "__llvm_prf_vns", windows_name: ".lprfvn", advice: ADVICE };

/// How a binary describes its counted functions.
#[derive(Debug)]
pub enum Functions {
    /// As a raw profile does, in a version that is not stated.
    Records {
        /// The data records. The last may lack its padding.
        data: Vec<u8>,
        /// The names section.
        names: Vec<u8>,
    },
    /// In records that lie among other data, where only the hashes of their names show them.
    /// LLVM's runtime for MSVC has the linker merge their section into `.data`.
    Merged {
        /// All of that data.
        data: Vec<u8>,
        /// The names section.
        names: Vec<u8>,
    },
    /// In debug info.
    Probes(Vec<Probe>),
}

/// What an instrumented binary would put in a profile, apart from the counts.
#[derive(Debug)]
pub struct Instrumentation {
    /// Whether pointers take eight bytes, or four.
    pub is_64_bit: bool,
    /// The byte order.
    pub big_endian: bool,
    /// The functions.
    pub functions: Functions,
    /// The name section of its vtables; empty unless those are profiled.
    pub vtable_names: Vec<u8>,
    /// The raw version with its flags. It is found by its symbol, which stripping moves to the debug file.
    pub version_word: Option<u64>,
}

/// Reads a program or shared library. Returns `None` if it is not instrumented.
pub fn instrumentation(file: &Binary) -> Result<Option<Instrumentation>, Error> {
    let binary = file.object()?;
    let has = |section: &ProfileSection| section.find(&binary).is_ok_and(|found| found.size() > 0);
    let is_merged = binary.format() == BinaryFormat::Pe && has(&LOADED_NAMES) && !has(&LOADED_DATA);
    if !has(&COUNTERS) && !is_merged {
        return Ok(None);
    }
    let functions = if is_merged {
        Functions::Merged { data: ALL_DATA.read(&binary)?.1, names: LOADED_NAMES.read(&binary)?.1 }
    } else if has(&LOADED_DATA) {
        Functions::Records {
            data: LOADED_DATA.read(&binary)?.1,
            names: LOADED_NAMES.read(&binary)?.1,
        }
    } else if has(&DATA) || has(&NAMES) {
        let found = profile_sections(file)?;
        Functions::Records { data: found.data, names: found.names }
    } else {
        Functions::Probes(debug_probes(file)?.probes)
    };
    Ok(Some(Instrumentation {
        is_64_bit: binary.is_64(),
        big_endian: !binary.is_little_endian(),
        functions,
        vtable_names: if has(&VTABLE_NAMES) { VTABLE_NAMES.read(&binary)?.1 } else { Vec::new() },
        version_word: version_word(file, &binary)?,
    }))
}

fn version_word(file: &Binary, binary: &object::File<'_>) -> Result<Option<u64>, Error> {
    let Some(symbols) = file.symbol_file()?.map(Binary::object).transpose()? else {
        return Ok(None);
    };
    // Mach-O puts one more underscore before each symbol.
    let is_version = |name: &str| name.trim_start_matches('_') == "llvm_profile_raw_version";
    let symbol = symbols.symbols().find(|symbol| symbol.name().is_ok_and(is_version));
    let bytes =
        symbol.map_or(Ok(None), |symbol| sections::bytes_at(binary, symbol.address(), 8))?;
    let decode = if binary.is_little_endian() { u64::from_le_bytes } else { u64::from_be_bytes };
    Ok(bytes.and_then(<[u8]>::first_chunk).copied().map(decode))
}
