//! What was inlined where in one function, and the line of each of its addresses.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset};

use super::paged::Paged;
use super::rows::{Row, Rows};
use super::store::{Declaration, Unit};
use crate::Address;

const DW_AT_GNU_DISCRIMINATOR: gimli::DwAt = gimli::DwAt(0x2136);

/// A line, and one of its blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The number of its [file](super::Functions::file). It means nothing without a line.
    pub file: u32,
    /// The line; 0 if it is not known.
    pub line: u32,
    /// The discriminator, as the compiler encoded it.
    pub discriminator: u32,
}

/// The function itself, or a call that was inlined in it.
pub struct Scope {
    /// The mangled name, or the plain one where there is no other. It may be empty.
    pub name: Arc<[u8]>,
    /// The line on which that function is declared, if the compiler gave it.
    pub first_line: Option<u32>,
    /// The scope that holds the call, which comes earlier, and where the call is.
    pub caller: Option<(usize, Position)>,
}

/// One function's description.
pub struct Body {
    /// The function itself comes first.
    pub scopes: Vec<Scope>,
    /// The innermost scope from each address to the next.
    owners: Vec<(u64, Option<u32>)>,
    rows: Vec<Row>,
}

/// The declarations that have been looked up, by the reference to them: whether that is relative
/// to the unit, and its offset.
pub(super) type Declarations = HashMap<(bool, usize), Declaration>;

impl Body {
    pub(super) fn read(
        unit: &Unit,
        offset: UnitOffset,
        lines: Option<&mut Rows>,
        known: &mut Declarations,
        lowest: u64,
    ) -> gimli::Result<Self> {
        let (mut scopes, mut owners, mut own) = (Vec::new(), BTreeMap::new(), Vec::new());
        // The scopes that enclose the next entry, each with its depth. A nested function is none.
        let mut open: Vec<(isize, Option<usize>)> = Vec::new();
        let mut entries = unit.unit.entries_raw(Some(offset))?;
        let mut entry = DebuggingInformationEntry::null();
        while !entries.is_empty() && (scopes.is_empty() || entries.next_depth() > 0) {
            let (depth, at) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let caller = open.last().and_then(|&(_, scope)| scope);
            let is_inlined = abbreviation.tag() == gimli::DW_TAG_inlined_subroutine;
            if !(scopes.is_empty() || is_inlined && caller.is_some()) {
                if abbreviation.tag() == gimli::DW_TAG_subprogram {
                    open.push((depth, None));
                }
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            entries.read_attributes(abbreviation.attributes(), &mut entry.attrs)?;
            let ranges = live_ranges(unit, &entry, lowest)?;
            ranges.iter().for_each(|range| paint(&mut owners, range, scopes.len() as u32));
            if scopes.is_empty() {
                own = ranges;
            }
            let number =
                |name| entry.attr(name).and_then(|it| it.udata_value()).unwrap_or(0) as u32;
            let call = Position {
                file: match entry.attr_value(gimli::DW_AT_call_file) {
                    Some(AttributeValue::FileIndex(index)) => index as u32,
                    _ => number(gimli::DW_AT_call_file),
                },
                line: number(gimli::DW_AT_call_line),
                discriminator: number(DW_AT_GNU_DISCRIMINATOR),
            };
            let Declaration { name, line } = declaration(unit, &entry, at, known)?;
            open.push((depth, Some(scopes.len())));
            scopes.push(Scope { name, first_line: line, caller: caller.map(|it| (it, call)) });
        }

        let mut rows = Vec::new();
        if let Some(lines) = lines {
            own.sort_by_key(|range| range.start);
            own.iter().try_for_each(|range| lines.copy(range, &mut rows))?;
        }
        Ok(Self { scopes, owners: owners.into_iter().collect(), rows })
    }

    /// Code that has only its rows of the line table.
    pub(super) fn of_rows(range: Range<u64>, lines: Option<&mut Rows>) -> gimli::Result<Self> {
        let mut rows = Vec::new();
        lines.map_or(Ok(()), |lines| lines.copy(&range, &mut rows))?;
        let scopes = vec![Scope { name: Arc::default(), first_line: None, caller: None }];
        Ok(Self { scopes, owners: vec![(range.start, Some(0)), (range.end, None)], rows })
    }

    /// The addresses at which the position may change.
    pub fn row_starts(&self) -> impl Iterator<Item = Address> {
        self.rows.iter().map(|row| Address(row.address))
    }

    /// The innermost scope at an address, and the position in it.
    pub fn at(&self, Address(address): Address) -> Option<(usize, Position)> {
        let owners = &self.owners[..self.owners.partition_point(|(start, _)| *start <= address)];
        let row = self.rows[..self.rows.partition_point(|row| row.address <= address)].last();
        let position = row.map(|row| Position {
            file: row.file,
            line: row.line,
            discriminator: row.discriminator,
        });
        Some((owners.last()?.1? as usize, position.unwrap_or_default()))
    }
}

/// An entry's ranges, apart from those of code that the linker has dropped.
pub(super) fn live_ranges(
    unit: &Unit,
    entry: &DebuggingInformationEntry<Paged>,
    lowest: u64,
) -> gimli::Result<Vec<Range<u64>>> {
    let ranges = unit.get().die_ranges(entry)?.map(|range| range.map(|it| it.begin..it.end));
    let is_dead = |range: &Range<u64>| range.is_empty() || range.start < lowest;
    ranges.filter(|range| !range.as_ref().is_ok_and(is_dead)).collect()
}

/// Gives a range to a scope, whichever scopes had it before.
fn paint(owners: &mut BTreeMap<u64, Option<u32>>, range: &Range<u64>, scope: u32) {
    let after = owners.range(..=range.end).next_back().and_then(|(_, owner)| *owner);
    while let Some((&start, _)) = owners.range(range.clone()).next() {
        owners.remove(&start);
    }
    owners.extend([(range.start, Some(scope)), (range.end, after)]);
}

fn declaration(
    unit: &Unit,
    entry: &DebuggingInformationEntry<Paged>,
    offset: UnitOffset,
    known: &mut Declarations,
) -> gimli::Result<Declaration> {
    let own = [gimli::DW_AT_name, gimli::DW_AT_linkage_name, gimli::DW_AT_decl_line];
    let key = match entry.attr_value(gimli::DW_AT_abstract_origin) {
        _ if own.into_iter().any(|name| entry.has_attr(name)) => return unit.declaration(offset),
        Some(AttributeValue::UnitRef(origin)) => (true, origin.0),
        Some(AttributeValue::DebugInfoRef(origin)) => (false, origin.0),
        _ => return unit.declaration(offset),
    };
    if let Some(found) = known.get(&key) {
        return Ok(found.clone());
    }
    Ok(known.entry(key).or_insert(unit.declaration(offset)?).clone())
}
