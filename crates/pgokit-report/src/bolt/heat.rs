//! The heat map: each count that fits the binary, at the address where it lands.

use std::cmp::Reverse;

use foldhash::HashMap;
use pgokit_binary::code::{CodeSection, Program};
use pgokit_bolt::fit::{self, Match};
use pgokit_bolt::model::Profile;

use crate::model::{Count, HeatRange};
use crate::names;

/// Each section may round up to one more.
const MAX_CELLS: u64 = 4096;
const MIN_CELL_BYTES: u64 = 16;
const MAX_SECTIONS: usize = 32;

/// An address, the function that holds it, and its count.
type Point = (u64, usize, u64);

pub(super) fn map(profile: &Profile, matches: &[Match], program: &Program) -> Vec<HeatRange> {
    let mut points = Vec::<Point>::new();
    for (row, (counts, found)) in profile.functions.iter().zip(matches).enumerate() {
        let Some(code) = found.code() else { continue };
        let fitting = counts.arrivals.iter().filter(|arrival| fit::fits(matches, row, arrival));
        points
            .extend(fitting.filter_map(|it| Some((code.address_of(it.at)?.0, row, it.hits.count))));
    }
    points.sort_unstable();
    let within = |section: &CodeSection| {
        let before = |address| points.partition_point(|point| point.0 < address);
        &points[before(section.address.0)..before(section.address.0 + section.size)]
    };

    let mut sections = Vec::from_iter(program.code_sections());
    let heat = |it: &CodeSection| within(it).iter().map(|point| u128::from(point.2)).sum::<u128>();
    sections.sort_by_cached_key(|section| Reverse((heat(section), section.size)));
    sections.truncate(MAX_SECTIONS);
    sections.sort_by_key(|section| section.address);
    let bytes = sections.iter().fold(0, |sum, section| section.size.saturating_add(sum));
    let cell_bytes = bytes.div_ceil(MAX_CELLS).next_power_of_two().max(MIN_CELL_BYTES);
    sections.iter().map(|section| range(section, within(section), cell_bytes)).collect()
}

fn range(section: &CodeSection, points: &[Point], cell_bytes: u64) -> HeatRange {
    let cells = section.size.div_ceil(cell_bytes) as usize;
    let (mut counts, mut functions) = (vec![Count(0); cells], vec![None; cells]);
    let cell_of = |point: &Point| ((point.0 - section.address.0) / cell_bytes) as usize;
    for points in points.chunk_by(|a, b| cell_of(a) == cell_of(b)) {
        let mut sums = HashMap::<usize, u128>::default();
        points
            .iter()
            .for_each(|&(_, row, count)| *sums.entry(row).or_default() += u128::from(count));
        let cell = cell_of(&points[0]);
        counts[cell] = Count(sums.values().sum());
        functions[cell] =
            sums.into_iter().max_by_key(|&(row, sum)| (sum, Reverse(row))).map(|it| it.0);
    }
    HeatRange {
        label: names::symbol_text(section.name),
        start: format!("{:#x}", section.address.0),
        cell_bytes,
        counts,
        functions,
    }
}
