//! The policy for a command that has no options for it.

use super::policy::{Policy, Tally};
use crate::diagnostic::{Boxed, Diagnostic};

/// The inputs that added nothing, each with its reason.
#[derive(Default)]
pub struct Skipped {
    invalid: Vec<Boxed>,
    empty: Vec<Boxed>,
}

impl Skipped {
    /// Notes one input. `reason` names its file.
    pub fn add(&mut self, reason: impl Into<Boxed>, is_empty: bool) {
        if is_empty { &mut self.empty } else { &mut self.invalid }.push(reason.into());
    }

    /// Fails if the default [`Policy`] refuses, or if all `inputs` were empty. The error is the first
    /// bad input's own, and the others are warned of.
    pub fn settle(self, inputs: usize, warn: &mut dyn FnMut(&dyn Diagnostic)) -> Result<(), Boxed> {
        let (invalid, empty) = (self.invalid.len(), self.empty.len());
        let tally = Tally { added: inputs - invalid - empty, invalid, empty };
        let mut reasons = self.invalid.into_iter().chain(self.empty);
        if Policy::default().judge(tally).is_ok() && tally.added > 0 {
            reasons.for_each(|reason| warn(&PassedOver(reason)));
            return Ok(());
        }
        let first = reasons.next();
        reasons.for_each(|reason| warn(&*reason));
        first.map_or(Ok(()), Err)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}, so it is passed over")]
struct PassedOver(Boxed);

impl Diagnostic for PassedOver {}
