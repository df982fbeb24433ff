//! The reader of saved type profiles. What it accepts must survive saving.
#![no_main]

use pgokit_receivers::store;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(profile) = store::read(bytes) {
        let mut saved = Vec::new();
        store::write(&profile, &mut saved).unwrap();
        assert_eq!(store::read(&saved).unwrap(), profile);
    }
});
