//! The four readers of sample profiles. Whatever they accept must survive each change of layout.
#![no_main]

use pgokit_sampleprof::{GccVersion, OutputFormat, Profile, ReadOptions, WriteOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(profile) = Profile::parse(bytes, ReadOptions::default()) else { return };
    let (mut flat, mut nested) = (profile.clone(), profile.clone());
    flat.flatten(&mut |_| {});
    let nested = nested.nest(true, &mut |_| {}).is_ok().then_some(nested);
    for profile in [profile, flat].into_iter().chain(nested) {
        let written =
            profile.encode(WriteOptions::default(), &mut |_| {}).expect("a writable profile");
        let again = Profile::parse(&written, ReadOptions::default()).expect("a readable profile");
        assert_eq!(again.functions.len(), profile.functions.len());
        // Text refuses some names, which is no fault.
        let text = WriteOptions { format: OutputFormat::Text, ..WriteOptions::default() };
        let _ = profile.encode(text, &mut |_| {});
        // So does GCC's format, but what it takes must come back.
        for format in GccVersion::ALL.map(OutputFormat::Gcc) {
            let options = WriteOptions { format, ..WriteOptions::default() };
            let Ok(written) = profile.encode(options, &mut |_| {}) else { continue };
            Profile::parse(&written, ReadOptions::default()).expect("a readable profile");
        }
    }
});
