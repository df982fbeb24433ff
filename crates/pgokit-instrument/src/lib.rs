//! What pgokit puts into an instrumented program: sampling, and the source of its [`runtime`].
//!
//! The sampling transform works on bitcode from a stock compiler, after counters have been placed, so the profile's
//! names and hashes are the compiler's own. [`transform`] is the one way in:
//!
//! ```text
//! bitcode ─► link ─► find updates ─┬─► adaptive ─┬─► bitcode, or an object
//!                                  └─► burst ────┘
//! ```
//!
//! - `pipeline` links the modules of a [`Job`], runs LLVM's passes, and makes the [`Output`].
//! - `earlier` holds what an [`Earlier`] profile says is cold, and so needs no sampling.
//! - `labels` keeps apart the local names in the assembly of those modules.
//! - `groups` finds the code that must stay in its section group.
//! - `updates` finds each counter update, which is one `atomicrmw`, and each value-profiling call.
//! - `adaptive` gives each function a counted and an uncounted copy, with checks that choose
//!   between them. `burst` puts each update behind a test, as LLVM does.
//! - Both add `helpers` in textual IR, and keep their run-time state in `lanes`. The result needs
//!   no library of ours: it adds to the compiler's counters, and calls the compiler's runtime.
//! - `llvm` wraps the C API of the compiler's own libLLVM, which [`Llvm::load`] opens.
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.

mod adaptive;
mod burst;
mod earlier;
mod error;
mod groups;
mod helpers;
mod job;
mod labels;
mod lanes;
mod llvm;
mod messages;
mod pipeline;
pub mod runtime;
mod updates;

pub use earlier::{Earlier, EarlierRecord};
pub use error::Error;
pub use job::{Burst, BurstError, Job, OptLevel, Output, Sampling, Tuning};
pub use llvm::{Llvm, RELEASES};
pub use messages::Message;
pub use pipeline::{Transformed, transform};
