//! Instrumented builds with cc.
