//! Indexed profiles: what a compiler or llvm-cov reads.

mod format;
mod memprof;
mod pattern;
mod placement;
mod read;
mod sift;
mod version;
mod write;

pub use self::format::IndexedVersion;
pub use self::memprof::{MemProfOptions, MemProfVersion};
pub(crate) use self::pattern::Pattern;
pub(crate) use self::placement::{dense_map, string_set};
pub(crate) use self::read::{IndexedFile, open};
pub(crate) use self::sift::{Coverage, Entry, Sift};
pub(crate) use self::version::{
    DefaultVersion, foreign_hashes, losses, may_share_compiler, mixed_hashes,
};
pub(crate) use self::write::write;
