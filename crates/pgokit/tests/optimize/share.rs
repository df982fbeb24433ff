//! The share of a profile that applies.
