//! The reader of BOLT's YAML profiles. Whatever is accepted must survive being written and read.
#![no_main]

use pgokit_bolt::yaml::Profile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(profile) = Profile::parse(bytes) {
        let mut written = Vec::new();
        profile.write(&mut written).expect("a writable profile");
        assert_eq!(Profile::parse(&written).expect("a readable profile"), profile);
    }
});
