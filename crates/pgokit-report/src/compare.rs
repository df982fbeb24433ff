//! Sets a report beside an earlier one.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;

use crate::model::{Baseline, Function, Meaning, Report, counted, percent};

impl Report {
    /// Adds the comparison with `old`, which is of the same kind.
    ///
    /// The overlap is the sum, over all parts of all functions, of the smaller of the two shares.
    pub fn compare(&mut self, old: Self) {
        let meanings = self.meaning.as_ref().zip(old.meaning.as_ref());
        if let Some((ours, theirs)) = meanings.and_then(|(new, old)| conflict(new, old)) {
            let text = format!(
                "The profile has {ours} and the baseline has {theirs}, so their counts mean \
                 different things. Record both in the same way."
            );
            self.warn("Not comparable", text);
        }
        for (title, text) in old.warnings() {
            self.warn(format!("{title} (baseline)"), text);
        }

        let (total, old_total) = (self.total(), old.total());
        let mut pairing = Pairing {
            new: &self.functions,
            old: &old.functions,
            partners: vec![None; self.functions.len()],
            is_taken: vec![false; old.functions.len()],
        };
        let same = pairing.pair(|it| (&it.symbol, it.shape));
        let changed = pairing.pair(|it| &it.symbol);
        // A new version of a crate renames its symbols, and leaves their demangled names.
        let renamed = pairing.pair(|it| match it.plain.as_deref() {
            Some((name, group)) => (name, group, it.shape),
            None => (&it.name, &it.group, it.shape),
        });
        let Pairing { partners, is_taken, .. } = pairing;

        let pairs =
            same.iter().map(|&(new, earlier)| (&self.functions[new], &old.functions[earlier]));
        let overlap = overlap(pairs, total, old_total);

        let mut facts = Vec::new();
        let unlike = [
            ("Changed code", "its code has changed", changed),
            ("Renamed", "its symbol has changed", renamed),
        ];
        for (label, note, pairs) in unlike {
            let count = pairs.iter().map(|&(new, _)| self.functions[new].count).sum();
            if count > 0 {
                let (functions, share) = (counted(pairs.len(), "function"), percent(count, total));
                let text = format!(
                    "{functions} with {share} of the {}, which add nothing to the overlap",
                    self.unit
                );
                facts.push((label, text));
            }
            for (new, _) in pairs {
                self.functions[new].facts.push(("Since the baseline", note.to_owned()));
            }
        }
        for (function, partner) in self.functions.iter_mut().zip(partners) {
            function.before = partner.map(|earlier| old.functions[earlier].count);
        }
        let vanished = old.functions.into_iter().zip(is_taken).filter(|(_, is_taken)| !is_taken);
        self.functions.extend(vanished.map(|(function, _)| Function {
            before: Some(function.count),
            has_vanished: true,
            symbol: function.symbol,
            name: function.name,
            group: function.group,
            ..Function::default()
        }));
        self.baseline = Some(Baseline { title: old.title, total: old_total, overlap, facts });
    }
}

/// What each of the two has, if they disagree.
fn conflict(new: &Meaning, old: &Meaning) -> Option<(String, String)> {
    match (new, old) {
        (
            &Meaning::Counters { kind, is_second_pass },
            &Meaning::Counters { kind: old_kind, is_second_pass: was_second_pass },
        ) => {
            let pass = |is_second| match is_second {
                true => "only context-sensitive counters".to_owned(),
                false => "ordinary counters".to_owned(),
            };
            match kind.check_agrees(old_kind) {
                Err(conflict) => Some((conflict.first.to_owned(), conflict.second.to_owned())),
                Ok(()) => (is_second_pass != was_second_pass)
                    .then(|| (pass(is_second_pass), pass(was_second_pass))),
            }
        }
        (Meaning::Events(new), Meaning::Events(old)) if new != old => {
            Some((format!("samples of {new}"), format!("samples of {old}")))
        }
        _ => None,
    }
}

/// Adds whole counts and divides last, so that profiles of equal shares give exactly 1.
fn overlap<'a>(
    pairs: impl Iterator<Item = (&'a Function, &'a Function)>,
    total: u128,
    old_total: u128,
) -> f64 {
    let share = |count: u128, total: u128| count as f64 / total.max(1) as f64;
    let (mut from_new, mut from_old) = (0, 0);
    for (new, old) in pairs {
        let earlier: HashMap<_, _> = old.parts.iter().copied().collect();
        for (key, count) in &new.parts {
            let Some(&before) = earlier.get(key) else { continue };
            let (count, before) = (u128::from(*count), u128::from(before));
            if share(count, total) <= share(before, old_total) {
                from_new += count;
            } else {
                from_old += before;
            }
        }
    }
    (share(from_new, total) + share(from_old, old_total)).min(1.0)
}

struct Pairing<'a> {
    new: &'a [Function],
    old: &'a [Function],
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairing<'a> {
    /// Pairs the functions that are left and have the same key. Where several share one, as the
    /// instances of a generic do, the hottest goes with the hottest, and so on down.
    fn pair<K: Hash + Eq>(&mut self, key: impl Fn(&'a Function) -> K) -> Vec<(usize, usize)> {
        let ranked = |functions: &'a [Function], is_free: &dyn Fn(usize) -> bool| {
            let mut free = Vec::from_iter((0..functions.len()).filter(|&row| is_free(row)));
            free.sort_by_key(|&row| Reverse(functions[row].count));
            let mut rows: HashMap<K, Vec<usize>> = HashMap::default();
            for row in free {
                rows.entry(key(&functions[row])).or_default().push(row);
            }
            rows
        };
        let mut old = ranked(self.old, &|row| !self.is_taken[row]);
        let new = ranked(self.new, &|row| self.partners[row].is_none());
        let mut pairs = Vec::new();
        for (key, rows) in new {
            pairs.extend(rows.into_iter().zip(old.remove(&key).unwrap_or_default()));
        }
        pairs.sort_unstable();
        for &(new, old) in &pairs {
            (self.partners[new], self.is_taken[old]) = (Some(old), true);
        }
        pairs
    }
}
