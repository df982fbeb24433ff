//! What Linux perf recorded of one binary: perf.data, and pre-aggregated text.
//!
//! ```text
//! perf.data ─► header, chunks ─► scan ─► Samples ─► the caller's Sink
//!                                 │ ▲                   └─► Recording ◄─► preagg (text)
//!                        sideband ▼ │ space
//!                               timeline
//! ```
//!
//! [`read()`] finds the samples of the processes that map a [`Target`], and hands them to a [`Sink`]
//! with their branch stacks and call chains. The caller's [`Options`] say which to keep. The usual
//! sink is a [`Recording`], which counts distinct traces or addresses:
//!
//! ```no_run
//! # use pgokit_perf::{Mode, Options, Recording, Target};
//! # fn count(target: &Target) -> Result<(), pgokit_perf::Error> {
//! let mut input = pgokit_perf::open("perf.data".as_ref())?;
//! let mut recording = Recording::default();
//! recording.add_perf_data(&mut input, target, &Options::new(Mode::Branches))?;
//! # Ok(()) }
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.
#![forbid(unsafe_code)]

mod ahead;
mod chunks;
mod error;
mod events;
mod format;
mod header;
mod inflate;
mod kernel;
mod layout;
mod objects;
mod options;
mod outcome;
pub mod preagg;
mod read;
mod recording;
mod samples;
mod scan;
mod sideband;
mod space;
mod timeline;

pub use error::{Error, Warning};
pub use kernel::Kernel;
pub use options::{Mode, Options, Target};
pub use read::{Outcome, Summary, open, read, read_many};
pub use recording::{Hits, Origin, Recording, Tally, Trace};
pub use samples::{Branch, Sample, Samples, Sink};
pub use space::OUTSIDE;
