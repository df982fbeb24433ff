//! The readers of correlation data in binaries.
#![no_main]

use pgokit_binary::{Binary, correlation};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(binary) = Binary::from_bytes(bytes.to_vec(), "fuzz".as_ref()) else { return };
    let _ = correlation::profile_sections(&binary);
    let _ = correlation::instrumentation(&binary);
    if let Ok(found) = correlation::debug_probes(&binary) {
        correlation::probes_yaml(&found.probes);
    }
});
