//! The tables in the view of a sampled function.

use std::cmp::Reverse;
use std::sync::OnceLock;

use foldhash::HashMap;
use pgokit_sampleprof::{Function, Location, NameId, Profile};

use super::tree::{Site, Tree};
use crate::model::{Cell, Column, Count, Label, Section, Style, grouped};
use crate::names;

/// A table keeps this many rows, the hottest, which bounds the size of the page.
const MAX_ROWS: usize = 200;

/// A context shows this many callers, the nearest.
const MAX_CALLERS: usize = 8;

const SAMPLES: Column = Column("Samples", Style::Heat);
const SHARE: Column = Column("Share", Style::Share);

/// The functions that one is inlined into, each with the number of its copies and their samples.
/// `None` stands for a caller that the profile has dropped from a context.
#[derive(Default)]
pub(super) struct Hosts(HashMap<Option<NameId>, (u64, u128)>);

impl Hosts {
    pub(super) fn add(&mut self, host: Option<NameId>, count: u128) {
        let (copies, sum) = self.0.entry(host).or_default();
        (*copies, *sum) = (*copies + 1, *sum + count);
    }

    pub(super) fn count(&self) -> u128 {
        self.0.values().map(|&(_, count)| count).sum()
    }
}

pub(super) struct Describer<'a> {
    profile: &'a Profile,
    /// By id. Demangling is slow, and a name may be in many tables.
    demangled: Vec<OnceLock<String>>,
    place: Column,
}

impl<'a> Describer<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        let place = Column(if profile.traits.probes { "Probe" } else { "Line" }, Style::Code);
        Self { profile, demangled: vec![OnceLock::new(); profile.names.ids().len()], place }
    }

    pub(super) fn sections(&self, contexts: &[&Function], tree: &Tree) -> Vec<Section> {
        let sections = [
            self.lines(tree),
            self.inlined(tree),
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

    /// A line above the function's first has its offset stored in two's complement.
    fn offset(&self, at: Location) -> i32 {
        if self.profile.traits.probes { at.offset.into() } else { at.offset.cast_signed().into() }
    }

    fn location(&self, at: Location) -> String {
        match at.discriminator {
            0 => self.offset(at).to_string(),
            discriminator => format!("{}.{discriminator}", self.offset(at)),
        }
    }

    fn place(&self, tree: &Tree, site: Site) -> Cell {
        let steps = tree.path(site).into_iter().map(|(_, at)| self.location(at));
        Cell::Text(Vec::from_iter(steps).join(" › "))
    }

    /// Sorts sites as the source has them.
    fn order(&self, tree: &Tree, site: Site) -> Vec<(NameId, i32, u32)> {
        let path = tree.path(site).into_iter();
        path.map(|(name, at)| (name, self.offset(at), at.discriminator)).collect()
    }

    fn lines(&self, tree: &Tree) -> Option<Section> {
        let mut lines = hottest(tree.lines.iter().map(|(&site, &count)| (site, count)));
        lines.sort_by_cached_key(|&(site, _)| self.order(tree, site));
        let has_inlined = lines.iter().any(|&((copy, _), _)| copy > 0);
        let rows = lines.into_iter().map(|(site @ (copy, _), count)| {
            let mut row = vec![
                self.place(tree, site),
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
                ("Lines", "Counted from the function's first, with any discriminator after a dot.")
            }
        };
        table(title, note, columns, rows.collect(), tree.lines.len())
    }

    fn inlined(&self, tree: &Tree) -> Option<Section> {
        // A caller is at least as hot as its callee, and is earlier, so it is kept if that is.
        let copies = tree.copies.iter().enumerate();
        let mut calls = hottest(copies.filter_map(|(at, it)| Some(((it.caller?, at), it.count))));
        calls.sort_by_cached_key(|&((site, copy), _)| {
            [self.order(tree, site), vec![(tree.copies[copy].name, i32::MIN, 0)]].concat()
        });
        let mut note =
            "Each with those inlined in it. 3 › 2 is place 2 of the call inlined at place 3."
                .to_owned();
        if tree.copies.iter().any(|it| it.counts_in_callee) {
            note += " The samples of a call without a share are counted in its callee.";
        }
        let rows = calls.into_iter().map(|((site, copy), count)| {
            let copy = &tree.copies[copy];
            let share = match copy.counts_in_callee {
                true => Cell::Empty,
                false => share(count, tree.copies[0].count),
            };
            vec![self.place(tree, site), Cell::Count(Count(count)), share, self.label(copy.name)]
        });
        let columns = vec![self.place, SAMPLES, SHARE, Column("Callee", Style::Code)];
        table("Inlined calls", &note, columns, rows.collect(), tree.copies.len() - 1)
    }

    pub(super) fn hosts(&self, hosts: &Hosts) -> Option<Section> {
        let whole = hosts.count();
        let shown =
            hottest(hosts.0.iter().map(|(&host, &(copies, count))| ((host, copies), count)));
        let rows = shown.into_iter().map(|((host, copies), count)| {
            let host = host.map_or(Cell::Text("(not recorded)".to_owned()), |it| self.label(it));
            vec![Cell::Count(Count(count)), share(count, whole), Cell::Count(copies.into()), host]
        });
        let columns =
            vec![SAMPLES, SHARE, Column("Copies", Style::Number), Column("Caller", Style::Code)];
        let note =
            "The samples in this function's inlined copies, by the function that holds them.";
        table("Inlined into", note, columns, rows.collect(), hosts.0.len())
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
        shown.sort_by_cached_key(|&((site, _), _)| self.order(tree, site));
        let rows = shown.into_iter().map(|((site, name), count)| {
            let share = share(count, totals[&site]);
            vec![self.place(tree, site), Cell::Count(Count(count)), share, self.label(name)]
        });
        let columns = vec![self.place, SAMPLES, SHARE, Column(heading, Style::Code)];
        table(title, "Shares are of one place.", columns, rows.collect(), targets.len())
    }

    fn contexts(&self, contexts: &[&Function], tree: &Tree) -> Option<Section> {
        let shown = hottest(tree.context_counts.iter().copied().enumerate());
        let was_inlined = |context| super::was_inlined(self.profile, context);
        let has_inlined = contexts.iter().any(|it| was_inlined(it));
        let rows = shown.into_iter().map(|(index, count)| {
            let Function { context, samples } = contexts[index];
            let callers = &context[..context.len() - 1];
            let nearest = callers.iter().rev().take(MAX_CALLERS);
            let mut steps = Vec::from_iter(
                nearest.map(|it| format!("{}:{}", self.name(it.name), self.location(it.at))),
            );
            steps.extend((callers.len() > MAX_CALLERS).then(|| "…".to_owned()));
            let mut row = vec![
                Cell::Count(Count(count)),
                share(count, tree.copies[0].count),
                Cell::Count(self.profile.entries(samples).into()),
                callers.last().map_or(Cell::Empty, |it| self.link(&steps.join(" ← "), it.name)),
            ];
            if has_inlined {
                let word = if was_inlined(contexts[index]) { "yes" } else { "no" };
                row.insert(3, Cell::Text(word.to_owned()));
            }
            row
        });
        let mut columns = vec![
            SAMPLES,
            SHARE,
            Column("Entries", Style::Number),
            Column("Called from", Style::Code),
        ];
        if has_inlined {
            columns.insert(3, Column("Inlined", Style::Text));
        }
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
