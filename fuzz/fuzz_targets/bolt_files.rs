//! The editor of the files that llvm-bolt reads and writes. No file makes any step panic.
#![no_main]

use std::io::{Cursor, sink};

use pgokit_bolt::elf::Elf;
use pgokit_bolt::rewrite::{self, Strip};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(link) = Elf::read(Cursor::new(bytes)) else { return };
    let mut built = link.clone();
    let strip = [Strip::Nothing, Strip::DebugInfo, Strip::All][bytes.len() % 3];
    rewrite::as_asked(&mut built, strip, false);
    let mut input = built.clone();
    rewrite::for_bolt(&mut input, &link, true);
    let _ = rewrite::has_64_bit_dwarf(input.clone());
    let _ = rewrite::prepare(&mut input);
    let mut output = input.clone();
    if rewrite::finish(&mut output, &input, "").is_ok() {
        let _ = rewrite::dress(&mut output, &built, &input);
        output.write(&mut sink()).expect("a sink takes everything");
    }
});
