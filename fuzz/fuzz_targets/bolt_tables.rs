//! The reader of the note that describes the counters of a program that BOLT has instrumented.
#![no_main]

#[allow(dead_code, reason = "the rest is for the module's own users")]
#[path = "../../crates/pgokit-workflow/src/optimize/bolt/tables.rs"]
mod tables;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(tables) = tables::Tables::parse(bytes) {
        assert!(tables.targets.iter().all(|target| tables.target_at(target.0).is_some()));
    }
});
