//! The transform that turns full PGO instrumentation into sampled instrumentation.
mod job;
pub use job::{Burst, BurstError, Job, OptLevel, Output, Sampling, Tuning};
