//! The reader of unsymbolized profiles. The ranges that it accepts ascend.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for block in pgokit_profgen::unsymbolized::parse(bytes).unwrap_or_default() {
        assert!(block.ranges.iter().all(|[first, last, _]| first <= last));
    }
});
