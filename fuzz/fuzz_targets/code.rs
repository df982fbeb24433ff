//! The reader of functions and control-flow graphs in ELF files.
#![no_main]

use pgokit_binary::Binary;
use pgokit_binary::code::Program;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(binary) = Binary::from_bytes(bytes.to_vec(), "fuzz".as_ref()) else { return };
    let Ok(program) = Program::read(&binary) else { return };
    for id in program.functions() {
        program.name(id);
        program.name_with_file(id);
        let _ = program.flow_at(program.address(id));
        let _ = program.cfg(id);
    }
});
