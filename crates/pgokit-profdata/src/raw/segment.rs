//! The header of one raw profile, and the sections that it delimits.

use pgokit_base::bytes::{Cursor, padding};

use super::format::{MAGICS, RawFormat, VERSIONS};
use crate::binary_ids;
use crate::error::ReadError;
use crate::model::{Format, Kind, Metadata, Omission};

/// The smallest size of a page. The others are multiples of it.
const PAGE_SIZE: u64 = 4096;

/// What one binary wrote into a raw file, up to its value data.
#[derive(Clone)]
pub(crate) struct Segment<'a> {
    pub(crate) format: RawFormat,
    pub(crate) version_word: u64,
    pub(crate) kind: Kind,
    pub(crate) binary_ids: Vec<Vec<u8>>,
    pub(crate) records: Cursor<'a>,
    pub(crate) counters: &'a [u8],
    pub(crate) bitmaps: &'a [u8],
    pub(crate) names: Cursor<'a>,
    pub(crate) vtables: &'a [u8],
    pub(crate) vtable_names: Cursor<'a>,
    /// What the first record's counter pointer would be for the first counter.
    pub(crate) counters_delta: u64,
    /// The same for bitmaps.
    pub(crate) bitmaps_delta: u64,
    has_uniform_counters: bool,
    /// Whether the counters fill whole pages, as continuous mode makes them on Apple's systems.
    pub(super) is_page_padded: bool,
}

impl<'a> Segment<'a> {
    /// Reads the next header, if any, and leaves `file` at the start of the value data.
    pub(crate) fn next(file: &mut Cursor<'a>) -> Result<Option<Self>, ReadError> {
        file.skip_zeros();
        if file.is_empty() {
            return Ok(None);
        }
        file.enter("header");
        let head = &file.rest()[..file.rest().len().min(8)];
        let Some(&(_, order, pointer_size)) = MAGICS.iter().find(|(m, ..)| m.starts_with(head))
        else {
            let problem = "expected another profile or the end of the file";
            return Err(ReadError::corrupt(file.offset(), problem));
        };
        file.take(8)?;
        file.set_order(order);
        let version_word = file.u64()?;
        let version = version_word as u32;
        if !VERSIONS.contains(&version) {
            return Err(ReadError::UnsupportedVersion {
                format: "raw",
                version,
                supported: VERSIONS,
            });
        }
        Self::read(file, RawFormat { version, order, pointer_size }, version_word).map(Some)
    }

    fn read(
        file: &mut Cursor<'a>,
        format: RawFormat,
        version_word: u64,
    ) -> Result<Self, ReadError> {
        let kind = Kind::from_version_word(version_word);
        let mut field = |present: bool| if present { file.u64() } else { Ok(0) };
        let binary_ids_size = field(true)?;
        let record_count = field(true)?;
        let before_counters = field(true)?;
        let counter_count = field(true)?;
        let after_counters = field(true)?;
        let bitmaps_size = field(format.has_bitmaps())?;
        let after_bitmaps = field(format.has_bitmaps())?;
        let uniform_count = field(format.has_uniform_counters())?;
        let after_uniform = field(format.has_uniform_counters())?;
        let _uniform_delta = field(format.has_uniform_counters())?;
        let names_size = field(true)?;
        let counters_delta = field(true)?;
        let bitmaps_delta = field(format.has_bitmaps())?;
        let _names_address = field(true)?;
        let vtable_count = field(format.has_vtables())?;
        let vtable_names_size = field(format.has_vtables())?;
        let _last_value_kind = field(true)?;

        let times = |count: u64, size: usize| count.saturating_mul(size as u64);
        // Each section's name and size, and the padding after it.
        let sections = [
            (binary_ids::PART, binary_ids_size, 0),
            ("function records", times(record_count, format.record_fields().size), before_counters),
            ("counters", times(counter_count, counter_size(kind)), after_counters),
            ("bitmaps", bitmaps_size, after_bitmaps),
            ("uniform counters", times(uniform_count, 8), after_uniform),
            ("names", names_size, padding(names_size)),
            ("vtable records", times(vtable_count, format.vtable_record_size()), 0),
            ("vtable names", vtable_names_size, padding(vtable_names_size)),
        ];
        let end = sections.iter().try_fold(file.offset(), |end, &(_, size, padding)| {
            end.checked_add(size)?.checked_add(padding)
        });
        let Some(expected) = end else {
            return Err(ReadError::corrupt(file.offset(), "the header's sizes are impossible"));
        };
        let [ids, records, counters] = [0, 1, 2].map(|at| sections[at].1 + sections[at].2);
        let is_page_padded =
            [file.offset() + ids + records, counters].iter().all(|n| n.is_multiple_of(PAGE_SIZE));
        let actual = file.offset() + file.rest().len() as u64;
        let [ids, records, counters, bitmaps, _, names, vtables, vtable_names] =
            sections.map(|(part, size, padding)| {
                let section = file.section(part, size);
                section.and_then(|section| file.take(padding).map(|_| section)).map_err(|_| part)
            });
        let cut = |part| ReadError::Truncated { part, expected, actual };
        let ids = ids.map_err(cut)?;
        let segment = Self {
            format,
            version_word,
            kind,
            records: records.map_err(cut)?,
            counters: counters.map_err(cut)?.rest(),
            bitmaps: bitmaps.map_err(cut)?.rest(),
            names: names.map_err(cut)?,
            vtables: vtables.map_err(cut)?.rest(),
            vtable_names: vtable_names.map_err(cut)?,
            binary_ids: binary_ids::decode(ids)?,
            counters_delta,
            bitmaps_delta,
            has_uniform_counters: uniform_count != 0,
            is_page_padded,
        };
        if file.offset() != expected {
            return Err(cut("uniform counters"));
        }
        Ok(segment)
    }

    /// Whether the records and names were left in the binary.
    pub(crate) fn needs_correlation(&self) -> bool {
        self.records.is_empty() && !self.counters.is_empty()
    }

    pub(crate) fn counter_size(&self) -> usize {
        counter_size(self.kind)
    }

    pub(super) fn metadata(&self) -> Metadata {
        Metadata {
            binary_ids: self.binary_ids.clone(),
            is_from_our_runtime: super::addresses::holds_names(self),
            omissions: [
                (self.has_uniform_counters, Omission::Uniformity),
                (self.needs_correlation() && !self.bitmaps.is_empty(), Omission::Bitmaps),
            ]
            .into_iter()
            .filter_map(|(omitted, what)| omitted.then_some(what))
            .collect(),
            ..Metadata::new(Format::Raw(self.format.version), self.version_word)
        }
    }
}

fn counter_size(kind: Kind) -> usize {
    if kind.single_byte { 1 } else { 8 }
}
