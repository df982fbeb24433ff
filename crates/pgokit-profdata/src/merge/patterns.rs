//! When to make a [`Pattern`] of an indexed input, for the inputs after it.

use std::sync::{Arc, Mutex};

use pgokit_base::ordered::lock;

use crate::indexed::{Coverage, Pattern};

/// Making a pattern costs about as much as parsing its file. It is made anew once the entries that
/// had to be parsed in spite of it would fill this many files, so that unlike inputs lose little.
const FILES_TO_MISS: u64 = 32;

#[derive(Default)]
struct State {
    pattern: Option<Arc<Pattern>>,
    /// How many more entries may be missed before the next pattern is made.
    patience: u64,
}

/// The pattern in use. Which input it is of depends on timing, so it must never change a result.
#[derive(Default)]
pub(super) struct Patterns(Mutex<State>);

impl Patterns {
    pub(super) fn current(&self) -> Option<Arc<Pattern>> {
        lock(&self.0).pattern.clone()
    }

    /// Takes note of how an input was read, and may have a pattern of it made.
    pub(super) fn review(&self, coverage: Coverage, make: impl FnOnce() -> Option<Pattern>) {
        let Coverage { in_stretches, taken_singly, left } = coverage;
        let mut state = lock(&self.0);
        state.patience = state.patience.saturating_sub(taken_singly);
        // Only the entries that were taken can be in a pattern.
        if state.patience == 0 && in_stretches + taken_singly > left {
            state.patience = FILES_TO_MISS * (in_stretches + taken_singly);
            // The new one can then use its memory.
            state.pattern = None;
            drop(state);
            let pattern = make().map(Arc::new);
            lock(&self.0).pattern = pattern;
        }
    }
}
