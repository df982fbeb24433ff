//! Makes the listing of one function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use pgokit_lines::{self as lines, Accuracy, Doubt, Function, Place, When};

use super::files::Files;
use super::model::{Arm, Call, Excerpt, Line, Listing};
use super::spans::{self, Span};
use super::stacks::Inlined;
use super::{Adapter, Labels};
use crate::model::{Bar, Count, Label};

/// A listing shows this many stretches of inlined code, the heaviest.
const MAX_INLINED: usize = 60;
/// And this many callers, and callees.
const MAX_NEIGHBOURS: usize = 100;

/// What the listings of a report share.
pub(super) struct Lister<'a> {
    pub(super) files: Files<'a>,
    pub(super) labels: Labels<'a>,
    pub(super) adapter: &'a dyn Adapter,
}

impl Lister<'_> {
    /// The callers are left to fill.
    pub(super) fn list(&mut self, function: &Function, inlined: &[Inlined]) -> Listing {
        let within = |span: &Span| {
            let before = |line| {
                function
                    .lines
                    .partition_point(|it| (it.at.file, u64::from(it.at.line)) < (span.file, line))
            };
            &function.lines[before(span.first.into())..before(u64::from(span.last) + 1)]
        };
        let rank = |span: &Span| {
            let weight: u128 = within(span).iter().map(|line| u128::from(line.weight)).sum();
            (!span.has(function.start), !span.is_own, Reverse(weight), span.file, span.first)
        };
        let mut spans = spans::spans(function, inlined);
        spans.retain(|span| {
            span.is_own
                || within(span).iter().any(|line| line.weight > 0 || line.inlined_weight > 0)
        });
        spans.sort_by_cached_key(rank);
        let shown = spans.iter().filter(|span| span.is_own).count() + MAX_INLINED;
        let left_out = spans.len().saturating_sub(shown);
        spans.truncate(shown);

        spans.sort_unstable_by_key(|span| (span.file, span.first));
        for span in &mut spans {
            let is_at_start = span.has(function.start) && span.first == function.start.line;
            span.widen(self.files.text(span.file), is_at_start);
        }
        spans::join_overlapping(&mut spans);
        spans.sort_by_cached_key(rank);

        // For each line, the heaviest that was inlined at it, and the call that gave it the most.
        let mut heaviest = HashMap::<Place, (u64, Place)>::default();
        let mut calls = HashMap::<Place, (u64, Place)>::default();
        for &Inlined { at, call, weight, .. } in inlined {
            let Some(call) = call else { continue };
            for (bests, key, place) in [(&mut heaviest, call, at), (&mut calls, at, call)] {
                let best = bests.entry(key).or_default();
                *best = (*best).max((weight, place));
            }
        }
        let mut excerpts = Vec::new();
        for span in &spans {
            let lines = within(span);
            let through = lines.iter().filter_map(|it| calls.get(&it.at)).max();
            let into = |line: &lines::Line| heaviest.get(&line.at).map(|it| it.1);
            excerpts.push(Excerpt {
                file: self.files.show(span),
                first: span.first,
                last: span.last,
                is_inlined: !span.is_own,
                name: span.symbol.filter(|_| !span.is_own).map(|it| self.labels.of(it)),
                through: through.filter(|_| !span.is_own).map(|it| self.files.at(it.1)),
                lines: lines.iter().map(|it| self.line(function, it, into(it))).collect(),
            });
        }
        let mut callees = BTreeMap::<&[u8], u128>::new();
        for (_, target) in super::calls_of(function) {
            *callees.entry(&target.symbol).or_default() += u128::from(target.count);
        }
        Listing {
            accuracy: match function.accuracy {
                Accuracy::Exact => "exact",
                Accuracy::Estimated => "estimated",
                Accuracy::Samples => "samples",
            },
            doubt: function.doubt.map(Doubt::cause),
            weight: function.weight.into(),
            excerpts,
            left_out,
            callers: Vec::new(),
            callees: neighbours(callees, |symbol| self.labels.of(symbol)),
        }
    }

    /// `into` is the heaviest line of the code that was inlined here.
    fn line(&mut self, function: &Function, line: &lines::Line, into: Option<Place>) -> Line {
        let taken = line.branches.iter().filter(|it| it.arms.iter().any(|arm| arm.count > 0));
        Line {
            line: line.at.line,
            count: line.count.into(),
            is_least: line.is_least,
            weight: line.weight.into(),
            inlined: (line.inlined_weight > 0)
                .then(|| (line.inlined_weight.into(), into.map(|it| self.files.at(it)))),
            branches: taken.map(|it| it.arms.iter().map(|arm| self.arm(arm)).collect()).collect(),
            calls: line.calls.iter().filter_map(|call| self.call(function, call)).collect(),
        }
    }

    fn arm(&mut self, arm: &lines::Arm) -> Arm {
        let when = match arm.when {
            // Compilers invert conditions, so "true" could mislead.
            When::True | When::False | When::Jump => String::new(),
            When::Case(value) => format!("case {value}"),
            When::Default => "default".to_owned(),
        };
        Arm(when, arm.count.into(), arm.to.map(|to| self.files.at(to)))
    }

    fn call(&mut self, function: &Function, call: &lines::Call) -> Option<Call> {
        let mut targets = Vec::from_iter(call.targets.iter().map(|target| Bar {
            label: self.labels.of(&target.symbol),
            count: Some(target.count.into()),
            missing: false,
        }));
        let recorded = call.targets.iter().fold(0, |sum, it| it.count.saturating_add(sum));
        if call.is_indirect && call.count > recorded {
            let count = Some((call.count - recorded).into());
            targets.push(Bar { label: Label::new("not recorded", None), count, missing: true });
        }
        let mut receivers = self.adapter.receivers(function, call);
        receivers.extend(call.receivers.iter().map(|vtable| {
            let name = self.labels.of(&vtable.symbol).text;
            let label = Label::new(name.strip_prefix("vtable for ").unwrap_or(&name), None);
            Bar { label, count: Some(vtable.count.into()), missing: false }
        }));
        (!targets.is_empty()).then_some(Call {
            is_indirect: call.is_indirect || !receivers.is_empty(),
            targets,
            receivers,
        })
    }
}

/// The most frequent of some callers or callees, and one bar for the rest.
pub(super) fn neighbours<Key>(
    calls: impl IntoIterator<Item = (Key, u128)>,
    mut label_of: impl FnMut(Key) -> Label,
) -> Vec<Bar> {
    let mut calls = Vec::from_iter(calls);
    calls.sort_by_key(|&(_, count)| Reverse(count));
    let rest = calls.split_off(calls.len().min(MAX_NEIGHBOURS));
    let bar = |label, count, missing| Bar { label, count: Some(Count(count)), missing };
    let rest = (!rest.is_empty()).then(|| {
        let label = Label::new(format!("{} more", rest.len()), None);
        bar(label, rest.iter().map(|it| it.1).sum(), true)
    });
    calls.into_iter().map(|(key, count)| bar(label_of(key), count, false)).chain(rest).collect()
}
