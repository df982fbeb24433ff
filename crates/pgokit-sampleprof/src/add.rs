//! Adding trees of samples to each other. Sums saturate.

use std::mem;

use crate::model::{Attributes, Inlined, Line, Location, Samples, Target};
use crate::names::NameId;

/// What went wrong in a sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Problems {
    pub(crate) overflow: bool,
    /// A copy of a function was left out, for a checksum that differs from the first.
    pub(crate) mismatch: bool,
}

impl Problems {
    #[inline]
    pub(crate) fn add(&mut self, sum: &mut u64, count: u64) {
        self.overflow |= sum.checked_add(count).is_none();
        *sum = sum.saturating_add(count);
    }
}

/// An element of one of the sorted lists of [`Samples`].
trait Item {
    type Key: Copy + Ord;

    fn key(&self) -> Self::Key;

    /// Takes over the counts of an item with the same key.
    fn absorb(&mut self, other: &mut Self, problems: &mut Problems);
}

impl Item for Line {
    type Key = Location;

    #[inline]
    fn key(&self) -> Location {
        self.at
    }

    fn absorb(&mut self, other: &mut Self, problems: &mut Problems) {
        problems.add(&mut self.count, other.count);
    }
}

impl Item for Target {
    type Key = (Location, NameId);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.at, self.name)
    }

    fn absorb(&mut self, other: &mut Self, problems: &mut Problems) {
        problems.add(&mut self.count, other.count);
    }
}

impl Item for Inlined {
    type Key = (Location, NameId);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.at, self.name)
    }

    fn absorb(&mut self, other: &mut Self, problems: &mut Problems) {
        self.samples.append(mem::take(&mut other.samples), problems);
    }
}

/// Sorts a list and adds up its repeats. True if there were any.
fn sort<T: Item>(items: &mut Vec<T>, problems: &mut Problems) -> bool {
    if items.is_sorted_by(|a, b| a.key() < b.key()) {
        return false;
    }
    let before = items.len();
    items.sort_by_key(T::key);
    items.dedup_by(|later, first| {
        let is_repeat = later.key() == first.key();
        if is_repeat {
            first.absorb(later, problems);
        }
        is_repeat
    });
    items.len() < before
}

impl Samples {
    /// Adds a second entry that one input has for the same call. [`Self::normalise`] must follow.
    fn append(&mut self, other: Self, problems: &mut Problems) {
        if !self.adopt_checksum(other.checksum, problems) {
            return;
        }
        problems.add(&mut self.total, other.total);
        problems.add(&mut self.head, other.head);
        self.lines.extend(other.lines);
        self.calls.extend(other.calls);
        self.inlined.extend(other.inlined);
        self.vtables.extend(other.vtables);
    }

    /// False if the samples of that checksum must stay out. As in LLVM, the first one counts.
    #[inline]
    fn adopt_checksum(&mut self, checksum: u64, problems: &mut Problems) -> bool {
        if self.checksum == 0 {
            self.checksum = checksum;
        }
        problems.mismatch |= self.checksum != checksum;
        self.checksum == checksum
    }

    /// Sorts every list in the tree, and adds up its repeats.
    pub(crate) fn normalise(&mut self, problems: &mut Problems) {
        sort(&mut self.lines, problems);
        sort(&mut self.calls, problems);
        sort(&mut self.vtables, problems);
        sort(&mut self.inlined, problems);
        self.inlined.iter_mut().for_each(|call| call.samples.normalise(problems));
    }

    /// Gives each name its new id. [`Self::normalise`] must follow.
    pub(crate) fn renumber(&mut self, new_ids: &[NameId]) {
        for target in self.calls.iter_mut().chain(&mut self.vtables) {
            target.name = new_ids[target.name.index()];
        }
        for call in &mut self.inlined {
            call.name = new_ids[call.name.index()];
            call.samples.renumber(new_ids);
        }
    }
}

/// The parts of a node, apart from its inlined calls. The lists need not be sorted.
pub(crate) struct Own<'a> {
    pub(crate) total: u64,
    pub(crate) head: u64,
    pub(crate) checksum: u64,
    pub(crate) attributes: Attributes,
    pub(crate) lines: &'a [Line],
    pub(crate) calls: &'a [Target],
    pub(crate) vtables: &'a [Target],
}

/// Samples that can be added to a sum: another sum, or those of a file as it was read.
pub(crate) trait Tree<'a>: Copy {
    fn own(self) -> Own<'a>;

    fn inlined(self) -> impl ExactSizeIterator<Item = (Location, NameId, Self)>;

    /// A sum without counts, to which this can be added.
    fn emptied(self) -> Samples {
        Samples { attributes: self.own().attributes, ..Samples::default() }
    }
}

impl<'a> Tree<'a> for &'a Samples {
    fn own(self) -> Own<'a> {
        let &Samples { total, head, checksum, attributes, .. } = self;
        let Samples { lines, calls, vtables, .. } = self;
        Own { total, head, checksum, attributes, lines, calls, vtables }
    }

    fn inlined(self) -> impl ExactSizeIterator<Item = (Location, NameId, Self)> {
        self.inlined.iter().map(|call| (call.at, call.name, &call.samples))
    }
}

/// Finds the items of one sorted list in another. Two runs of a program mostly have the same
/// items, so the one after the last match is tried first. Those that are new go at the end.
struct Finder<'a, T> {
    items: &'a mut Vec<T>,
    sorted: usize,
    next: usize,
}

impl<'a, T: Item> Finder<'a, T> {
    #[inline]
    fn new(items: &'a mut Vec<T>, coming: usize) -> Self {
        if items.is_empty() {
            items.reserve_exact(coming);
        }
        Self { sorted: items.len(), items, next: 0 }
    }

    #[inline]
    fn find(&mut self, key: T::Key, new: impl FnOnce() -> T) -> &mut T {
        let sorted = &self.items[..self.sorted];
        let found = match sorted.get(self.next) {
            Some(item) if item.key() == key => Ok(self.next),
            _ => sorted.binary_search_by_key(&key, T::key),
        };
        self.next = found.map_or_else(|gap| gap, |index| index + 1);
        let index = found.unwrap_or_else(|_| {
            self.items.push(new());
            self.items.len() - 1
        });
        &mut self.items[index]
    }

    /// Puts the new items in their places. True if some were repeats.
    #[inline]
    fn finish(self, problems: &mut Problems) -> bool {
        self.items.len() > self.sorted && sort(self.items, problems)
    }
}

/// Adds the samples of one profile to those of another.
pub(crate) struct Adder<'a> {
    weight: u64,
    /// The sum's id for each of the other profile's. Empty if both have the same table.
    new_ids: &'a [NameId],
    pub(crate) problems: Problems,
}

impl<'a> Adder<'a> {
    pub(crate) fn new(weight: u64, new_ids: &'a [NameId]) -> Self {
        Self { weight, new_ids, problems: Problems::default() }
    }

    /// Within one profile.
    pub(crate) fn plain() -> Self {
        Self::new(1, &[])
    }

    #[inline]
    fn count(&mut self, sum: &mut u64, count: u64) {
        self.problems.overflow |= count.checked_mul(self.weight).is_none();
        self.problems.add(sum, count.saturating_mul(self.weight));
    }

    #[inline]
    fn name(&self, id: NameId) -> NameId {
        *self.new_ids.get(id.index()).unwrap_or(&id)
    }

    /// The sum keeps its attributes, as in LLVM.
    pub(crate) fn add<'t>(&mut self, sum: &mut Samples, tree: impl Tree<'t>) {
        let other = tree.own();
        if !sum.adopt_checksum(other.checksum, &mut self.problems) {
            return;
        }
        self.count(&mut sum.total, other.total);
        self.count(&mut sum.head, other.head);
        self.lines(&mut sum.lines, other.lines);
        self.targets(&mut sum.calls, other.calls);
        self.targets(&mut sum.vtables, other.vtables);

        let mut finder = Finder::new(&mut sum.inlined, tree.inlined().len());
        for (at, name, samples) in tree.inlined() {
            let name = self.name(name);
            let call = finder.find((at, name), || Inlined { at, name, samples: samples.emptied() });
            self.add(&mut call.samples, samples);
        }
        if finder.finish(&mut self.problems) {
            sum.normalise(&mut self.problems);
        }
    }

    pub(crate) fn lines(&mut self, sum: &mut Vec<Line>, others: &[Line]) {
        let mut finder = Finder::new(sum, others.len());
        for &Line { at, count } in others {
            self.count(&mut finder.find(at, || Line { at, count: 0 }).count, count);
        }
        finder.finish(&mut self.problems);
    }

    pub(crate) fn targets(&mut self, sum: &mut Vec<Target>, others: &[Target]) {
        let mut finder = Finder::new(sum, others.len());
        for &Target { at, name, count } in others {
            let name = self.name(name);
            self.count(&mut finder.find((at, name), || Target { at, name, count: 0 }).count, count);
        }
        finder.finish(&mut self.problems);
    }
}
