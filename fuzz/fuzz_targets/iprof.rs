//! The reader of Native Image profiles. Whatever is accepted must have sites with types.
#![no_main]

use pgokit_receivers::iprof;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok((profile, _)) = iprof::read(bytes) {
        assert!(profile.sites().all(|(_, site)| !site.tally.types().is_empty()));
    }
});
