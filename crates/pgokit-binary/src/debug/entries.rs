//! DWARF's entries, and the questions that take more than one.

use gimli::{AttributeValue, DwAt, Operation, RunTimeEndian, UnitOffset};

pub(crate) type Reader<'a> = gimli::EndianSlice<'a, RunTimeEndian>;
pub(crate) type Unit<'a> = gimli::UnitRef<'a, Reader<'a>>;
pub(crate) type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;
type Value<'a> = AttributeValue<Reader<'a>>;

/// Real chains go from a definition to an abstract instance to a declaration.
/// The cap ends a cycle.
const MAX_REFERENCES: usize = 16;

/// The compilation units of a binary. After LTO or dsymutil they refer to each other.
pub(crate) struct Entries<'a> {
    dwarf: gimli::Dwarf<Reader<'a>>,
    units: Vec<gimli::Unit<Reader<'a>>>,
}

impl<'a> Entries<'a> {
    pub(super) fn parse(mut dwarf: gimli::Dwarf<Reader<'a>>) -> gimli::Result<Self> {
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let units = dwarf.units().map(|header| dwarf.unit(header?)).collect::<Result<_, _>>()?;
        Ok(Self { dwarf, units })
    }

    pub(crate) fn units(&'a self) -> impl Iterator<Item = Unit<'a>> {
        self.units.iter().map(|unit| unit.unit_ref(&self.dwarf))
    }

    /// The first of `names` that the entry has, or takes from the entries that it
    /// completes, with the unit that the value belongs to.
    pub(crate) fn attribute(
        &'a self,
        unit: Unit<'a>,
        offset: UnitOffset,
        names: &[DwAt],
    ) -> gimli::Result<Option<(Unit<'a>, Value<'a>)>> {
        let mut pending = vec![(unit, offset)];
        for _ in 0..MAX_REFERENCES {
            let Some((unit, offset)) = pending.pop() else { break };
            let entry = unit.entry(offset)?;
            if let Some(value) = names.iter().find_map(|&name| entry.attr_value(name)) {
                return Ok(Some((unit, value)));
            }
            for link in [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification] {
                pending.extend(entry.attr_value(link).and_then(|to| self.follow(unit, to)));
            }
        }
        Ok(None)
    }

    /// As [`Self::attribute`], for a string.
    pub(crate) fn string(
        &'a self,
        unit: Unit<'a>,
        offset: UnitOffset,
        names: &[DwAt],
    ) -> gimli::Result<Option<&'a [u8]>> {
        let Some((unit, value)) = self.attribute(unit, offset, names)? else { return Ok(None) };
        string(unit, value)
    }

    /// A function's mangled name, or its plain one where there is no other.
    pub(crate) fn function_name(
        &'a self,
        unit: Unit<'a>,
        offset: UnitOffset,
    ) -> gimli::Result<Option<&'a [u8]>> {
        match self.string(
            unit,
            offset,
            &[gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_linkage_name],
        )? {
            None => self.string(unit, offset, &[gimli::DW_AT_name]),
            name => Ok(name),
        }
    }

    fn follow(&'a self, unit: Unit<'a>, reference: Value<'a>) -> Option<(Unit<'a>, UnitOffset)> {
        match reference {
            Value::UnitRef(offset) => Some((unit, offset)),
            Value::DebugInfoRef(offset) => {
                let after = self.units.partition_point(|unit| unit.offset().0 <= offset.0);
                let unit = self.units.get(after.checked_sub(1)?)?;
                Some((unit.unit_ref(&self.dwarf), offset.to_unit_offset(&unit.header)?))
            }
            _ => None,
        }
    }

    /// The file that declares an entry, without the compilation directory.
    pub(crate) fn declared_file(
        &'a self,
        unit: Unit<'a>,
        offset: UnitOffset,
    ) -> gimli::Result<Option<String>> {
        let Some((unit, Value::FileIndex(index))) =
            self.attribute(unit, offset, &[gimli::DW_AT_decl_file])?
        else {
            return Ok(None);
        };
        let Some(table) = unit.unit.line_program.as_ref().map(|program| program.header()) else {
            return Ok(None);
        };
        // Before DWARF 5, file 0 means that there is none.
        let Some(file) = table.file(index).filter(|_| index != 0 || table.version() >= 5) else {
            return Ok(None);
        };
        let name = unit.attr_string(file.path_name())?.slice();
        let mut path = Vec::new();
        if file.directory_index() != 0
            && !is_absolute(name)
            && let Some(directory) = file.directory(table)
        {
            path.extend(unit.attr_string(directory)?.slice());
            if path.last().is_some_and(|&last| last != b'/') {
                path.push(b'/');
            }
        }
        path.extend(name);
        Ok((!path.is_empty()).then(|| String::from_utf8_lossy(&path).into_owned()))
    }
}

/// The binary may have been built on either kind of system.
fn is_absolute(path: &[u8]) -> bool {
    matches!(path, [b'/', ..] | [b'\\', b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}

/// The text of `value`, or `None` if it is not a string that this file holds.
pub(crate) fn string<'a>(unit: Unit<'a>, value: Value<'a>) -> gimli::Result<Option<&'a [u8]>> {
    match value {
        Value::String(_)
        | Value::DebugStrRef(_)
        | Value::DebugStrOffsetsIndex(_)
        | Value::DebugLineStrRef(_) => Ok(Some(unit.attr_string(value)?.slice())),
        _ => Ok(None),
    }
}

/// The link-time address of a static variable.
pub(crate) fn static_address<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> gimli::Result<Option<u64>> {
    let location = entry.attr_value(gimli::DW_AT_location).and_then(|value| value.exprloc_value());
    let Some(location) = location else { return Ok(None) };
    let mut operations = location.operations(unit.encoding());
    while let Some(operation) = operations.next()? {
        match operation {
            Operation::Address { address } => return Ok(Some(address)),
            Operation::AddressIndex { index } => return unit.address(index).map(Some),
            _ => {}
        }
    }
    Ok(None)
}
