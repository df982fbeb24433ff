//! Finds the descriptions of counters in DWARF.
//!
//! ```text
//! DW_TAG_subprogram                 linkage name, file, line, address
//!   DW_TAG_variable "__profc_..."   the address of the counters
//!     DW_TAG_LLVM_annotation        "Function Name"
//!     DW_TAG_LLVM_annotation        "CFG Hash"
//!     DW_TAG_LLVM_annotation        "Num Counters"
//! ```

use std::fmt::Display;

use gimli::{DwTag, UnitOffset};
use object::BinaryFormat;

use super::Target;
use crate::debug::entries::{self, Entries, Unit};
use crate::{Binary, Error};

const DW_TAG_LLVM_ANNOTATION: DwTag = DwTag(0x6000);

/// One function's counters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    /// The function's name in profiles.
    pub name: Vec<u8>,
    /// Its symbol or, failing that, its name in the source.
    pub linkage_name: Option<Vec<u8>>,
    /// The hash of its control flow.
    pub cfg_hash: u64,
    /// Where its counters start, in bytes from [`Target::counters_address`].
    pub counter_offset: u64,
    /// How many counters it has. They are not checked to end inside the section,
    /// since only the profile says how wide a counter is.
    pub num_counters: u32,
    /// The file that declares it, without the compilation directory.
    pub file: Option<String>,
    /// The line that declares it.
    pub line: Option<u64>,
}

/// What `-profile-correlate=debug-info` leaves in a binary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugProbes {
    /// The binary's layout.
    pub target: Target,
    /// The probes in the order of the debug info; never empty. Several can have
    /// one `counter_offset`, when the linker folds copies of an inline function.
    /// A listing shows them all, but a merge must count only the first.
    pub probes: Vec<Probe>,
    /// A line for each description that was left out or is doubtful.
    pub warnings: Vec<String>,
}

/// Reads the probes from the DWARF of an ELF or Mach-O file.
pub fn debug_probes(file: &Binary) -> Result<DebugProbes, Error> {
    let binary = file.object()?;
    let target = Target::of(file, &binary)?;
    if binary.format() == BinaryFormat::Pe {
        return Err(Error::UnsupportedDebugInfo);
    }
    let dwarf = file.debug_info()?.ok_or(Error::NoProbes)?;
    let info = dwarf.entries()?;

    let mut found = DebugProbes { target, probes: Vec::new(), warnings: Vec::new() };
    for unit in info.units() {
        found.add_unit(&info, unit).map_err(|error| {
            Error::Dwarf(format!("{error}, in the unit at offset {:#x}", unit.offset().0))
        })?;
    }

    let split = info.units().filter(|unit| unit.dwo_id.is_some()).count();
    if found.probes.is_empty() {
        return Err(if split > 0 { Error::SplitDwarf } else { Error::NoProbes });
    }
    // On Mach-O such units only point at the debug info of Clang modules.
    if split > 0 && binary.format() == BinaryFormat::Elf {
        found.warnings.push(format!(
            "Functions of {split} compilation unit(s) with split debug info are left out; \
             build them without -gsplit-dwarf"
        ));
    }
    Ok(found)
}

impl DebugProbes {
    fn add_unit<'a>(&mut self, info: &'a Entries<'a>, unit: Unit<'a>) -> gimli::Result<()> {
        // For each entry that encloses the next one: its offset, if it is a function.
        let mut parents: Vec<Option<UnitOffset>> = Vec::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(shape) = entries.read_abbreviation()? else {
                parents.pop();
                continue;
            };
            entries.skip_attributes(shape.attributes())?;
            if !shape.has_children() {
                continue;
            }
            if shape.tag() == gimli::DW_TAG_variable
                && let Some(&Some(function)) = parents.last()
                && let Some(name) = info.string(unit, offset, &[gimli::DW_AT_name])?
                && name.starts_with(b"__profc_")
            {
                self.add_counters(info, unit, function, offset)?;
            }
            parents.push((shape.tag() == gimli::DW_TAG_subprogram).then_some(offset));
        }
        Ok(())
    }

    /// The warnings keep llvm-profdata's text, which scripts may look for.
    fn add_counters<'a>(
        &mut self,
        info: &'a Entries<'a>,
        unit: Unit<'a>,
        function: UnitOffset,
        variable: UnitOffset,
    ) -> gimli::Result<()> {
        let counters = Counters::read(unit, variable)?;
        let has_code = unit.entry(function)?.has_attr(gimli::DW_AT_low_pc);
        if !has_code && counters.address.is_none() {
            // dsymutil's trace of a function that the linker removed.
            return Ok(());
        }
        let shown = or_none(counters.function.map(String::from_utf8_lossy));
        let Counters {
            function: Some(name),
            cfg_hash: Some(cfg_hash),
            address: Some(address),
            count: Some(num_counters),
        } = counters
        else {
            self.warnings.push(format!(
                "Incomplete DIE for function {shown}: CFGHash={}  CounterPtr={}  NumCounters={}",
                or_none(counters.cfg_hash),
                or_none(counters.address),
                or_none(counters.count),
            ));
            return Ok(());
        };

        let start = self.target.counters_address;
        let end = start + self.target.counters_size;
        if !(start..end).contains(&address) {
            self.warnings.push(format!(
                "CounterPtr out of range for function {shown}: Actual={address:#x} \
                 Expected=[{start:#x}, {end:#x})"
            ));
            return Ok(());
        }
        if !has_code {
            // Every call was inlined, and the inlined copies still count.
            self.warnings.push(format!("Could not find address of function {shown}"));
        }

        let linkage_name = info.function_name(unit, function)?;
        let line = info.attribute(unit, function, &[gimli::DW_AT_decl_line])?;
        self.probes.push(Probe {
            name: name.to_vec(),
            linkage_name: linkage_name.map(Vec::from),
            cfg_hash,
            counter_offset: address - start,
            num_counters,
            file: info.declared_file(unit, function)?,
            line: line.and_then(|(_, line)| line.udata_value()).filter(|&line| line != 0),
        });
        Ok(())
    }
}

/// What a counters variable says about itself.
#[derive(Default)]
struct Counters<'a> {
    address: Option<u64>,
    function: Option<&'a [u8]>,
    cfg_hash: Option<u64>,
    count: Option<u32>,
}

impl<'a> Counters<'a> {
    fn read(unit: Unit<'a>, variable: UnitOffset) -> gimli::Result<Self> {
        let mut tree = unit.entries_tree(Some(variable))?;
        let root = tree.root()?;
        let address = entries::static_address(unit, root.entry())?;
        let mut counters = Self { address, ..Self::default() };
        let mut children = root.children();
        while let Some(child) = children.next()? {
            let entry = child.entry();
            if entry.tag() == DW_TAG_LLVM_ANNOTATION
                && let Some(key) = entry.attr_value(gimli::DW_AT_name)
                && let Some(value) = entry.attr_value(gimli::DW_AT_const_value)
            {
                match entries::string(unit, key)?.unwrap_or_default() {
                    b"Function Name" => counters.function = entries::string(unit, value)?,
                    b"CFG Hash" => counters.cfg_hash = value.udata_value(),
                    b"Num Counters" => {
                        counters.count = value.udata_value().and_then(|n| n.try_into().ok());
                    }
                    _ => {}
                }
            }
        }
        Ok(counters)
    }
}

fn or_none(value: Option<impl Display>) -> String {
    value.map_or_else(|| "None".to_owned(), |value| value.to_string())
}
