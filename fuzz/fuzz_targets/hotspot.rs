//! HotSpot's method data, plain or in a log.
#![no_main]

use libfuzzer_sys::fuzz_target;
use pgokit_types::{hotspot, store};

fuzz_target!(|bytes: &[u8]| {
    let Ok((profile, _)) = hotspot::read(bytes, None) else { return };
    let mut saved = Vec::new();
    store::write(&profile, &mut saved).expect("a vector takes any bytes");
    assert_eq!(store::read(&saved).expect("a saved profile loads"), profile);
});
