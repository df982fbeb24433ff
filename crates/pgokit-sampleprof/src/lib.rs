//! LLVM's sample profiles (AutoFDO and CSSPGO): reading, merging, reshaping and writing them.
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

mod add;
mod error;
mod format;
mod heat;
mod layout;
pub mod merge;
mod model;
mod names;
pub mod overlap;
mod read;
mod summary;
mod supplement;
mod table_order;
mod total;
mod trim;
mod warning;
mod write;

pub use error::{KindConflict, ReadError, WriteError};
pub use format::{Format, Section};
pub use heat::HotFunctions;
pub use model::{
    Attributes, Frame, Function, Inlined, Line, Location, MAX_DEPTH, Profile, Samples, Summary, Target,
    Traits,
};
pub use names::{Name, NameId, Names};
pub use read::ReadOptions;
pub use supplement::SupplementOptions;
pub use trim::ColdContexts;
pub use warning::Warning;
pub use write::{OutputFormat, WriteOptions};
