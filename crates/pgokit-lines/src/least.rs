//! Finds the lines whose counts are only the least that they can be.
//!
//! An inlined copy that ran may have no code for a line. The compiler may have removed that because
//! it cannot run, or because it knows the result.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::Place;
use crate::draft::Draft;

/// By a function's start: its inlined copies that ran, and how many of them have each of its lines.
#[derive(Default)]
pub(crate) struct Copies(HashMap<Place, (usize, HashMap<Place, usize>)>);

impl Copies {
    pub(crate) fn add(&mut self, draft: &Draft) {
        for (index, instance) in draft.instances.iter().enumerate() {
            let Some(start) = instance.start else { continue };
            let counts = instance.caller.is_some() && instance.entries.is_some_and(|it| it > 0);
            let (copies, lines) = self.0.entry(start).or_default();
            *copies += usize::from(counts);
            let own = draft.cells.range((index, None)..(index + 1, None)).filter_map(|it| it.0.1);
            own.for_each(|at| *lines.entry(at).or_default() += usize::from(counts));
        }
    }

    /// The lines that some copy lacks.
    pub(crate) fn lacking(self) -> BTreeSet<Place> {
        let functions = self.0.into_values();
        let lacking =
            functions.flat_map(|(all, lines)| lines.into_iter().filter(move |it| it.1 < all));
        lacking.map(|(at, _)| at).collect()
    }
}
