//! The tables in the view of a sampled function.

use std::cell::OnceCell;
use std::cmp::Reverse;

use foldhash::HashMap;
use pgokit_sampleprof::{Function, NameId, Profile};

use super::tree::{Site, Tree};
use crate::model::{Cell, Column, Count, Label, Section, Style, grouped};
use crate::names;

/// A table keeps this many rows, the hottest, which bounds the size of the page.
const MAX_ROWS: usize = 200;

/// A context shows this many callers, the nearest.
const MAX_CALLERS: usize = 8;

const SAMPLES: Column = Column("Samples", Style::Heat);
const SHARE: Column = Column("Share", Style::Share);

pub(super) struct Describer<'a> {
    profile: &'a Profile,
    /// By id. Demangling is slow, and a name may be in many tables.
    demangled: Vec<OnceCell<String>>,
    place: Column,
}

impl<'a> Describer<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        let place = Column(if profile.traits.probes { "Probe" } else { "Line" }, Style::Code);
        Self { profile, demangled: vec![OnceCell::new(); profile.names.ids().len()], place }
    }

    pub(super) fn sections(&self, contexts: &[&Function], tree: &Tree) -> Vec<Section> {
        let sections = [
            self.inlined(tree),
            self.lines(tree),
            self.targets(tree, &tree.calls, "Call targets", "Target"),
            self.targets(tree, &tree.vtables, "Vtables", "Vtable"),
            self.profile.traits.contexts.then(|| self.contexts(contexts, tree)).flatten(),
        ];
        sections.into_iter().flatten().collect()
    }

    fn name(&self, id: NameId) -> &str {
        let demangle = || super::named(self.profile, id).name;
        self.demangled[id.index()].get_or_init(demangle)
    }

    /// Text that links to a function, if the report has it.
    fn link(&self, text: &str, id: NameId) -> Cell {
        let symbol = names::symbol_text(&self.profile.names.get(id).bytes());
        Cell::Label(Label::new(text, Some(symbol)))
    }

    fn label(&self, id: NameId) -> Cell {
        self.link(self.name(id), id)
    }

    fn lines(&self, tree: &Tree) -> Option<Section> {
        let mut lines = hottest(tree.lines.iter().map(|(&site, &count)| (site, count)));
        lines.sort_by_cached_key(|&(site, _)| tree.path(site));
        let has_inlined = lines.iter().any(|&((copy, _), _)| copy > 0);
        let rows = lines.into_iter().map(|(site @ (copy, _), count)| {
            let mut row = vec![
                place(tree, site),
                Cell::Count(Count(count)),
                share(count, tree.copies[0].count),
            ];
            if has_inlined {
                row.push(if copy == 0 { Cell::Empty } else { self.label(tree.copies[copy].name) });
            }
            row
        });
        let mut columns = vec![self.place, SAMPLES, SHARE];
        columns.extend(has_inlined.then_some(Column("Inlined from", Style::Code)));
        let (title, note) = match self.profile.traits.probes {
            true => ("Probes", "Each block and each call has one."),
            false => {
                ("Lines", "Counted from the function's first, with a discriminator after a dot.")
            }
        };
        table(title, note, columns, rows.collect(), tree.lines.len())
    }

    fn inlined(&self, tree: &Tree) -> Option<Section> {
        // A caller is at least as hot as its callee, and is earlier, so it is kept if that is.
        let calls = tree.copies.iter().filter_map(|it| Some(((it.caller?, it.name), it.count)));
        let mut calls = hottest(calls);
        calls.sort_by_cached_key(|&((site, name), _)| {
            [tree.path(site), vec![(name, Default::default())]].concat()
        });
        let rows = calls.into_iter().map(|((site, name), count)| {
            let share = share(count, tree.copies[0].count);
            vec![place(tree, site), Cell::Count(Count(count)), share, self.label(name)]
        });
        let columns = vec![self.place, SAMPLES, SHARE, Column("Callee", Style::Code)];
        let note =
            "Each with those inlined in it. 3 › 2 is place 2 of the call inlined at place 3.";
        table("Inlined calls", note, columns, rows.collect(), tree.copies.len() - 1)
    }

    fn targets(
        &self,
        tree: &Tree,
        targets: &HashMap<(Site, NameId), u128>,
        title: &'static str,
        heading: &'static str,
    ) -> Option<Section> {
        let mut totals: HashMap<Site, u128> = HashMap::default();
        targets.iter().for_each(|(&(site, _), count)| *totals.entry(site).or_default() += count);
        let mut shown = hottest(targets.iter().map(|(&target, &count)| (target, count)));
        shown.sort_by_cached_key(|&((site, _), _)| tree.path(site));
        let rows = shown.into_iter().map(|((site, name), count)| {
            let share = share(count, totals[&site]);
            vec![place(tree, site), Cell::Count(Count(count)), share, self.label(name)]
        });
        let columns = vec![self.place, SAMPLES, SHARE, Column(heading, Style::Code)];
        table(title, "Shares are of one place.", columns, rows.collect(), targets.len())
    }

    fn contexts(&self, contexts: &[&Function], tree: &Tree) -> Option<Section> {
        let shown = hottest(tree.context_counts.iter().copied().enumerate());
        let rows = shown.into_iter().map(|(index, count)| {
            let Function { context, samples } = contexts[index];
            let callers = &context[..context.len() - 1];
            let nearest = callers.iter().rev().take(MAX_CALLERS);
            let mut steps =
                Vec::from_iter(nearest.map(|it| format!("{}:{}", self.name(it.name), it.at)));
            steps.extend((callers.len() > MAX_CALLERS).then(|| "…".to_owned()));
            vec![
                Cell::Count(Count(count)),
                share(count, tree.copies[0].count),
                Cell::Count(self.profile.entries(samples).into()),
                callers.last().map_or(Cell::Empty, |it| self.link(&steps.join(" ← "), it.name)),
            ]
        });
        let columns = vec![
            SAMPLES,
            SHARE,
            Column("Entries", Style::Number),
            Column("Called from", Style::Code),
        ];
        let note = "The nearest caller is first. The other tables are sums over all contexts.";
        table("Contexts", note, columns, rows.collect(), contexts.len())
    }
}

/// At most [`MAX_ROWS`], by descending count and then by key.
fn hottest<K: Ord + Copy>(items: impl Iterator<Item = (K, u128)>) -> Vec<(K, u128)> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable_by_key(|&(key, count)| (Reverse(count), key));
    items.truncate(MAX_ROWS);
    items
}

fn place(tree: &Tree, site: Site) -> Cell {
    Cell::Text(Vec::from_iter(tree.path(site).iter().map(|(_, at)| at.to_string())).join(" › "))
}

/// Rounded to what the page shows, since further digits do not compress.
fn share(part: u128, whole: u128) -> Cell {
    let share = part as f64 / whole.max(1) as f64;
    Cell::Share(if part == 0 || part == whole {
        share
    } else {
        (share * 1e5).round().clamp(1.0, 1e5 - 1.0) / 1e5
    })
}

/// `all` is how many rows there were to choose from.
fn table(
    title: &'static str,
    note: &str,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
    all: usize,
) -> Option<Section> {
    let note = match rows.len() {
        0 => return None,
        shown if shown < all => format!("The hottest {shown} of {}. {note}", grouped(all)),
        _ => note.to_owned(),
    };
    Some(Section::Table { title, note, columns, rows })
}
