//! The profile of a time window: a running program's counts, less those of an earlier reading.

use foldhash::HashMap;
use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::text::printable;

use super::Merged;
use crate::model::{Function, Sites, ValueCount, ValueKind};

/// The profile to subtract has counts that the other lacks.
#[derive(Debug, thiserror::Error)]
#[error("it is not an earlier reading of the inputs, which have counted less in {function}")]
pub struct NotEarlier {
    function: String,
}

impl Diagnostic for NotEarlier {
    fn hint(&self) -> Option<String> {
        Some(
            "read the same files both times, and neither delete nor replace them in between".into(),
        )
    }
}

impl Merged {
    /// Leaves what was counted after `earlier`. Coverage bits and traces stay as they are.
    pub fn subtract(&mut self, mut earlier: Self) -> Result<(), NotEarlier> {
        self.unlift(|_| true);
        earlier.unlift(|_| true);
        let key = |function: Function| (function.name_hash(), function.cfg_hash());
        let refuse = |function: Function| NotEarlier { function: printable(function.name()) };
        let mut before: HashMap<_, _> = earlier.profile.functions().map(|f| (key(f), f)).collect();
        let mut counters = self.profile.counts.counters.clone();
        let mut sites: Vec<Vec<_>> = self.profile.counts.sites.iter().map(Vec::from).collect();
        for now in self.profile.functions() {
            let Some(then) = before.remove(&key(now)) else { continue };
            if then.counters().len() != now.counters().len() {
                return Err(refuse(now));
            }
            for (count, old) in
                counters[now.record.counters.clone()].iter_mut().zip(then.counters())
            {
                *count = count.checked_sub(*old).ok_or_else(|| refuse(now))?;
            }
            for kind in ValueKind::ALL {
                let pairs = sites[now.record.sites(kind)].iter_mut().zip(then.sites(kind));
                pairs.for_each(|(site, old)| subtract_values(site, old));
            }
        }
        let mut ran = earlier.profile.functions().filter(|f| f.max_count() > 0);
        if let Some(missing) = ran.find(|&f| before.contains_key(&key(f))) {
            return Err(refuse(missing));
        }
        self.profile.counts.counters = counters;
        self.profile.counts.sites = Sites::default();
        sites.into_iter().for_each(|site| self.profile.counts.sites.push(site));
        Ok(())
    }
}

/// A rare value may have lost its place since the earlier reading, so a shortfall is no error.
fn subtract_values(site: &mut Vec<ValueCount>, earlier: &[ValueCount]) {
    for old in earlier {
        let mut left = old.count;
        for entry in site.iter_mut().filter(|entry| entry.value == old.value) {
            let taken = left.min(entry.count);
            (entry.count, left) = (entry.count - taken, left - taken);
        }
    }
    site.retain(|entry| entry.count > 0);
    site.sort_by_key(|entry| std::cmp::Reverse(entry.count));
}
