//! The fast path against the plain one, on a file and a copy with one byte changed.
#![no_main]

use pgokit_profdata::merge::{Input, MergeOptions, OutputFormat, merge};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.is_empty() {
        return;
    }
    let mut changed = bytes.to_vec();
    let sum: usize = bytes.iter().map(|&byte| usize::from(byte)).sum();
    changed[sum % bytes.len()] ^= 1 << (sum % 7);
    let folder = tempfile::tempdir().expect("a scratch folder");
    // An indexed input is compared with an earlier one only from the third on.
    let files = [("a", bytes), ("b", &changed), ("c", bytes), ("d", &changed), ("e", bytes)];
    let inputs = files.map(|(name, content)| {
        let path = folder.path().join(name);
        std::fs::write(&path, content).expect("a scratch file");
        Input { path, weight: 1 }
    });
    let [plain, fast] = [true, false].map(|plain| {
        let options = MergeOptions { plain, threads: 1, ..MergeOptions::default() };
        let merged = merge(&inputs, &options, |_| {}).ok()?.merged;
        let mut out = Vec::new();
        merged.write(OutputFormat::Indexed(None), &mut out, &mut |_| {}).ok()?;
        Some(out)
    });
    assert!(plain == fast);
});
