//! Live profiles: the parts of a raw file in which programs with pgokit's runtime count as they run.
//!
//! ```text
//! control | outline | value cells | slot | slot | ...
//! ```
//!
//! The outline is an ordinary raw profile with no counts and no value data. The last process to
//! exit normally fills it in, and so does this module for a file that is in use or was left by a
//! kill. `docs/runtime.md` describes the format.

use std::borrow::Cow;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use pgokit_base::bytes::{ByteOrder, Cursor};

use super::segment::Segment;
use crate::error::ReadError;
use crate::model::{self, MAX_VALUES_PER_SITE, ValueCount, ValueKind};
use crate::values;

const MAGIC: &[u8] = b"pgoklive";
const VERSION: u32 = 1;
/// A live profile starts at a multiple of this.
const ALIGNMENT: u64 = 1 << 16;
const OUTLINE_AT: u64 = 1 << 13;
/// Where the control block lists the 32-bit owner of each slot. It is 0 for one never used.
const OWNERS_AT: usize = 168;
const MAX_SLOTS: u64 = 1024;
const WAYS: usize = 24;
const TABLE_CELLS: usize = 256;
const CELL_SIZE: usize = 16;
const PART: &str = "live profile";

/// A live profile, rewritten.
pub struct Rewritten {
    /// The bytes of the file that it took, with the padding before it.
    pub place: Range<u64>,
    /// An ordinary raw profile, or nothing if the program was killed before it counted.
    pub bytes: Vec<u8>,
}

/// Rewrites each live profile of a file. The slots that no process used are not read.
pub fn rewrite(
    mut file: impl Read + Seek,
    mut visit: impl FnMut(Rewritten) -> io::Result<()>,
) -> Result<(), ReadError> {
    let length = file.seek(SeekFrom::End(0))?;
    let (mut file, mut done, mut at) = (File { file, length }, 0, 0);
    while at + MAGIC.len() as u64 <= length {
        if file.read(at, MAGIC.len() as u64)? != MAGIC {
            at += ALIGNMENT;
            continue;
        }
        let control = Control::read(&mut file, at)?;
        let bytes = if control.is_ready { control.ordinary(&mut file)? } else { Vec::new() };
        let end = at.saturating_add(control.size).min(length);
        visit(Rewritten { place: control.previous_end.clamp(done, at)..end, bytes })?;
        (done, at) = (end, end.next_multiple_of(ALIGNMENT));
    }
    Ok(())
}

/// A raw file with each live profile replaced by an ordinary one.
pub(crate) fn settled(bytes: &[u8]) -> Result<Cow<'_, [u8]>, ReadError> {
    if !bytes.chunks(ALIGNMENT as usize).any(|chunk| chunk.starts_with(MAGIC)) {
        return Ok(bytes.into());
    }
    let (mut whole, mut done) = (Vec::new(), 0);
    rewrite(io::Cursor::new(bytes), |Rewritten { place, bytes: ordinary }| {
        whole.extend_from_slice(&bytes[done..place.start as usize]);
        whole.extend(ordinary);
        done = place.end as usize;
        Ok(())
    })?;
    whole.extend_from_slice(&bytes[done..]);
    if whole.is_empty() { Err(ReadError::Empty) } else { Ok(whole.into()) }
}

struct File<R> {
    file: R,
    length: u64,
}

impl<R: Read + Seek> File<R> {
    fn check(&self, at: u64, size: u64) -> Result<(), ReadError> {
        match at.saturating_add(size) {
            end if end <= self.length => Ok(()),
            expected => Err(ReadError::Truncated { part: PART, expected, actual: self.length }),
        }
    }

    fn read(&mut self, at: u64, size: u64) -> Result<Vec<u8>, ReadError> {
        self.check(at, size)?;
        let mut bytes = vec![0; size as usize];
        self.file.seek(SeekFrom::Start(at))?;
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// Places are from the start of the live profile.
struct Control {
    start: u64,
    order: ByteOrder,
    size: u64,
    is_ready: bool,
    /// The file's size before this profile was appended.
    previous_end: u64,
    cells_at: u64,
    sites: u64,
    tables: u64,
    slots_at: u64,
    slots: u64,
    slot_size: u64,
    outline_size: u64,
}

impl Control {
    fn read(file: &mut File<impl Read + Seek>, start: u64) -> Result<Self, ReadError> {
        let bytes = file.read(start, OWNERS_AT as u64)?;
        let (words, _) = bytes.as_chunks();
        let is_big = words[1][..4] == [0; 4];
        let order = if is_big { ByteOrder::Big } else { ByteOrder::Little };
        let field = |index: usize| order.u64(words[index]);
        if field(1) != u64::from(VERSION) {
            let (version, supported) = (field(1) as u32, VERSION..=VERSION);
            return Err(ReadError::UnsupportedVersion { format: "live", version, supported });
        }
        if field(2) < OUTLINE_AT {
            return Err(ReadError::corrupt(start, "a live profile is too small for its header"));
        }
        Ok(Self {
            start,
            order,
            size: field(2),
            is_ready: field(3) != 0,
            previous_end: field(4),
            cells_at: field(5),
            sites: field(6),
            tables: field(7),
            slots_at: field(8),
            slots: field(9),
            slot_size: field(10),
            outline_size: field(13),
        })
    }

    fn corrupt(&self) -> ReadError {
        ReadError::corrupt(self.start, "the sizes in a live profile's header do not fit together")
    }

    /// The bytes of the cells, once each part is seen to end before the next one starts.
    fn checked_cells_size(&self) -> Option<u64> {
        let cells = (self.sites.checked_mul(1 + WAYS as u64)?)
            .checked_add(self.tables.checked_mul(TABLE_CELLS as u64)?)?;
        let size = cells.checked_add(1)?.checked_mul(CELL_SIZE as u64)?;
        let fits = OUTLINE_AT.checked_add(self.outline_size)? <= self.cells_at
            && self.cells_at.checked_add(size)? <= self.slots_at
            && self.slots <= MAX_SLOTS
            && self.slots_at.checked_add(self.slots.checked_mul(self.slot_size)?)? <= self.size;
        fits.then_some(size)
    }

    fn ordinary(&self, file: &mut File<impl Read + Seek>) -> Result<Vec<u8>, ReadError> {
        let cells_size = self.checked_cells_size().ok_or_else(|| self.corrupt())?;
        file.check(self.start, self.size)?;
        let mut profile = file.read(self.start + OUTLINE_AT, self.outline_size)?;
        let mut cursor = Cursor::new(&profile, self.order);
        let segment = Segment::next(&mut cursor)?.ok_or_else(|| self.corrupt())?;
        let counters_at = segment.counters.as_ptr().addr() - profile.as_ptr().addr();
        let counters = counters_at..counters_at + segment.counters.len();
        if !cursor.is_empty() || counters.len() as u64 > self.slot_size {
            return Err(self.corrupt());
        }
        let values = self.values(&segment, &file.read(self.start + self.cells_at, cells_size)?)?;
        self.add_slots(file, &mut profile[counters])?;
        profile.extend(values);
        Ok(profile)
    }

    fn add_slots(&self, file: &mut File<impl Read + Seek>, to: &mut [u8]) -> Result<(), ReadError> {
        let owners = file.read(self.start + OWNERS_AT as u64, 4 * self.slots)?;
        let used = (0..).zip(owners.as_chunks().0).filter(|(_, owner)| **owner != [0; 4]);
        for (index, _) in used {
            let at = self.start + self.slots_at + index * self.slot_size;
            let slot = file.read(at, to.len() as u64)?;
            for (sum, count) in to.as_chunks_mut().0.iter_mut().zip(slot.as_chunks().0) {
                let total = self.order.u64(*sum).wrapping_add(self.order.u64(*count));
                *sum = self.order.u64(total.to_ne_bytes()).to_ne_bytes();
            }
        }
        Ok(())
    }

    /// The value data of every record that has sites.
    fn values(&self, segment: &Segment, cells: &[u8]) -> Result<Vec<u8>, ReadError> {
        let mut cells = Cells {
            cells: cells.as_chunks().0,
            order: self.order,
            sites: self.sites as usize,
            is_table_free: vec![true; self.tables as usize],
        };
        let fields = segment.format.record_fields();
        let (mut out, mut first) = (Vec::new(), 0);
        for record in segment.records.rest().chunks_exact(fields.size) {
            let mut kinds = Vec::new();
            let counts = segment.format.site_counts(record, &fields);
            for (kind, count) in ValueKind::ALL.into_iter().zip(counts).filter(|&(_, n)| n > 0) {
                let sites = first..first + count as usize;
                first = sites.end;
                let sites: Option<Vec<_>> = sites.map(|site| cells.values(site)).collect();
                kinds.push((kind, sites.ok_or_else(|| self.corrupt())?));
            }
            if !kinds.is_empty() {
                let kinds = kinds.iter().map(|(kind, all)| (*kind, all.iter().map(Vec::as_slice)));
                values::encode(&mut out, self.order, kinds);
            }
        }
        Ok(out)
    }
}

/// One cell for the runtime's use, each site's first value, each site's other values and the
/// number of its table, and then the tables.
struct Cells<'a> {
    cells: &'a [[u8; CELL_SIZE]],
    order: ByteOrder,
    sites: usize,
    is_table_free: Vec<bool>,
}

impl Cells<'_> {
    /// A key and a count. The key is the value plus 1, or 0 in a free cell.
    fn cell(&self, index: usize) -> (u64, u64) {
        let (words, _) = self.cells[index].as_chunks();
        (self.order.u64(words[0]), self.order.u64(words[1]))
    }

    /// `None` if there is no such site, or if it claims another's table.
    fn values(&mut self, site: usize) -> Option<Vec<ValueCount>> {
        let others = 1 + self.sites + Some(site).filter(|&site| site < self.sites)? * WAYS;
        let link = others + WAYS - 1;
        let mut table = 0..0;
        if let Some(number) = (self.cell(link).0 as usize).checked_sub(1)
            && let Some(is_free) = self.is_table_free.get_mut(number)
        {
            std::mem::take(is_free).then_some(())?;
            let start = 1 + self.sites * (1 + WAYS) + number * TABLE_CELLS;
            table = start..start + TABLE_CELLS;
        }
        let cells = [1 + site].into_iter().chain(others..link).chain(table).map(|at| self.cell(at));
        let used = cells.filter(|&(key, count)| key != 0 && count != 0);
        let mut values: Vec<_> =
            used.map(|(key, count)| ValueCount { value: key - 1, count }).collect();
        // Two processes that evict at once may each give one value a cell. Here 0 is one value too.
        let sum_repeats = |values: &mut _| model::sum_repeats(values, ValueKind::MemOpSize);
        sum_repeats(&mut values);
        if values.len() > MAX_VALUES_PER_SITE {
            // The rarest become the unknown target, which keeps the site's total.
            values.sort_by_key(|entry| std::cmp::Reverse(entry.count));
            values[MAX_VALUES_PER_SITE - 1..].iter_mut().for_each(|entry| entry.value = 0);
            sum_repeats(&mut values);
        }
        Some(values)
    }
}
