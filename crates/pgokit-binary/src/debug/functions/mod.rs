//! The functions that DWARF describes, with their inlined calls, lines and discriminators.
//!
//! Nothing is read before it is needed, so the cost follows the number of functions that are asked
//! for, and not the size of the binary:
//!
//! | When | What is read |
//! |---|---|
//! | At the start | The address ranges of each unit |
//! | An address in a unit is asked for | The address ranges of its functions |
//! | A function's body is asked for | Its inlined calls, and its rows of the line table |

mod body;
mod files;
mod paged;
mod rows;
mod spans;
mod split;
mod store;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gimli::{DebuggingInformationEntry, UnitOffset};

pub use self::body::{Body, Position, Scope};
use self::body::{Declarations, live_ranges};
pub use self::files::SourceFile;
use self::rows::Rows;
use self::spans::Spans;
use self::split::SplitFiles;
use self::store::{Dwarf, Store, Unit, loader};
use crate::{Address, Binary, Error};

/// How many units stay open. Each may hold a `.dwo` file open.
const OPEN_UNITS: usize = 32;

/// A function of one [`Functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionRef {
    unit: usize,
    entry: usize,
}

/// A compilation unit of one [`Functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UnitRef(usize);

/// A function's name and addresses.
pub struct Outline {
    /// The mangled name, or the plain one where there is no other. It may be empty.
    pub name: Arc<[u8]>,
    /// Whether the compiler gave the line that declares it.
    pub has_first_line: bool,
    /// Its address ranges.
    pub ranges: Vec<Range<Address>>,
}

/// The functions of a little-endian ELF file.
pub struct Functions {
    main: Arc<Store>,
    split: SplitFiles,
    /// The linker moves the code that it drops below this address.
    lowest: u64,
    /// Where each unit starts in `.debug_info`.
    units: Spans<usize>,
    /// For each unit that has been searched, where each function's entry is.
    indexes: HashMap<usize, Spans<usize>>,
    /// The last one was used last.
    open: Vec<OpenUnit>,
    /// The line table that was last used for code without a description, and its unit.
    bare_rows: Option<(usize, Option<Rows>)>,
    missing: Vec<Error>,
}

struct OpenUnit {
    start: usize,
    /// The unit in the binary, which has the line table.
    skeleton: Unit,
    /// The one that has the functions. It is the same, unless the DWARF is split.
    full: Unit,
    rows: Option<Option<Rows>>,
    declarations: Declarations,
}

impl Functions {
    /// `None` if neither the binary nor its debug file has DWARF. `package` is a `.dwp` file, and
    /// `lowest` is where the binary's code starts.
    pub fn open(
        binary: &Binary,
        package: Option<&Path>,
        Address(lowest): Address,
    ) -> Result<Option<Self>, Error> {
        let Some(holder) = binary.dwarf_file()? else { return Ok(None) };
        let dwarf = Dwarf::load(loader(&holder.source, false)?).map_err(Error::dwarf)?;
        let main = Store::new(dwarf, split::shared_file(holder)?);
        let split = SplitFiles::new([binary.path(), holder.path()], package)?;
        let lowest = lowest.max(1);
        let units = index_units(&main, lowest).map_err(Error::dwarf)?;
        let (indexes, open, bare_rows, missing) = Default::default();
        Ok(Some(Self { main, split, lowest, units, indexes, open, bare_rows, missing }))
    }

    /// The function whose code is at an address. Of several at one address, it is the first.
    pub fn at(&mut self, Address(address): Address) -> Result<Option<FunctionRef>, Error> {
        let mut units: Vec<_> = self.units.at(address).map(|(_, &unit)| unit).collect();
        units.sort_unstable();
        for unit in units {
            let found = self.index(unit)?.at(address);
            if let Some((_, &entry)) = found.min_by_key(|(range, entry)| (!range.start, **entry)) {
                return Ok(Some(FunctionRef { unit, entry }));
            }
        }
        Ok(None)
    }

    /// Where each range of each function starts. This reads every unit.
    pub fn all_starts(&mut self) -> Result<Vec<Address>, Error> {
        let mut units: Vec<_> = self.units.all().map(|(_, &unit)| unit).collect();
        units.sort_unstable();
        units.dedup();
        let mut starts = Vec::new();
        for unit in units {
            starts.extend(self.index(unit)?.all().map(|(range, _)| Address(range.start)));
        }
        Ok(starts)
    }

    /// A function's name and addresses.
    pub fn outline(&mut self, function: FunctionRef) -> Result<Outline, Error> {
        let (lowest, offset) = (self.lowest, UnitOffset(function.entry));
        let unit = &self.unit(function.unit)?.full;
        let read = || {
            let declaration = unit.declaration(offset)?;
            let ranges = live_ranges(unit, &unit.unit.entry(offset)?, lowest)?.into_iter();
            let ranges = ranges.map(|range| Address(range.start)..Address(range.end)).collect();
            Ok(Outline {
                has_first_line: declaration.line.is_some(),
                name: declaration.name,
                ranges,
            })
        };
        read().map_err(Error::dwarf)
    }

    /// A function's inlined calls and lines.
    pub fn body(&mut self, function: FunctionRef) -> Result<Body, Error> {
        let lowest = self.lowest;
        let OpenUnit { skeleton, full, rows, declarations, .. } = self.unit(function.unit)?;
        let rows = match rows {
            Some(rows) => rows,
            None => rows.insert(Rows::new(&skeleton.unit, lowest).map_err(Error::dwarf)?),
        };
        Body::read(full, UnitOffset(function.entry), rows.as_mut(), declarations, lowest)
            .map_err(Error::dwarf)
    }

    /// The body of the function whose symbol covers `code`. With line tables only, clang describes
    /// no function that lacks inlined calls, so such a one gets a single scope with no name.
    pub fn body_at(&mut self, code: &Range<Address>) -> Result<Option<(UnitRef, Body)>, Error> {
        if let Some(function) = self.at(code.start)? {
            return Ok(Some((UnitRef(function.unit), self.body(function)?)));
        }
        let Some(start) = self.units.at(code.start.0).map(|(_, &unit)| unit).min() else {
            return Ok(None);
        };
        let rows = match self.bare_rows.take().filter(|(unit, _)| *unit == start) {
            Some((_, rows)) => Ok(rows),
            None => self.main.unit(start).and_then(|unit| Rows::new(&unit.unit, self.lowest)),
        };
        let (_, rows) = self.bare_rows.insert((start, rows.map_err(Error::dwarf)?));
        let body = Body::of_rows(code.start.0..code.end.0, rows.as_mut());
        Ok(Some((UnitRef(start), body.map_err(Error::dwarf)?)))
    }

    /// The file that a [`Position`] of this unit refers to.
    pub fn file(&self, UnitRef(start): UnitRef, number: u32) -> Result<Option<SourceFile>, Error> {
        self.main.unit(start).and_then(|unit| files::find(&unit, number)).map_err(Error::dwarf)
    }

    /// Why split units that were needed so far could not be read. They seem to have no functions.
    pub fn take_missing(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.missing)
    }

    fn index(&mut self, start: usize) -> Result<&Spans<usize>, Error> {
        if !self.indexes.contains_key(&start) {
            let lowest = self.lowest;
            let functions = match self.unit(start) {
                Ok(open) => list_functions(&open.full, lowest).map_err(Error::dwarf)?,
                Err(error @ Error::SplitUnit { .. }) => {
                    self.missing.push(error);
                    Vec::new()
                }
                Err(error) => return Err(error),
            };
            self.indexes.insert(start, Spans::new(functions));
        }
        Ok(&self.indexes[&start])
    }

    fn unit(&mut self, start: usize) -> Result<&mut OpenUnit, Error> {
        let unit = match self.open.iter().rposition(|open| open.start == start) {
            Some(index) => self.open.remove(index),
            None => {
                let skeleton = self.main.unit(start).map_err(Error::dwarf)?;
                let full = match skeleton.unit.dwo_id {
                    Some(id) => self.split.unit(&skeleton, id)?,
                    None => skeleton.clone(),
                };
                OpenUnit { start, skeleton, full, rows: None, declarations: HashMap::new() }
            }
        };
        if self.open.len() == OPEN_UNITS {
            self.open.remove(0);
        }
        Ok(self.open.push_mut(unit))
    }
}

fn index_units(main: &Arc<Store>, lowest: u64) -> gimli::Result<Spans<usize>> {
    let mut spans = Vec::new();
    for header in main.dwarf.units() {
        let header = header?;
        if matches!(header.type_(), gimli::UnitType::Type { .. }) {
            continue;
        }
        let start = header.offset().0;
        let unit = main.unit(start)?;
        let ranges = live_ranges(&unit, &unit.unit.entry(header.root_offset())?, lowest)?;
        spans.extend(ranges.into_iter().map(|range| (range, start)));
    }
    Ok(Spans::new(spans))
}

fn list_functions(unit: &Unit, lowest: u64) -> gimli::Result<Vec<(Range<u64>, usize)>> {
    let (mut entries, mut functions) = (unit.unit.entries_raw(None)?, Vec::new());
    let mut entry = DebuggingInformationEntry::null();
    while !entries.is_empty() {
        let offset = entries.next_offset().0;
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        let attributes = abbreviation.attributes();
        let has_code = abbreviation.tag() == gimli::DW_TAG_subprogram
            && attributes
                .iter()
                .any(|it| matches!(it.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges));
        if has_code {
            entries.read_attributes(attributes, &mut entry.attrs)?;
            functions.extend(live_ranges(unit, &entry, lowest)?.into_iter().map(|it| (it, offset)));
        } else {
            entries.skip_attributes(attributes)?;
        }
    }
    Ok(functions)
}
