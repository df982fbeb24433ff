//! The file in which the processes of a training run count, and the runtime that writes it.
//!
//! It lasts for one run, so it has no version. Every number is 64 bits, in the machine's order.
//! From `ALIGNMENT` on, each program and shared library has a region:
//!
//! ```text
//! header, owners of the slots │ outline │ counters, values, baseline │ counters, …
//!                                       └────────── slot 0 ──────────┴── slot 1
//! ```
//!
//! The outline is what a `.gcda` file has, with the place of each array of counters in a slot.
//! A baseline has the arcs as they were when the slot's last run began. Its first word is the sum of
//! the largest count of each run before that.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::text::os_string;

use crate::merge::MOST_VALUES;
use crate::{CounterKind, Counters, Error, Function, Site, Summary, Unit, Values, Version};

/// The C source that is linked before all other objects. `TRAINING_FILES` must be defined.
pub const RUNTIME: &str = include_str!("runtime.c");
/// The C source that is linked after them. `LINK` must be defined, as a string that no other has.
pub const END: &str = include_str!("end.c");
/// The name and text of the header that both include.
pub const HEADER: (&str, &str) = ("page.h", include_str!("page.h"));
/// The section into which the compiler's counters must be moved.
pub const COUNTERS_SECTION: &str = "pgokit_gcov";
/// A section that every instrumented program and library has. Windows allows eight characters.
pub const LINK_SECTION: &str = "pgokgcc";
/// The functions of GCC's runtime that this one takes over, through the linker's `--wrap`.
pub const WRAPPED: [&str; 5] = [
    "__gcov_init",
    "__gcov_topn_values_profiler",
    "__gcov_topn_values_profiler_atomic",
    "__gcov_indirect_call_profiler_v4",
    "__gcov_indirect_call_profiler_v4_atomic",
];

const ALIGNMENT: u64 = 1 << 16;
const MAGIC: u64 = u64::from_be_bytes(*b"pgokgccl");
const ORDER: ByteOrder =
    if cfg!(target_endian = "big") { ByteOrder::Big } else { ByteOrder::Little };
const LINK_SIZE: u64 = 64;
const MOST_SLOTS: u64 = 1024;
const OUTLINE_AT: u64 = 16 << 10;
/// A value, its count, and the number of the next.
const NODE_SIZE: u64 = 24;

/// The counts of one program or shared library.
pub struct Module {
    /// The `LINK` of its [`END`].
    pub link: Vec<u8>,
    /// By the paths that GCC's runtime would have written them to.
    pub units: Vec<(PathBuf, Unit)>,
}

/// Reads the file once its processes have ended.
pub fn read(mut file: impl Read + Seek) -> Result<Vec<Module>, Error> {
    let size = file.seek(SeekFrom::End(0))?;
    let mut read = |offset: u64, length: u64| {
        if offset.saturating_add(length) > size {
            return Err(Error::Truncated { expected: offset.saturating_add(length), found: size });
        }
        let mut bytes = vec![0; length as usize];
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    };
    let (mut modules, mut offset) = (Vec::new(), ALIGNMENT);
    while offset.saturating_add(OUTLINE_AT) <= size {
        let header = read(offset, OUTLINE_AT)?;
        let mut header = Cursor::new(&header, ORDER);
        // The magic number is written last, so a process that was killed leaves none.
        if header.u64()? != MAGIC {
            break;
        }
        let region_size = header.u64()?.max(ALIGNMENT);
        modules
            .push(module(&mut header, &mut |at, length| read(offset.saturating_add(at), length))?);
        offset = offset.saturating_add(region_size);
    }
    Ok(modules)
}

type ReadAt<'a> = dyn FnMut(u64, u64) -> Result<Vec<u8>, Error> + 'a;

fn module(header: &mut Cursor, read: &mut ReadAt) -> Result<Module, Error> {
    let link = header.take(LINK_SIZE)?.split(|&byte| byte == 0).next().unwrap_or_default().into();
    let outline = read(OUTLINE_AT, header.u64()?)?;
    let (slots_at, slot_size, counters_size) = (header.u64()?, header.u64()?, header.u64()?);
    let (slots, runs) = (header.u64()?.min(MOST_SLOTS), header.u64()?);
    let (mut units, mut sum_max) = (Vec::<(PathBuf, Unit)>::new(), 0_i64);
    for (index, _) in header.u64s(slots)?.enumerate().filter(|&(_, owner)| owner != 0) {
        let start = slots_at.saturating_add(slot_size.saturating_mul(index as u64));
        let counters = read(start, counters_size.saturating_add(8))?;
        // The values start with how many of them are in use.
        let used = word(&counters, counters_size)?.cast_unsigned().saturating_add(1);
        let size = used.saturating_mul(NODE_SIZE).min(slot_size.saturating_sub(counters_size));
        let nodes = read(start.saturating_add(counters_size), size)?;
        let units_in =
            |counters| Slot { counters, nodes: &nodes, left: counters_size }.units(&outline);
        let found = units_in(&counters)?;
        let baseline_at = start.saturating_add(slot_size.saturating_sub(counters_size));
        let baseline = read(baseline_at, counters_size)?;
        let largest = largest_since(&units_in(&baseline)?, &found);
        sum_max = sum_max.saturating_add(word(&baseline, 0)?).saturating_add(largest);
        if units.is_empty() {
            units = found;
        } else {
            units.iter_mut().zip(found).for_each(|((_, sum), (_, unit))| sum.add(unit));
        }
    }
    let summary = Summary {
        runs: runs.try_into().unwrap_or(u32::MAX),
        sum_max: sum_max.try_into().unwrap_or(u32::MAX),
    };
    units.iter_mut().for_each(|(_, unit)| unit.summary = Some(summary));
    Ok(Module { link, units })
}

/// The most that any arc has grown by.
fn largest_since(before: &[(PathBuf, Unit)], now: &[(PathBuf, Unit)]) -> i64 {
    let [before, now] = [before, now]
        .map(|units| units.iter().flat_map(|(_, unit)| unit.counted()).flat_map(Function::arcs));
    now.zip(before).map(|(now, before)| now.saturating_sub(*before)).max().unwrap_or(0)
}

fn word(bytes: &[u8], offset: u64) -> Result<i64, Error> {
    let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)?.first_chunk());
    let found = rest.ok_or(Error::Corrupt { offset, what: "a counter lies outside its slot" })?;
    Ok(ORDER.u64(*found).cast_signed())
}

struct Slot<'a> {
    counters: &'a [u8],
    nodes: &'a [u8],
    /// The bytes of counters that the outline has not yet claimed.
    left: u64,
}

impl Slot<'_> {
    fn units(&mut self, outline: &[u8]) -> Result<Vec<(PathBuf, Unit)>, Error> {
        let (mut outline, mut units) = (Cursor::new(outline, ORDER), Vec::new());
        while !outline.is_empty() {
            let length = outline.u64()?;
            let path = os_string(outline.take(length)?).into();
            let [version, stamp, checksum] = numbers(&mut outline)?;
            let functions = (0..outline.u64()?).map(|_| self.function(&mut outline));
            let (version, functions) = (Version(version), functions.collect::<Result<_, _>>()?);
            let unit = Unit { order: ORDER, version, stamp, checksum, summary: None, functions };
            units.push((path, unit));
        }
        Ok(units)
    }

    fn function(&mut self, outline: &mut Cursor) -> Result<Option<Function>, Error> {
        let kinds = outline.u64()?;
        if kinds == 0 {
            return Ok(None);
        }
        let [ident, line_checksum, cfg_checksum] = numbers(outline)?;
        let counters = (0..kinds).map(|_| self.counters(outline)).collect::<Result<_, _>>()?;
        Ok(Some(Function { ident, line_checksum, cfg_checksum, counters }))
    }

    fn counters(&mut self, outline: &mut Cursor) -> Result<Counters, Error> {
        let (number, length, offset) = (outline.u64()?, outline.u64()?, outline.u64()?);
        let kind = usize::try_from(number).ok().and_then(|it| CounterKind::ALL.get(it).copied());
        let kind = kind.ok_or_else(|| Error::TooNew(format!("counters of kind {number}")))?;
        let left = self.left.checked_sub(length.saturating_mul(8));
        self.left = left.ok_or(Error::Corrupt { offset, what: "counters overlap" })?;
        let at = |index: u64| word(self.counters, offset.saturating_add(8 * index));
        let values = if kind.has_sites() {
            // GCC gives a site three counters, of which the first is its total.
            let sites = (0..length / 3).map(|site| self.site(at(3 * site)?, at(3 * site + 2)?));
            Values::Sites(sites.collect::<Result<_, _>>()?)
        } else {
            Values::Plain((0..length).map(at).collect::<Result<_, _>>()?)
        };
        Ok(Counters { kind, values })
    }

    fn site(&self, total: i64, mut next: i64) -> Result<Site, Error> {
        let mut values = Vec::new();
        while next != 0 && values.len() < MOST_VALUES {
            let start = next.cast_unsigned().saturating_mul(NODE_SIZE);
            let field = |index: u64| word(self.nodes, start.saturating_add(8 * index));
            values.push((field(0)?, field(1)?));
            next = field(2)?;
        }
        Ok(Site { total, values })
    }
}

fn numbers(outline: &mut Cursor) -> Result<[u32; 3], Error> {
    Ok([outline.u64()?, outline.u64()?, outline.u64()?].map(|number| number as u32))
}
