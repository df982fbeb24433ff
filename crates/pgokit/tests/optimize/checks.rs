//! The checks before delivery.
