//! LLVM's text form of instrumentation profiles.

mod read;
mod write;

pub(crate) use self::read::read;
pub use self::write::write_function;
pub(crate) use self::write::{losses, write};

/// What text calls a target whose name is not known.
const EXTERNAL_SYMBOL: &[u8] = b"** External Symbol **";
