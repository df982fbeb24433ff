//! The reader of HotSpot's method data. What it accepts must survive saving.
#![no_main]

use pgokit_receivers::{hotspot, store};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok((profile, _)) = hotspot::read(bytes, None) {
        let mut saved = Vec::new();
        store::write(&profile, &mut saved).unwrap();
        assert_eq!(store::read(&saved).unwrap(), profile);
    }
});
