//! Chooses the stretches of source that a listing shows.

use std::cmp::Reverse;

use pgokit_lines::{Function, Place};

use super::stacks::Inlined;

/// Within one function, comments and code that was compiled out may fill this many lines.
const GAP_IN_FUNCTION: u32 = 300;
/// Lines of which no function is known stay together across this many.
const SMALL_GAP: u32 = 8;
/// The first line of an inlined function has a count and no frame. Its code may start this far below.
const GAP_AFTER_START: u32 = 24;
/// How far a span grows to take in a signature, or closing brackets.
const MAX_CONTEXT: usize = 8;

/// Lines `first` to `last` of a file.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    pub(super) file: usize,
    pub(super) first: u32,
    pub(super) last: u32,
    /// Whether it has the function's own text.
    pub(super) is_own: bool,
    /// The function that was inlined.
    pub(super) symbol: Option<&'a [u8]>,
}

impl<'a> Span<'a> {
    fn of(at: Place, is_own: bool, symbol: Option<&'a [u8]>) -> Self {
        Self { file: at.file, first: at.line, last: at.line, is_own, symbol }
    }

    pub(super) fn has(&self, at: Place) -> bool {
        at.file == self.file && (self.first..=self.last).contains(&at.line)
    }

    /// Takes in the lines that lead up to the first statement, and those that only close brackets.
    pub(super) fn widen(&mut self, text: &[String], is_at_start: bool) {
        let line = |number: u32| Some(text.get((number as usize).checked_sub(1)?)?.trim());
        let leads_up = |it: &str| {
            !it.is_empty() && !it.ends_with(['}', ';', '/']) && !it.starts_with(['/', '#', '*'])
        };
        if !is_at_start && line(self.first).is_some() {
            let above = (1..self.first).rev().take(MAX_CONTEXT);
            self.first =
                above.take_while(|&it| line(it).is_some_and(leads_up)).last().unwrap_or(self.first);
        }
        let closes = |it: &str| !it.is_empty() && it.chars().all(|it| "})];, ".contains(it));
        let below = (self.last..u32::MAX).skip(1).take(MAX_CONTEXT);
        self.last =
            below.take_while(|&it| line(it).is_some_and(closes)).last().unwrap_or(self.last);
    }
}

/// The spans of `function`, in order of place.
pub(super) fn spans<'a>(function: &Function, inlined: &[Inlined<'a>]) -> Vec<Span<'a>> {
    let own = function.lines.iter().filter(|line| line.inlined_at.is_none()).map(|line| line.at);
    let own = own.chain([function.start]).map(|at| Span::of(at, true, None));
    let frames = inlined.iter().filter_map(|it| Some(Span::of(it.at, false, Some(it.symbol?))));
    let mut spans = Vec::from_iter(own.chain(frames).filter(|span| span.first > 0));
    spans.sort_unstable_by_key(|it| (it.file, it.symbol, it.first));
    join(&mut spans, |span, next| {
        // What lies above the function's start, such as a macro, is not part of its text.
        let is_start = next.is_own && next.has(function.start) && next.first > span.last;
        span.symbol == next.symbol && !is_start && next.first - span.last <= GAP_IN_FUNCTION
    });

    let rest = function.lines.iter().filter(|line| line.count > 0 || line.weight > 0);
    spans.extend(rest.filter(|it| it.at.line > 0).map(|line| Span::of(line.at, false, None)));
    // The longest of those that start together gives its name.
    spans.sort_unstable_by_key(|it| (it.file, it.first, Reverse(it.last), Reverse(it.symbol)));
    let is_unknown = |span: &Span| !span.is_own && span.symbol.is_none();
    join(&mut spans, |span, next| {
        let gap = match is_unknown(span) && !next.is_own {
            true if next.symbol.is_some() => GAP_AFTER_START,
            true => SMALL_GAP,
            false => 0,
        };
        next.first <= span.last.saturating_add(gap)
    });
    spans
}

/// Joins spans that have grown into each other. They are in order of place.
pub(super) fn join_overlapping(spans: &mut Vec<Span>) {
    join(spans, |span, next| next.first <= span.last);
}

/// Joins each span to the one before it, if they are of one file and belong together.
fn join(spans: &mut Vec<Span>, belong: impl Fn(&Span, &Span) -> bool) {
    spans.dedup_by(|next, span| {
        let is_joined = span.file == next.file && belong(span, next);
        if is_joined {
            (span.first, span.last) = (span.first.min(next.first), span.last.max(next.last));
            span.is_own |= next.is_own;
            span.symbol = span.symbol.or(next.symbol);
        }
        is_joined
    });
}
