//! The readers of `.pseudo_probe` and `.pseudo_probe_desc`. A record refers only to its own scopes.
#![no_main]

use pgokit_profgen::probes::{descriptions, records};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = descriptions(bytes, |_| {});
    let _ = records(bytes, |record| {
        assert!(record.probes.iter().all(|probe| probe.scope < record.scopes.len()));
        for (index, scope) in record.scopes.iter().enumerate() {
            assert!(scope.caller.map_or(index == 0, |(caller, _)| caller < index));
        }
    });
});
