//! The last steps before a profile is written.

use pgokit_sampleprof::{Function, NameId, Profile, Samples, Summary};

use crate::Thresholds;

/// Every file has its own functions of these names, so their counts belong to none of them.
const AMBIGUOUS: [&[u8]; 2] = [b"__cxx_global_var_init", b"__tls_init"];

impl Thresholds {
    /// The smallest count that is hot.
    pub(crate) fn hot(&self, summary: &Summary) -> u64 {
        self.hot_count.or(summary.threshold(self.hot_cutoff)).unwrap_or(0)
    }

    /// The largest count that is cold.
    pub(crate) fn cold(&self, summary: &Summary) -> u64 {
        self.cold_count.or(summary.threshold(self.cold_cutoff)).unwrap_or(0)
    }
}

pub(crate) fn drop_ambiguous(profile: &mut Profile) {
    fn prune(samples: &mut Samples, is_kept: &impl Fn(NameId) -> bool) {
        samples.inlined.retain(|call| is_kept(call.name));
        samples.inlined.iter_mut().for_each(|call| prune(&mut call.samples, is_kept));
    }
    let Profile { functions, names, .. } = profile;
    let is_kept = |id| !AMBIGUOUS.iter().any(|prefix| names.get(id).bytes().starts_with(prefix));
    functions.retain(|function| is_kept(function.name()));
    functions.iter_mut().for_each(|function| prune(&mut function.samples, &is_kept));
}

/// The average count that the densest functions reach, taking those that have `cutoff` millionths
/// of all counts.
pub(crate) fn density(functions: &[Function], cutoff: u32) -> f64 {
    let measure = |function: &Function| {
        let (mut sum, mut places) = (0.0, 0);
        function.samples.walk(&mut |samples| {
            sum += samples.lines.iter().map(|line| line.count as f64).sum::<f64>();
            places += samples.lines.len();
        });
        (places > 0).then(|| (sum / places as f64, sum))
    };
    let mut all: Vec<_> = functions.iter().filter_map(measure).collect();
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut wanted = all.iter().map(|it| it.1).sum::<f64>() * f64::from(cutoff) / 1e6;
    let taken = all.into_iter().take_while(|(_, sum)| {
        let is_needed = wanted > 0.0;
        wanted -= sum;
        is_needed
    });
    taken.last().map_or(0.0, |(density, _)| density)
}
