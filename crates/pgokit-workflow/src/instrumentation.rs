//! The settings that `pgokit cc`, `pgokit cargo` and `pgokit optimize` share.

use pgokit_sampling::Sampling;
use serde::{Deserialize, Serialize};

/// How a build is instrumented.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instrumentation {
    /// How counter updates are thinned out. `None` is the compiler's own, exact, instrumentation.
    pub sampling: Option<Sampling>,
    /// Whether the program keeps its counters in the profile file while it runs.
    pub continuous: bool,
}
