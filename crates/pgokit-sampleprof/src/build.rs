//! Making a profile from counts that come from no file.

use crate::add::{Adder, Problems, Tree};
use crate::model::{Frame, Function, FunctionMap, Profile, Samples, Traits};
use crate::names::{Interner, Name, NameId, Names};
use crate::warning::Warning;

/// A profile in the making. Its names have ids in the order that they were met.
#[derive(Default)]
pub struct Builder {
    names: Interner,
    functions: FunctionMap,
}

impl Builder {
    /// The id of a name, which is the same each time.
    pub fn name(&mut self, name: &[u8]) -> NameId {
        self.names.intern(Name::Text(name))
    }

    /// The names so far.
    pub fn names(&self) -> &Names {
        &self.names.names
    }

    /// Sets the samples of a context, which must not be empty. Their lists need not be sorted, and
    /// they must not be nested deeper than [`MAX_DEPTH`](crate::MAX_DEPTH).
    pub fn insert(&mut self, context: Box<[Frame]>, mut samples: Samples) {
        samples.normalise(&mut Problems::default());
        self.functions.insert(context, samples);
    }

    /// Adds the functions of another profile.
    pub fn add(&mut self, other: &Profile, warn: &mut dyn FnMut(Warning)) {
        let new_ids = other.names.ids().map(|id| self.names.intern(other.names.get(id)));
        let new_ids = Vec::from_iter(new_ids);
        for Function { context, samples } in &other.functions {
            let sum = self.functions.entry(renumbered(context, &new_ids));
            let mut adder = Adder::new(1, &new_ids);
            adder.add(sum.or_insert_with(|| samples.emptied()), samples);
            adder.problems.report("", &other.names, context, warn);
        }
    }

    /// The profile, with its names and functions in order.
    pub fn finish(self, traits: Traits) -> Profile {
        let mut names = self.names.names;
        let new_ids = names.sort();
        let mut profile = Profile { traits, names, ..Profile::default() };
        profile.set_functions(self.functions.into_iter().map(|(context, mut samples)| {
            samples.renumber(&new_ids);
            samples.normalise(&mut Problems::default());
            (renumbered(&context, &new_ids), samples)
        }));
        profile
    }
}

fn renumbered(context: &[Frame], new_ids: &[NameId]) -> Box<[Frame]> {
    context.iter().map(|frame| Frame { name: new_ids[frame.name.index()], ..*frame }).collect()
}
