//! Types from LLVM profiles, and value sites from binaries. Only a full site may have lost counts.
#![no_main]

use pgokit_receivers::native;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok((profile, _)) = native::read(bytes, None) {
        assert!(profile.sites().all(|(_, site)| site.full || site.tally.lost() == 0));
    }
    if let Ok(binary) = pgokit_binary::Binary::from_bytes(bytes.to_vec(), "fuzz".as_ref()) {
        let _ = pgokit_binary::value_sites::find(&binary);
    }
});
