//! The part of a profile that stays in the binary.
//!
//! A program built with `-mllvm -profile-correlate=` writes its counters and
//! nothing else. Which function each belongs to is recorded in its debug info
//! ([`debug_probes`]) or in sections that are not loaded ([`profile_sections`]).

mod instrumentation;
mod probes;
mod yaml;

use object::{BinaryFormat, Object, ObjectSection};

pub use crate::Error;
use crate::{Binary, fixups, sections};
pub use instrumentation::{Functions, Instrumentation, instrumentation};
pub use probes::{DebugProbes, Probe, debug_probes};
pub use yaml::probes_yaml;

/// What a raw profile must agree with to have come from a binary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Whether pointers take eight bytes, or four.
    pub is_64_bit: bool,
    /// The byte order.
    pub big_endian: bool,
    /// The GNU build id, Mach-O UUID or CodeView GUID.
    pub build_id: Option<Vec<u8>>,
    /// The link-time address of the first counter byte that a raw profile holds.
    pub counters_address: u64,
    /// The number of bytes from there to the end of the counters section.
    pub counters_size: u64,
}

/// The sections that `-profile-correlate=binary` leaves in a binary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProfileSections {
    /// The binary's layout.
    pub target: Target,
    /// The data records of a raw profile, except that their pointers are
    /// link-time addresses. The last record may lack its padding.
    pub data: Vec<u8>,
    /// The names section of a raw profile.
    pub names: Vec<u8>,
}

/// Reads the data records and names from an ELF, Mach-O or PE file.
pub fn profile_sections(file: &Binary) -> Result<ProfileSections, Error> {
    let binary = file.object()?;
    let target = Target::of(file, &binary)?;
    let (address, mut data) = DATA.read(&binary)?;
    if let object::File::MachO64(binary) = &binary {
        fixups::resolve(binary, address, &mut data).map_err(Error::object)?;
    }
    let (_, names) = NAMES.read(&binary)?;
    Ok(ProfileSections { target, data, names })
}

impl Target {
    fn of(file: &Binary, binary: &object::File<'_>) -> Result<Self, Error> {
        let counters = COUNTERS.find(binary)?;
        // On Windows the runtime marks the section's start with a byte that it
        // does not write out. Counter offsets there are not multiples of eight.
        let marker = u64::from(binary.format() == BinaryFormat::Pe).min(counters.size());
        if counters.address().checked_add(counters.size()).is_none() {
            return Err(Error::Corrupt("the counters end past the last address".to_owned()));
        }
        Ok(Self {
            is_64_bit: binary.is_64(),
            big_endian: !binary.is_little_endian(),
            build_id: file.build_id()?.map(Vec::from),
            counters_address: counters.address() + marker,
            counters_size: counters.size() - marker,
        })
    }
}

/// A section that instrumentation adds.
struct ProfileSection {
    name: &'static str,
    windows_name: &'static str,
    advice: &'static str,
}

const BINARY_ADVICE: &str =
    "name an unstripped binary built with `-mllvm -profile-correlate=binary`";

const COUNTERS: ProfileSection = ProfileSection {
    name: "__llvm_prf_cnts",
    windows_name: ".lprfc",
    advice: "name the instrumented binary that wrote the profile",
};
const DATA: ProfileSection =
    ProfileSection { name: "__llvm_covdata", windows_name: ".lcovd", advice: BINARY_ADVICE };
const NAMES: ProfileSection =
    ProfileSection { name: "__llvm_covnames", windows_name: ".lcovn", advice: BINARY_ADVICE };

impl ProfileSection {
    fn name_in(&self, binary: &object::File<'_>) -> &'static str {
        if binary.format() == BinaryFormat::Pe { self.windows_name } else { self.name }
    }

    fn missing_from(&self, binary: &object::File<'_>) -> Error {
        Error::MissingSection { section: self.name_in(binary), advice: self.advice }
    }

    fn find<'a, 'f>(&self, binary: &'f object::File<'a>) -> Result<object::Section<'a, 'f>, Error> {
        binary.section_by_name(self.name_in(binary)).ok_or_else(|| self.missing_from(binary))
    }

    /// The section's address and contents.
    fn read(&self, binary: &object::File<'_>) -> Result<(u64, Vec<u8>), Error> {
        let section = self.find(binary)?;
        // A dSYM keeps the header of a section that it drops, with offset zero.
        let dropped = section.file_range().is_none_or(|(offset, size)| offset == 0 || size == 0);
        if dropped {
            return Err(self.missing_from(binary));
        }
        Ok((section.address(), sections::contents(&section)?.into_owned()))
    }
}
