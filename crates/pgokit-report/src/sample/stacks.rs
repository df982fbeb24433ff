//! The flame graph of a sample profile, which needs no binary.

use pgokit_sampleprof::{Attributes, NameId, Profile, Samples};

use crate::flame::{CallTree, Flame};
use crate::model::Label;

/// Contexts are real stacks. Any other profile has only call targets.
pub(super) fn flame(profile: &Profile) -> Option<Flame> {
    let mut tree = CallTree::new();
    for function in &profile.functions {
        let context = function.context.iter();
        let frame = context.fold(None, |caller, it| Some(tree.frame(caller, it.name, false)));
        frame.into_iter().for_each(|frame| add(&mut tree, frame, &function.samples));
    }
    tree.into_flame("samples", !profile.traits.contexts, |name| {
        let function = super::named(profile, name);
        Label::new(function.name, Some(function.symbol))
    })
}

fn add(tree: &mut CallTree<NameId>, frame: usize, samples: &Samples) {
    tree.add(frame, samples.lines.iter().map(|line| u128::from(line.count)).sum());
    samples.calls.iter().for_each(|call| tree.add_calls(frame, call.name, call.count));
    for call in &samples.inlined {
        // The callee's own entry has these samples too, so this is like any call to it.
        if call.samples.attributes.has(Attributes::DUPLICATED_INTO_BASE) {
            tree.add_calls(frame, call.name, call.samples.entry_estimate());
        } else {
            let callee = tree.frame(Some(frame), call.name, true);
            add(tree, callee, &call.samples);
        }
    }
}
