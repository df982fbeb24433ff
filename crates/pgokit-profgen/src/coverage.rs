//! Whether the binary says enough about the code that was sampled.

use std::collections::BTreeMap;

use pgokit_base::diagnostic::Boxed;
use pgokit_base::text::printable;
use pgokit_binary::{Address, demangle_or_keep};

use crate::counts::{Counts, add};
use crate::probes::Probes;
use crate::program::{Program, Result};
use crate::{Error, Warning};

/// Static libraries and assembly commonly take less than this share of the samples.
const TOLERATED_SHARE: f64 = 0.2;

/// Fails if the profile would be of no use, and warns if much is missing from it.
pub(crate) fn check<'a>(
    program: &mut Program,
    probes: Option<&Probes>,
    all: impl Iterator<Item = &'a Counts>,
    warn: &mut dyn FnMut(Boxed),
) -> Result<()> {
    let mut starts: BTreeMap<Address, u64> = BTreeMap::new();
    for counts in all {
        counts.ranges.iter().for_each(|(&(at, _), &n)| add(starts.entry(at).or_default(), n));
        counts.branches.keys().for_each(|&(_, to)| _ = starts.entry(to).or_default());
    }
    let (mut usable, mut lines_only, mut unknown, mut hottest) = (0.0, 0.0, 0.0, (0, Address(0)));
    for (address, count) in starts {
        // A function counts for a little even if all that is known is a branch to it.
        let weight = (count as f64).max(f64::EPSILON);
        match (program.part_at(address)?, probes) {
            (Some(part), Some(probes)) if probes.cover(&part.range()) => usable += weight,
            (Some(part), None) if part.has_first_line => usable += weight,
            (part, _) => {
                *if part.is_some() && probes.is_none() { &mut lines_only } else { &mut unknown } +=
                    weight;
                hottest = hottest.max((count, address));
            }
        }
    }

    let mut missing = program.take_missing().into_iter();
    match missing.next() {
        Some(error) if usable == 0.0 => return Err(error.into()),
        Some(error) => warn(error.into()),
        None if lines_only > usable => return Err(Error::LinesOnly.into()),
        None if usable == 0.0 && probes.is_some() => return Err(Error::NoProbesSampled.into()),
        None if usable == 0.0 => return Err(Error::Undescribed.into()),
        None => {}
    }
    if missing.len() > 0 {
        warn(Warning::MoreMissing { count: missing.len() }.into());
    }
    let share = 1.0 - usable / (usable + lines_only + unknown);
    if share > TOLERATED_SHARE {
        let symbol = program.symbol_around(hottest.1);
        let name = symbol.map(|it| printable(program.symbols().name(&it)));
        let example = name.map_or(format!("{:#x}", hottest.1.0), |it| demangle_or_keep(&it));
        let lacking = if probes.is_some() { "pseudo-probes" } else { "usable debug information" };
        warn(Warning::Uncovered { percent: share * 100.0, lacking, example }.into());
    }
    Ok(())
}
