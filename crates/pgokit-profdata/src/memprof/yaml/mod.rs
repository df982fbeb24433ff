//! MemProf profiles as YAML: the listing of an indexed profile's data, which can be merged again.

mod read;
mod scalars;
mod write;

pub(super) use self::read::read;
pub(super) use self::write::write;
