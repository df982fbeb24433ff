//! The transform that turns full PGO instrumentation into sampled instrumentation.
//!
//! It works on bitcode from a stock compiler, after counters have been placed, so the profile's
//! names and hashes are the compiler's own. This crate is internal to pgokit and may change in any
//! release. The supported library is the `pgokit` crate.

mod adaptive;
mod burst;
mod error;
mod helpers;
mod job;
mod llvm;
mod pipeline;
pub mod runtime;
mod updates;

pub use adaptive::WRAPPED;
pub use error::Error;
pub use job::{Burst, BurstError, Job, OptLevel, Output, Sampling, Tuning};
pub use llvm::{Llvm, RELEASES};
pub use pipeline::transform;
