//! Adds up units, by the rules of GCC's runtime and of `gcov-tool merge`.

use std::collections::HashMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use crate::{CounterKind, Counters, Error, Function, Profile, Site, Summary, Unit, Values};

/// GCC tracks no more values than this at one site.
pub(crate) const MOST_VALUES: usize = 32;

impl Profile {
    /// Adds `other`, with its counts multiplied by `weight`. After an error, nothing has changed.
    pub fn add(&mut self, other: Profile, weight: u64) -> Result<(), Error> {
        other.units.iter().try_for_each(|(name, unit)| match self.units.get(name) {
            Some(ours) => ours.check(unit),
            None => Ok(()),
        })?;
        if self.units.is_empty() {
            self.root = other.root;
        } else if self.root != other.root {
            self.root = None;
        }
        for (name, mut unit) in other.units {
            unit.scale(weight);
            match self.units.entry(name) {
                Entry::Occupied(ours) => ours.into_mut().add(unit),
                Entry::Vacant(place) => drop(place.insert(unit)),
            }
        }
        Ok(())
    }

    /// A profile of one unit.
    pub fn of(name: PathBuf, unit: Unit) -> Self {
        Self { root: None, units: [(name, unit)].into() }
    }
}

impl Unit {
    /// Functions pair up by position, since another checkout gives local ones other idents.
    fn check(&self, other: &Self) -> Result<(), Error> {
        if self.version.major() != other.version.major() {
            return Err(Error::OtherCompiler { expected: self.version, found: other.version });
        }
        let (ours, theirs) = (self.functions.len(), other.functions.len());
        if ours != theirs {
            return Err(Error::OtherCode(format!("it has {theirs} functions, not {ours}")));
        }
        let shape = |it: &Counters| (it.kind, it.values.len());
        for (ours, theirs) in self.functions.iter().zip(&other.functions) {
            let (Some(ours), Some(theirs)) = (ours, theirs) else { continue };
            let difference = if ours.cfg_checksum != theirs.cfg_checksum {
                "another control flow"
            } else if !ours.counters.iter().map(shape).eq(theirs.counters.iter().map(shape)) {
                "other counters"
            } else {
                continue;
            };
            return Err(Error::OtherCode(format!("function {} has {difference}", theirs.ident)));
        }
        Ok(())
    }

    /// `other` has passed [`Self::check`].
    pub(crate) fn add(&mut self, mut other: Self) {
        let pairs = self.functions.iter().zip(&other.functions);
        let idents =
            pairs.filter_map(|(ours, it)| Some((it.as_ref()?.ident, ours.as_ref()?.ident)));
        other.rename_targets(&HashMap::from_iter(idents.filter(|(old, new)| old != new)));
        if let Some(theirs) = other.summary {
            let ours = self.summary.get_or_insert_default();
            ours.runs = ours.runs.saturating_add(theirs.runs);
            ours.sum_max = ours.sum_max.saturating_add(theirs.sum_max);
        }
        for (ours, theirs) in self.functions.iter_mut().zip(other.functions) {
            match (ours, theirs) {
                (Some(ours), Some(theirs)) => ours.add(theirs),
                (ours @ None, theirs) => *ours = theirs,
                (_, None) => {}
            }
        }
    }

    /// As if each run had been made `weight` times.
    fn scale(&mut self, weight: u64) {
        if weight == 1 {
            return;
        }
        if let Some(Summary { runs, sum_max }) = &mut self.summary {
            let weight = u32::try_from(weight).unwrap_or(u32::MAX);
            (*runs, *sum_max) = (runs.saturating_mul(weight), sum_max.saturating_mul(weight));
        }
        let weight = i64::try_from(weight).unwrap_or(i64::MAX);
        let scale = |count: &mut i64| *count = count.saturating_mul(weight);
        for counters in self.functions.iter_mut().flatten().flat_map(|it| &mut it.counters) {
            match &mut counters.values {
                Values::Plain(counts) if counters.kind.is_sum() => {
                    counts.iter_mut().for_each(scale)
                }
                Values::Plain(_) => {}
                Values::Sites(sites) => sites.iter_mut().for_each(|site| {
                    scale(&mut site.total);
                    site.values.iter_mut().for_each(|(_, count)| scale(count));
                }),
            }
        }
    }
}

impl Function {
    fn add(&mut self, other: Self) {
        for (Counters { kind, values }, theirs) in self.counters.iter_mut().zip(other.counters) {
            match (values, theirs.values) {
                (Values::Plain(ours), Values::Plain(theirs)) => {
                    ours.iter_mut().zip(theirs).for_each(|(it, new)| *it = kind.combine(*it, new));
                }
                (Values::Sites(ours), Values::Sites(theirs)) => {
                    ours.iter_mut().zip(theirs).for_each(|(it, new)| it.add(new));
                }
                _ => {}
            }
        }
    }
}

impl CounterKind {
    fn is_sum(self) -> bool {
        matches!(self, Self::Arcs | Self::Interval | Self::Pow2 | Self::Average)
    }

    fn combine(self, ours: i64, theirs: i64) -> i64 {
        match self {
            _ if self.is_sum() => ours.saturating_add(theirs),
            // Zero says that the function did not run.
            Self::TimeProfile if ours != 0 && theirs != 0 => ours.min(theirs),
            _ => ours | theirs,
        }
    }
}

impl Site {
    fn add(&mut self, other: Self) {
        let mut has_dropped = self.total < 0 || other.total < 0;
        for (value, count) in other.values {
            // A damaged file may list more, and searching them all would take quadratic time.
            let tracked = self.values.len().min(MOST_VALUES);
            let values = &mut self.values[..tracked];
            if let Some((_, known)) = values.iter_mut().find(|(it, _)| *it == value) {
                *known = known.saturating_add(count);
            } else if tracked < MOST_VALUES {
                self.values.push((value, count));
            } else if let Some(rarest) = values.iter_mut().min_by_key(|(_, count)| *count) {
                has_dropped = true;
                rarest.1 = rarest.1.saturating_sub(1);
                if rarest.1 < count {
                    *rarest = (value, count);
                }
            }
        }
        let total = self.total.saturating_abs().saturating_add(other.total.saturating_abs());
        self.total = if has_dropped { -total } else { total };
    }
}
