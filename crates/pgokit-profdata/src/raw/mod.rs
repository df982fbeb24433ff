//! Raw profiles: what an instrumented program writes.

mod addresses;
mod build;
pub(crate) mod companion;
mod correlate;
mod format;
pub mod live;
mod records;
mod run;
mod segment;
mod template;

use pgokit_base::bytes::{ByteOrder, Cursor};

pub use self::build::{Build, BuildError, Shape};
pub use self::correlate::{Correlation, Correlator};
pub(crate) use self::records::{RawLayout, own_counters};
pub(crate) use self::run::{Run, counters, counts, trace};
pub(crate) use self::segment::Segment;
pub(crate) use self::template::{Template, fingerprint};
use crate::error::ReadError;
use crate::model::{Format, Metadata, Profile};

/// Reads every segment of a raw file into one profile, keeping their order.
pub(crate) fn read(bytes: &[u8]) -> Result<Profile, ReadError> {
    let bytes = live::settled(bytes)?;
    let mut file = Cursor::new(&bytes, ByteOrder::Little);
    let mut whole = Profile::new(Metadata::new(Format::Raw(0), 0));
    let mut timestamps = Vec::new();
    while let Some(segment) = Segment::next(&mut file)? {
        let layout = Correlator::None.layout(&segment)?;
        let run = Run::decode(&segment, &layout, None, &mut file)?;
        timestamps.extend(run.timestamps);
        let mut metadata = run.metadata;
        let earlier = &mut whole.metadata;
        // A library with no records does not know how the rest was instrumented.
        if !whole.layout.records.is_empty() {
            if layout.layout.records.is_empty() {
                metadata.kind = earlier.kind;
                metadata.is_from_our_runtime = true;
            }
            metadata.is_from_our_runtime &= earlier.is_from_our_runtime;
            earlier.kind.check_agrees(metadata.kind).map_err(ReadError::MixedKinds)?;
            metadata.kind = metadata.kind.union(earlier.kind);
        }
        metadata.binary_ids.splice(0..0, earlier.binary_ids.drain(..));
        metadata.omissions.append(&mut earlier.omissions);
        whole.metadata = metadata.clone();
        let counts = counts(&segment, &layout, run.sites);
        whole.append(Profile { metadata, layout: layout.layout, counts });
    }
    whole.metadata.traces = trace(timestamps, 1);
    Ok(whole)
}
