//! Records the shapes of an instrumented build.
