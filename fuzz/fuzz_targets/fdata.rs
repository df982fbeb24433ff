//! The fdata reader, and the choice between formats. A merged profile must merge to itself, and a
//! profile whose keys are known must add up as it did when they were new.
#![no_main]

use pgokit_bolt::merge::merge;

fn merged(inputs: &[&[u8]]) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().expect("a folder");
    let paths: Vec<_> = (0..inputs.len()).map(|n| folder.path().join(n.to_string())).collect();
    for (path, bytes) in paths.iter().zip(inputs) {
        std::fs::write(path, bytes).expect("a file");
    }
    let merged = merge(&paths, 1, &mut |_| {}).ok().filter(|merged| !merged.is_yaml())?;
    let mut out = Vec::new();
    merged.write(&mut out).expect("a writable profile");
    Some(out)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(once) = merged(&[bytes]) {
        assert_eq!(merged(&[&once]).as_ref(), Some(&once));
        assert_eq!(merged(&[&once, bytes]), merged(&[&once, &once]));
    }
});
