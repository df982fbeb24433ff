//! JSON arrays that are never in memory as a whole.

use std::cell::RefCell;

use serde::{Serialize, Serializer};

/// An array whose elements are made as they are written. It can be written once.
pub(super) struct Streamed<'a, T>(RefCell<Box<dyn Iterator<Item = T> + 'a>>);

impl<'a, T> Streamed<'a, T> {
    pub(super) fn new(elements: impl Iterator<Item = T> + 'a) -> Self {
        Self(RefCell::new(Box::new(elements)))
    }
}

impl<T: Serialize> Serialize for Streamed<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}
