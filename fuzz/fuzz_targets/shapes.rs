//! The readers of shapes: stored, decompressed, as LLVM's IR, and in a file of a build.
#![no_main]

use std::io::{Cursor, Write};

use pgokit_shapes::{Shapes, container, from_ir};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let from_text = from_ir(bytes, &mut |_, file| file.to_vec());
    for shapes in [Shapes::decode(bytes), Shapes::decode_content(bytes), from_text].iter().flatten()
    {
        assert_eq!(&Shapes::decode(&shapes.encode()).expect("readable shapes"), shapes);
    }
    let mut content = Cursor::new(bytes.to_vec());
    if container::attach(&mut content, &[0; 4]).unwrap_or(true) || bytes.starts_with(b"!<arch>") {
        let mut file = tempfile::NamedTempFile::new().expect("a scratch file");
        file.write_all(content.get_ref()).expect("room for it");
        let _ = pgokit_shapes::read_binary(file.path());
    }
});
