//! The parts of a raw profile that differ between runs, apart from its counters.

use pgokit_base::bytes::Cursor;

use super::addresses::{self, Shifted};
use super::format::MAGICS;
use super::records::RawLayout;
use super::segment::Segment;
use crate::error::ReadError;
use crate::hash::NameHash;
use crate::model::{Counts, Metadata, Omission, Sites, Trace, Traces};
use crate::values;

/// One binary's values and timestamps from one run.
pub(crate) struct Run {
    pub(crate) metadata: Metadata,
    pub(crate) sites: Sites,
    /// When each function that ran was first called.
    pub(crate) timestamps: Vec<(u64, NameHash)>,
}

impl Run {
    /// Reads the value data that follows a segment, and leaves `file` after it.
    /// Without `functions`, call targets are looked for in the segment's records.
    pub(crate) fn decode(
        segment: &Segment,
        layout: &RawLayout,
        functions: Option<Shifted>,
        file: &mut Cursor,
    ) -> Result<Self, ReadError> {
        let mut metadata = segment.metadata();
        let mut sites = Sites::default();
        if !layout.value_blocks.is_empty() && ends_here(segment, file.rest()) {
            metadata.omissions.insert(Omission::Values);
            for _ in 0..layout.value_blocks.iter().flatten().map(|&n| u64::from(n)).sum() {
                sites.push([]);
            }
        } else {
            file.enter("value data");
            for declared in &layout.value_blocks {
                let offset = file.offset();
                let found = values::decode(file, &mut sites)?;
                if found != *declared {
                    let problem = format!("expected {declared:?} value sites, found {found:?}");
                    return Err(ReadError::corrupt(offset, problem));
                }
            }
            addresses::resolve(segment, functions, &layout.value_blocks, &mut sites);
        }
        Ok(Self { metadata, sites, timestamps: timestamps(segment, layout) })
    }
}

/// Whether a profile stops where its value data would start. Continuous mode
/// writes none, and may pad up to the next library's profile, or to the end of a page.
/// Without that reason, zeros at the end of a file are data that was lost.
fn ends_here(segment: &Segment, rest: &[u8]) -> bool {
    let next = &rest[rest.iter().take_while(|&&byte| byte == 0).count()..];
    rest.is_empty()
        || next.is_empty() && segment.is_page_padded
        || MAGICS.iter().any(|(magic, ..)| next.starts_with(magic))
}

fn timestamps(segment: &Segment, layout: &RawLayout) -> Vec<(u64, NameHash)> {
    let counters = layout.counters(segment);
    // A function that never ran keeps the initial value of its kind of counter.
    layout
        .timestamps
        .iter()
        .map(|&(offset, function)| (segment.format.u64_at(counters, offset), function))
        .filter(|&(time, _)| time != 0 && time != u64::MAX)
        .collect()
}

/// Makes the one trace of a raw file from the timestamps of all its segments.
pub(crate) fn trace(mut timestamps: Vec<(u64, NameHash)>, weight: u64) -> Traces {
    if timestamps.is_empty() {
        return Traces::default();
    }
    timestamps.sort_unstable();
    let functions = timestamps.into_iter().map(|(_, function)| function).collect();
    Traces { kept: vec![Trace { weight, functions }], seen: 1 }
}

/// Decodes a segment's counters, and joins them with its bitmaps and its run's sites.
pub(crate) fn counts(segment: &Segment, layout: &RawLayout, sites: Sites) -> Counts {
    let counters = counters(segment, layout.counters(segment));
    Counts { counters, bitmaps: segment.bitmaps.to_vec(), sites }
}

/// Decodes the `stored` counters of a segment.
pub(crate) fn counters(segment: &Segment, stored: &[u8]) -> Vec<u64> {
    if segment.kind.single_byte {
        // Running a block clears its byte.
        stored.iter().map(|&byte| u64::from(byte == 0)).collect()
    } else {
        let order = segment.format.order;
        stored.as_chunks().0.iter().map(|&word| order.u64(word)).collect()
    }
}
