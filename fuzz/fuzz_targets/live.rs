//! The reader of live profiles. The input is a control block, and then all that follows it.
#![no_main]

const CONTROL: usize = 176;
const OUTLINE_AT: usize = 1 << 13;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((control, rest)) = bytes.split_at_checked(CONTROL) else { return };
    let mut file = [b"pgoklive", &control[8..]].concat();
    file.resize(OUTLINE_AT, 0);
    file.extend(rest);
    pgokit_fuzz::round_trip(&file);
});
