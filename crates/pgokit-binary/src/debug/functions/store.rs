//! The units of one file, and the references between their entries.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use gimli::{AttributeValue, DebugInfoOffset, Reader, SectionId, UnitOffset};
use pgokit_base::ordered::lock;

use super::paged::{self, Paged};
use crate::Error;
use crate::file::Source;

/// Real chains go from a definition to an abstract instance to a declaration. The cap ends a cycle.
const MAX_REFERENCES: usize = 16;
/// How many units are kept for the references into them.
const KEPT_UNITS: usize = 64;

/// The sections that say where functions and lines are.
const NEEDED: [SectionId; 11] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugCuIndex,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugTuIndex,
];

/// The others that a package's index refers to.
const INDEXED: [SectionId; 5] = [
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
    SectionId::DebugTypes,
];

pub(super) type Dwarf = gimli::Dwarf<Paged>;

/// Opens a file's debug sections, or those of a `.dwo` or `.dwp` file. The rest are empty.
pub(super) fn loader(
    source: &Arc<Source>,
    is_split: bool,
) -> Result<impl FnMut(SectionId) -> gimli::Result<Paged> + use<>, Error> {
    let name = |id: SectionId| if is_split { id.dwo_name() } else { Some(id.name()) };
    let indexed = INDEXED.into_iter().filter(|_| is_split);
    let (ids, names): (Vec<_>, Vec<_>) =
        NEEDED.into_iter().chain(indexed).filter_map(|id| Some((id, name(id)?))).unzip();
    let found: HashMap<_, _> = ids.into_iter().zip(paged::sections(source, &names)?).collect();
    Ok(move |id| Ok(found.get(&id).cloned().unwrap_or_else(|| Paged::from_bytes(Vec::new()))))
}

pub(super) struct Store {
    pub(super) dwarf: Arc<Dwarf>,
    /// The file that `dwz` has moved common entries to.
    pub(super) shared: Option<Arc<Store>>,
    starts: OnceLock<Vec<usize>>,
    kept: Mutex<HashMap<usize, Arc<gimli::Unit<Paged>>>>,
}

impl Store {
    pub(super) fn new(mut dwarf: Dwarf, shared: Option<Arc<Self>>) -> Arc<Self> {
        dwarf.sup = shared.as_ref().map(|shared| shared.dwarf.clone());
        let (starts, kept) = Default::default();
        Arc::new(Self { dwarf: Arc::new(dwarf), shared, starts, kept })
    }

    /// The unit that starts at `start`.
    pub(super) fn unit(self: &Arc<Self>, start: usize) -> gimli::Result<Unit> {
        let mut kept = lock(&self.kept);
        let unit = match kept.get(&start) {
            Some(unit) => unit.clone(),
            None => {
                if kept.len() == KEPT_UNITS {
                    kept.clear();
                }
                let unit = self.dwarf.unit(self.dwarf.unit_header(DebugInfoOffset(start))?)?;
                kept.entry(start).or_insert(Arc::new(unit)).clone()
            }
        };
        Ok(Unit { store: self.clone(), unit })
    }

    fn entry(self: &Arc<Self>, at: DebugInfoOffset) -> gimli::Result<Option<(Unit, UnitOffset)>> {
        let starts = self.starts.get_or_init(|| {
            self.dwarf.units().map_while(|header| Some(header.ok()?.offset().0)).collect()
        });
        let Some(&start) = starts[..starts.partition_point(|&start| start <= at.0)].last() else {
            return Ok(None);
        };
        let unit = self.unit(start)?;
        Ok(at.to_unit_offset(&unit.unit.header).map(|offset| (unit, offset)))
    }
}

/// A unit, with the file that holds it.
#[derive(Clone)]
pub(super) struct Unit {
    pub(super) store: Arc<Store>,
    pub(super) unit: Arc<gimli::Unit<Paged>>,
}

/// What an entry says of its function, or takes from the entries that it completes.
#[derive(Clone)]
pub(super) struct Declaration {
    /// The mangled name, or the plain one where there is no other. It may be empty.
    pub(super) name: Arc<[u8]>,
    pub(super) line: Option<u32>,
}

impl Unit {
    pub(super) fn get(&self) -> gimli::UnitRef<'_, Paged> {
        self.unit.unit_ref(&self.store.dwarf)
    }

    pub(super) fn declaration(&self, offset: UnitOffset) -> gimli::Result<Declaration> {
        let (mut mangled, mut plain, mut line) = (None, None, None);
        let mut pending = vec![(self.clone(), offset)];
        for _ in 0..MAX_REFERENCES {
            let Some((unit, offset)) = pending.pop() else { break };
            let entry = unit.unit.entry(offset)?;
            let value = |name| entry.attr_value(name).map(|value| (unit.clone(), value));
            mangled = mangled
                .or_else(|| value(gimli::DW_AT_MIPS_linkage_name))
                .or_else(|| value(gimli::DW_AT_linkage_name));
            plain = plain.or_else(|| value(gimli::DW_AT_name));
            line = line.or_else(|| entry.attr(gimli::DW_AT_decl_line)?.udata_value());
            if mangled.is_some() && line.is_some() {
                break;
            }
            for link in [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification] {
                pending.extend(entry.attr_value(link).map_or(Ok(None), |to| unit.follow(to))?);
            }
        }
        let name = match mangled.or(plain) {
            Some((unit, value)) => unit.get().attr_string(value)?.to_slice()?.into(),
            None => Arc::default(),
        };
        Ok(Declaration { name, line: line.map(|line| line as u32) })
    }

    fn follow(&self, to: AttributeValue<Paged>) -> gimli::Result<Option<(Self, UnitOffset)>> {
        match (to, &self.store.shared) {
            (AttributeValue::UnitRef(offset), _) => Ok(Some((self.clone(), offset))),
            (AttributeValue::DebugInfoRef(offset), _) => self.store.entry(offset),
            (AttributeValue::DebugInfoRefSup(offset), Some(shared)) => shared.entry(offset),
            _ => Ok(None),
        }
    }
}
