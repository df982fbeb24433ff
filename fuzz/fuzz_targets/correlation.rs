//! The readers of correlation data in binaries.
#![no_main]

use pgokit_binary::correlation;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = correlation::profile_sections(bytes);
    if let Ok(found) = correlation::debug_probes(bytes) {
        correlation::probes_yaml(&found.probes);
    }
});
