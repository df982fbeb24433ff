//! The settings that `pgokit cc` and `pgokit cargo` share.

use pgokit_sampling::Sampling;

/// How a build is instrumented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instrumentation {
    /// How counter updates are thinned out. `None` is the compiler's own, exact, instrumentation.
    pub sampling: Option<Sampling>,
    /// Whether the program keeps its counters in the profile file while it runs.
    pub continuous: bool,
}
