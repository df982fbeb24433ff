//! Checks that the fuzz targets share.

use std::io;

use pgokit_profdata::merge::{Merged, OutputFormat};
use pgokit_profdata::{IndexedVersion, Profile};

/// Parses an instrumentation profile. Whatever is accepted must survive being written and read.
pub fn round_trip(bytes: &[u8]) {
    let Ok(profile) = Profile::parse(bytes) else { return };
    let merged = Merged::from_profile(profile, "fuzz".as_ref(), &mut |_| {});
    let mut indexed = Vec::new();
    let newest = OutputFormat::Indexed(IndexedVersion::new(*IndexedVersion::WRITABLE.end()));
    merged.write(newest, &mut indexed, &mut |_| {}).expect("a writable profile");
    let again = Profile::parse(&indexed).expect("a readable profile");
    assert_eq!(again.functions().len(), merged.profile().functions().len());
    // Text refuses some names, which is no fault.
    let _ = merged.write(OutputFormat::Text, &mut io::sink(), &mut |_| {});
}
