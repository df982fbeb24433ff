//! The reader of Java class files, with its decoding of bytecode and line tables.
#![no_main]

use pgokit_receivers::classpath::Class;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(class) = Class::parse(bytes) {
        assert!(class.source_path().is_none_or(|path| !path.is_empty()));
    }
});
