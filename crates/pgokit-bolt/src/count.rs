//! The limit on counts.

/// The largest count that is written. llvm-bolt reads those in fdata as signed, and takes
/// the largest unsigned one in YAML to mean that there is no count.
pub const MAX_COUNT: u64 = pgokit_perf::preagg::MAX_COUNT;

/// A count as a file holds it.
pub(crate) fn stored(count: u64) -> u64 {
    count.min(MAX_COUNT)
}
