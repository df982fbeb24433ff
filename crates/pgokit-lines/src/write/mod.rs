//! The formats in which an annotation is written.

mod lcov;
mod pprof;
mod text;

pub use self::lcov::lcov;
pub use self::pprof::pprof;
pub use self::text::{Listing, text};
