//! The policy for a command that has no options for it.

use super::policy::{Policy, Tally};
use crate::diagnostic::{Boxed, Diagnostic};

/// The inputs that added nothing, each with its reason.
pub struct Skipped<E = Boxed> {
    invalid: Vec<E>,
    empty: Vec<E>,
}

impl<E> Default for Skipped<E> {
    fn default() -> Self {
        Self { invalid: Vec::new(), empty: Vec::new() }
    }
}

impl<E> Skipped<E> {
    /// Notes one input. `reason` names its file.
    pub fn add(&mut self, reason: impl Into<E>, is_empty: bool) {
        if is_empty { &mut self.empty } else { &mut self.invalid }.push(reason.into());
    }

    /// Whether the command is bound to fail, and goes on only to name the other bad inputs.
    pub fn has_invalid(&self) -> bool {
        !self.invalid.is_empty()
    }

    /// Fails if the default [`Policy`] refuses, or if all `inputs` were empty. The error is the first
    /// bad input's own, and the others are warned of. Otherwise returns those that are passed over.
    pub fn judge(self, inputs: usize, warn: impl FnMut(E)) -> Result<Vec<E>, E> {
        let (invalid, empty) = (self.invalid.len(), self.empty.len());
        let tally = Tally { added: inputs - invalid - empty, invalid, empty };
        let mut reasons = self.invalid.into_iter().chain(self.empty);
        if Policy::default().judge(tally).is_ok() && tally.added > 0 {
            return Ok(reasons.collect());
        }
        let first = reasons.next();
        reasons.for_each(warn);
        first.map_or(Ok(Vec::new()), Err)
    }
}

impl Skipped {
    /// As [`Self::judge`], and warns of the inputs that are passed over too.
    pub fn settle(self, inputs: usize, warn: &mut dyn FnMut(&dyn Diagnostic)) -> Result<(), Boxed> {
        let passed_over = self.judge(inputs, |reason| warn(&*reason))?;
        passed_over.into_iter().for_each(|reason| warn(&PassedOver(reason)));
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}, so it is passed over")]
struct PassedOver(Boxed);

impl Diagnostic for PassedOver {}
