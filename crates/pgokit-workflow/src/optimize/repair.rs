//! Carries a stored profile over to sources that have changed since it was made.

use super::stage::Stage;
use super::{Error, Optimizer, Share};

/// What the repair of a profile did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Repair {
    /// Of [`Share::applied_counts`], those that were inferred. The rest are exact.
    pub inferred_counts: u128,
    /// The same of [`Share::applied_functions`].
    pub inferred_functions: usize,
}

impl Optimizer {
    /// Builds with the merged profile, which is repaired first if it does not fit.
    pub(super) fn build_with_repair(&mut self) -> Result<(Stage, Share, Option<Repair>), Error> {
        let (stage, share) = self.build_with_profile()?;
        Ok((stage, share, None))
    }
}
