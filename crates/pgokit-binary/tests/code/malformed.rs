//! Files that are not what they should be.

use std::fs;

use pgokit_binary::code::Program;
use pgokit_binary::{Binary, Error};

use crate::testdata;

fn demo() -> Vec<u8> {
    fs::read(testdata("bolt/demo-pie")).unwrap()
}

fn from_bytes(bytes: Vec<u8>) -> Result<Program, Error> {
    Program::read(&Binary::from_bytes(bytes, "demo".as_ref())?)
}

fn patched(offset: usize, patch: &[u8]) -> Result<Program, Error> {
    let mut bytes = demo();
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    from_bytes(bytes)
}

#[test]
fn each_wrong_kind_of_file_has_its_error() {
    assert!(matches!(crate::open(&testdata("bolt/absent")), Err(Error::Unreadable(_))));
    assert!(matches!(crate::open(&testdata("bolt")), Err(Error::Unreadable(_))));
    assert!(matches!(crate::open(&testdata("bolt/demo.c")), Err(Error::NotABinary(_))));
    assert!(matches!(patched(4, &[1]), Err(Error::UnsupportedArchitecture(_))));
    assert!(matches!(patched(18, &[243]), Err(Error::UnsupportedArchitecture(_))));
    assert!(matches!(patched(16, &[1]), Err(Error::NotLinked)));
    assert!(matches!(patched(40, &[0; 8]), Err(Error::NoCode)));
}

#[test]
fn every_truncation_is_refused() {
    let bytes = demo();
    for length in 4..bytes.len() {
        let result = from_bytes(bytes[..length].to_vec());
        assert!(matches!(result, Err(Error::Corrupt(_))), "{length}");
    }
}

#[test]
fn damage_never_panics() {
    let bytes = demo();
    let mut graphs = 0;
    // The step is odd, so that it meets every part of a field.
    for offset in (0..bytes.len() - 8).step_by(7) {
        for patch in [&[0xff; 8][..], &[bytes[offset] ^ 0x44]] {
            let Ok(program) = patched(offset, patch) else { continue };
            for id in program.functions() {
                program.name_with_file(id);
                let _ = program.flow_at(program.address(id));
                graphs += usize::from(matches!(program.cfg(id), Ok(Some(_))));
            }
        }
    }
    assert!(graphs > 0);
}
