//! One function's value data, as raw and indexed profiles both store it.
//!
//! ```text
//! u32 total size | u32 number of kinds
//! for each kind that has sites:
//!     u32 kind | u32 number of sites | u8 number of values, for each site | padding to 8
//!     (u64 value, u64 count) for each value of each site
//! ```

use pgokit_base::bytes::{ByteOrder, Cursor, padding, put_padding};

use crate::error::ReadError;
use crate::model::{MAX_VALUES_PER_SITE, SiteCounts, Sites, ValueCount, ValueKind};

const PART: &str = "value data";
const HEADER_SIZE: u32 = 8;

/// Reads one function's sites into `sites`.
#[inline(always)]
pub(crate) fn decode(cursor: &mut Cursor, sites: &mut Sites) -> Result<SiteCounts, ReadError> {
    match (cursor.u32()?, cursor.u32()?) {
        (HEADER_SIZE, 0) => Ok([0; 3]),
        (size, kinds) => decode_kinds(cursor, size, kinds, sites),
    }
}

fn decode_kinds(
    cursor: &mut Cursor,
    size: u32,
    kinds: u32,
    sites: &mut Sites,
) -> Result<SiteCounts, ReadError> {
    let offset = cursor.offset() - u64::from(HEADER_SIZE);
    let mut site_counts = [0; 3];
    if size < HEADER_SIZE || !size.is_multiple_of(8) {
        return Err(ReadError::corrupt(offset, format!("value data cannot have {size} bytes")));
    }
    let mut body = cursor.section(PART, u64::from(size - HEADER_SIZE))?;
    let order = body.order();

    let mut previous = None;
    for _ in 0..kinds {
        let offset = body.offset();
        let number = body.u32()?;
        let Some(kind) = ValueKind::from_number(number.into()).filter(|&k| Some(k) > previous)
        else {
            return Err(ReadError::corrupt(offset, format!("unexpected value kind {number}")));
        };
        previous = Some(kind);
        let count = body.u32()?;
        site_counts[kind as usize] = count;
        let lengths = body.take(count.into())?;
        body.take(padding(count.into()))?;
        for &length in lengths {
            let (words, _) = body.take(16 * u64::from(length))?.as_chunks();
            sites.push(words.as_chunks().0.iter().map(|&[value, count]| ValueCount {
                value: order.u64(value),
                count: order.u64(count),
            }));
        }
    }
    if !body.is_empty() {
        return Err(ReadError::corrupt(body.offset(), "value data is longer than its sites"));
    }
    Ok(site_counts)
}

/// Appends one function's sites, given kind by kind. A site keeps its first 255 values.
pub(crate) fn encode<'a, S>(
    out: &mut Vec<u8>,
    order: ByteOrder,
    kinds: impl Iterator<Item = (ValueKind, S)> + Clone,
) where
    S: ExactSizeIterator<Item = &'a [ValueCount]> + Clone,
{
    let start = out.len();
    order.put_u32(out, 0);
    order.put_u32(out, kinds.clone().count() as u32);
    for (kind, sites) in kinds {
        let sites = sites.map(|site| &site[..site.len().min(MAX_VALUES_PER_SITE)]);
        order.put_u32(out, kind as u32);
        order.put_u32(out, sites.len() as u32);
        out.extend(sites.clone().map(|site| site.len() as u8));
        put_padding(out, sites.len());
        for entry in sites.flatten() {
            order.put_u64(out, entry.value);
            order.put_u64(out, entry.count);
        }
    }
    let size = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&order.u32(size.to_ne_bytes()).to_ne_bytes());
}

/// Orders a site's values so that a merge gets them back from records of 255 apiece.
///
/// Repeats of the value 0 would pair off between records, so the first record gets them all.
pub(crate) fn in_records(site: &[ValueCount]) -> Vec<ValueCount> {
    let zeros = site.iter().filter(|entry| entry.value == 0).count();
    let mut others = 0;
    let (first, rest): (Vec<_>, Vec<_>) = site.iter().partition(|entry| {
        others += usize::from(entry.value != 0);
        entry.value == 0 || zeros + others <= MAX_VALUES_PER_SITE
    });
    [first, rest].concat()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn round_trips_in_either_byte_order(
            by_kind in vec(vec(vec(any::<(u64, u64)>(), 0..=255), 0..10), 3),
            big_endian: bool,
        ) {
            let order = if big_endian { ByteOrder::Big } else { ByteOrder::Little };
            let entry = |&(value, count): &(u64, u64)| ValueCount { value, count };
            let by_kind: Vec<Vec<Vec<_>>> = by_kind
                .iter()
                .map(|sites| sites.iter().map(|site| site.iter().map(entry).collect()).collect())
                .collect();
            let kinds = ValueKind::ALL.into_iter().zip(&by_kind).filter(|(_, s)| !s.is_empty());
            let mut bytes = Vec::new();
            encode(&mut bytes, order, kinds.map(|(k, s)| (k, s.iter().map(Vec::as_slice))));

            let (mut cursor, mut sites) = (Cursor::new(&bytes, order), Sites::default());
            let counts = decode(&mut cursor, &mut sites).unwrap();
            prop_assert!(cursor.is_empty());
            prop_assert_eq!(counts, [0, 1, 2].map(|kind| by_kind[kind].len() as u32));
            prop_assert!(sites.iter().eq(by_kind.iter().flatten().map(Vec::as_slice)));
        }
    }
}
