//! Records the shapes of each crate.
