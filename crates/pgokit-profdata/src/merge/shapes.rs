//! The shapes of a merged profile: the union of its inputs', less those that fit no record.

use foldhash::HashSet;
use pgokit_shapes::{Shape, Shapes, Stored};

use super::Merged;
use crate::lifts::Lifts;
use crate::warning::Warning;

impl Merged {
    /// Adds shapes. Only those that fit a record are written.
    pub fn add_shapes(&mut self, shapes: impl Into<Stored>) {
        self.profile.metadata.shapes.merge(shapes.into());
    }

    /// Drops all shapes. The lifts that were made with them become a part of the counts.
    pub fn clear_shapes(&mut self) {
        self.profile.metadata.shapes = Stored::default();
        self.profile.metadata.lifts = Lifts::default();
    }

    /// The shapes that can be read. They are kept, so that writing need not decode them again.
    pub fn decode_shapes(&mut self) -> Shapes {
        let (shapes, failure) = self.profile.metadata.shapes.decode_readable();
        if failure.is_none() {
            self.profile.metadata.shapes = shapes.clone().into();
        }
        shapes
    }

    /// The shapes that are written.
    pub fn fitting_shapes(&self, warn: &mut dyn FnMut(Warning)) -> Shapes {
        let mut shapes = decode(&self.profile.metadata.shapes, warn);
        if !shapes.is_empty() {
            let records =
                self.profile.functions().map(|f| (f.name(), f.cfg_hash(), f.counters().len()));
            let records = HashSet::from_iter(records);
            shapes.retain(|it| records.contains(&(&it.name[..], it.cfg_hash, it.counters.len())));
            if shapes.is_empty() && !records.is_empty() {
                warn(Warning::ForeignShapes);
            }
        }
        shapes
    }
}

fn decode(stored: &Stored, warn: &mut dyn FnMut(Warning)) -> Shapes {
    let (shapes, failure) = stored.decode_readable();
    failure.map(Warning::UnreadableShapes).into_iter().for_each(warn);
    shapes
}

/// Moves each shape to its `new_names`. One that has none stays.
pub(super) fn renamed<'a, Names: Iterator<Item = &'a [u8]>>(
    stored: &Stored,
    new_names: impl Fn(&Shape) -> Names,
    warn: &mut dyn FnMut(Warning),
) -> Stored {
    let (mut shapes, mut moved) = (decode(stored, warn), Shapes::default());
    shapes.retain(|shape| {
        let mut names = new_names(shape).peekable();
        let stays = names.peek().is_none();
        names.for_each(|name| moved.insert(Shape { name: name.into(), ..shape.clone() }));
        stays
    });
    shapes.merge(moved);
    shapes.into()
}
