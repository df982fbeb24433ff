//! What the stacks of an annotation give: a flame graph, and each function's inlined code.

use foldhash::HashMap;
use pgokit_lines::{Accuracy, Annotation, Frame, Place};

use crate::flame::{CallTree, Flame};
use crate::model::{self, Label};
use crate::names;

/// Shapes of version 1 do not name inlined functions, and call them all this.
const NAMELESS: &[u8] = b"[inlined]";

/// A line of code that was inlined into a function.
pub(super) struct Inlined<'a> {
    pub(super) symbol: Option<&'a [u8]>,
    pub(super) at: Place,
    /// The line that it was inlined at, which may itself be inlined.
    pub(super) call: Option<Place>,
    /// With what was inlined there in turn.
    pub(super) weight: u64,
}

/// By the symbol of the function that has them.
pub(super) fn inlined(frames: &[Frame]) -> HashMap<&[u8], Vec<Inlined<'_>>> {
    let weights = totals(frames, |frame| frame.is_inlined);
    let mut inlined = HashMap::<_, Vec<_>>::default();
    for ((host, frame), weight) in with_hosts(frames).zip(weights) {
        if let Some(at) = frame.at.filter(|_| frame.is_inlined) {
            let symbol = Some(&*frame.symbol).filter(|&it| it != NAMELESS);
            let call = frame.parent.and_then(|parent| frames[parent].at);
            inlined.entry(host).or_default().push(Inlined { symbol, at, call, weight });
        }
    }
    inlined
}

/// The weight of each frame, with that of the frames below it which count for their parents.
pub(crate) fn totals(frames: &[Frame], counts: fn(&Frame) -> bool) -> Vec<u64> {
    let mut totals = Vec::from_iter(frames.iter().map(|frame| frame.weight));
    for (index, frame) in frames.iter().enumerate().rev() {
        if let Some(parent) = frame.parent.filter(|_| counts(frame)) {
            totals[parent] = totals[parent].saturating_add(totals[index]);
        }
    }
    totals
}

/// Each frame, after the symbol of the function whose code it is part of.
pub(crate) fn with_hosts(frames: &[Frame]) -> impl Iterator<Item = (&[u8], &Frame)> {
    let mut hosts = Vec::<&[u8]>::with_capacity(frames.len());
    frames.iter().map(move |frame| {
        let host = frame.parent.filter(|_| frame.is_inlined).map_or(&*frame.symbol, |it| hosts[it]);
        hosts.push(host);
        (host, frame)
    })
}

pub(crate) fn flame(annotation: &Annotation) -> Option<Flame> {
    let mut tree = CallTree::<&[u8]>::new();
    let mut joined = Vec::<usize>::new();
    // The heaviest frame at each line of each function, and the heaviest line of inlined functions.
    let mut frames = HashMap::<(&[u8], Place), (u64, usize)>::default();
    let mut places = HashMap::<&[u8], (u64, Place)>::default();
    for (host, frame) in with_hosts(&annotation.stacks.frames) {
        let index = match frame.parent.map(|it| joined[it]) {
            Some(parent) if *frame.symbol == *NAMELESS => parent,
            parent => tree.frame(parent, &frame.symbol, frame.is_inlined),
        };
        tree.add(index, frame.weight.into());
        joined.push(index);
        let Some(at) = frame.at else { continue };
        let best = frames.entry((host, at)).or_insert((frame.weight, index));
        *best = (*best).max((frame.weight, index));
        if frame.is_inlined {
            let best = places.entry(&frame.symbol).or_insert((frame.weight, at));
            *best = (*best).max((frame.weight, at));
        }
    }
    let is_estimate = !annotation.stacks.has_callers;
    for function in annotation.functions.iter().filter(|_| is_estimate) {
        let root = tree.frame(None, &function.symbol, false);
        // Sampled entries and sampled calls differ by chance.
        if function.accuracy != Accuracy::Samples {
            tree.add_entries(root, function.entries.unwrap_or_default());
        }
        for (at, target) in super::calls_of(function) {
            let frame = frames.get(&(&*function.symbol, at)).map_or(root, |it| it.1);
            tree.add_calls(frame, &target.symbol, target.count);
        }
    }
    tree.into_flame(annotation.stacks.unit.name(), is_estimate, |symbol| {
        let function = names::native(symbol);
        let label = Label::new(function.name, Some(function.symbol));
        let Some(&(_, at)) = places.get(symbol) else { return label };
        let file = names::symbol_text(&annotation.files[at.file].path);
        label.at(model::Place { file, line: at.line })
    })
}
