//! The flags that say which counts are hot.

use pgokit_profdata::summary::{COLD_CUTOFF, HOT_CUTOFF};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Hotness {
    /// Counts are hot if they make up the hottest N millionths of the total [default: 990000]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(COLD_CUTOFF)))]
    profile_summary_cutoff_hot: Option<u32>,

    /// The smallest hot count, in place of --profile-summary-cutoff-hot
    #[arg(long, value_name = "N")]
    profile_summary_hot_count: Option<u64>,
}

impl Hotness {
    pub(crate) fn is_given(&self) -> bool {
        self.profile_summary_cutoff_hot.is_some() || self.profile_summary_hot_count.is_some()
    }

    /// The smallest hot count. `at_cutoff` looks it up in a profile's summary.
    pub(crate) fn threshold(&self, at_cutoff: impl FnOnce(u32) -> u64) -> u64 {
        match (self.profile_summary_hot_count, self.profile_summary_cutoff_hot) {
            (Some(count), _) => count,
            (None, Some(0)) => u64::MAX,
            (None, cutoff) => at_cutoff(cutoff.unwrap_or(HOT_CUTOFF)),
        }
    }
}
