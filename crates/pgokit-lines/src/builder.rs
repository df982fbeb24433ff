//! Gathers the drafts of functions into an annotation.

use std::cmp::Reverse;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::definitions::Definitions;
use crate::draft::{Draft, add, total};
use crate::least::Copies;
use crate::{Accuracy, Annotation, File, Frame, Function, Options, Place, Symbol, Unit};

impl Options<'_> {
    /// The `limit` hottest of the functions that are wanted, the hottest first. Each comes with its
    /// symbol and the profile's count for it.
    pub(crate) fn choose<T>(
        &self,
        functions: impl IntoIterator<Item = (T, impl AsRef<[u8]>, u128)>,
    ) -> Vec<T> {
        let wanted = functions.into_iter().filter(|(_, symbol, count)| {
            (*count > 0 || self.with_cold) && self.filter.is_none_or(|it| it(symbol.as_ref()))
        });
        let ranked =
            wanted.enumerate().map(|(index, (it, _, count))| ((Reverse(count), index), it));
        let mut ranked = Vec::from_iter(ranked);
        if self.limit < ranked.len() {
            ranked.select_nth_unstable_by_key(self.limit, |it| it.0);
            ranked.truncate(self.limit);
        }
        ranked.sort_unstable_by_key(|it| it.0);
        ranked.into_iter().map(|it| it.1).collect()
    }
}

pub(crate) struct Builder {
    pub(crate) annotation: Annotation,
    /// Whether the inlined copies of each draft become stacks.
    pub(crate) adds_stacks: bool,
    files: IndexSet<File, RandomState>,
    frames: HashMap<(Option<usize>, Symbol, Option<Place>, bool), usize>,
    definitions: Option<Definitions>,
    copies: Copies,
}

impl Builder {
    pub(crate) fn new(accuracy: Accuracy, unit: Unit, options: Options) -> Self {
        let mut annotation = Annotation { accuracy, unit, ..Annotation::default() };
        annotation.stacks.unit = unit;
        Self {
            annotation,
            adds_stacks: options.with_stacks,
            files: IndexSet::default(),
            frames: HashMap::default(),
            definitions: options.with_definitions.then(Definitions::default),
            copies: Copies::default(),
        }
    }

    pub(crate) fn file(&mut self, file: File) -> usize {
        self.files.insert_full(file).0
    }

    pub(crate) fn path(&self, file: usize) -> &[u8] {
        &self.files[file].path
    }

    /// The index of a frame, which gains `frame`'s weight.
    pub(crate) fn frame(&mut self, frame: Frame) -> usize {
        let frames = &mut self.annotation.stacks.frames;
        let key = (frame.parent, frame.symbol.clone(), frame.at, frame.is_inlined);
        let index = *self.frames.entry(key).or_insert(frames.len());
        match frames.get_mut(index) {
            Some(known) => add(&mut known.weight, frame.weight),
            None => frames.push(frame),
        }
        index
    }

    /// Adds a function. One that has no draft, or no line at all, is counted as unplaced if it ran.
    pub(crate) fn add(&mut self, draft: Option<Draft>, has_run: bool) {
        let Some((start, draft)) = draft.and_then(|draft| Some((draft.start()?, draft))) else {
            self.annotation.unplaced += usize::from(has_run);
            return;
        };
        if self.adds_stacks {
            self.add_stacks(&draft);
        }
        if let Some(definitions) = &mut self.definitions {
            definitions.add(&draft, start);
        }
        let mut own = Copies::default();
        // Samples are missing from lines that ran anyway.
        if self.annotation.accuracy != Accuracy::Samples {
            own.add(&draft);
            self.copies.add(&draft);
        }
        let name = self.annotation.name(&draft.function.symbol);
        self.annotation.functions.push(Function { name, ..draft.finish(start, &own.lacking()) });
    }

    fn add_stacks(&mut self, draft: &Draft) {
        let frame = |parents: &[Option<usize>], instance: usize, at, weight| Frame {
            parent: parents[instance],
            symbol: draft.instances[instance].symbol.clone(),
            at,
            is_inlined: draft.instances[instance].caller.is_some(),
            weight,
        };
        let mut parents = Vec::new();
        for (instance, weight) in draft.instances.iter().zip(draft.weights()) {
            let call = instance.caller.filter(|_| weight > 0);
            let call = call.map(|(caller, at)| self.frame(frame(&parents, caller, at, 0)));
            parents.push(call.or(instance.context));
        }
        for (&(instance, at), cell) in draft.cells.iter().filter(|it| it.1.weight > 0) {
            self.frame(frame(&parents, instance, at, cell.weight));
        }
    }

    /// Whether functions ran, and none of them has lines.
    pub(crate) fn has_failed(&self) -> bool {
        self.annotation.unplaced > 0 && self.annotation.functions.iter().all(|it| it.weight == 0)
    }

    pub(crate) fn finish(self) -> Annotation {
        let mut functions = self.annotation.functions;
        functions.sort_by(|a, b| b.weight.cmp(&a.weight).then_with(|| a.symbol.cmp(&b.symbol)));
        Annotation {
            weight: total(functions.iter().map(|function| function.weight)),
            files: self.files.into_iter().collect(),
            definitions: self.definitions.map(Definitions::finish).unwrap_or_default(),
            least: self.copies.lacking(),
            functions,
            ..self.annotation
        }
    }
}
