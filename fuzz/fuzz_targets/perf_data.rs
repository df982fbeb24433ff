//! The perf.data reader. A file and a pipe must give the same counts, unless told otherwise.
#![no_main]

use std::io::{Cursor, Write};

use pgokit_base::input::Stream;
use pgokit_binary::{Address, CodeSegment};
use pgokit_perf::{Kernel, Mode, Options, Recording, Target, Warning};

const KERNEL_TEXT: Address = Address(0xffff_ffff_8100_0000);
const SEGMENTS: [CodeSegment; 3] = [
    CodeSegment { address: KERNEL_TEXT, file_offset: 0x4000, size: 0x200_0000 },
    CodeSegment { address: Address(0x1600), file_offset: 0x600, size: 0x2000 },
    CodeSegment { address: Address(0x40_0000), file_offset: 0x3000, size: 0x1000 },
];

fn read(mut input: Stream, options: &Options) -> Option<Recording> {
    let binary = Target { path: "demo-pie".as_ref(), build_id: Some(&[1; 8]), segments: &SEGMENTS };
    let mut recording = Recording::default();
    let Ok(summary) = recording.add_perf_data(&mut input, &binary, options) else {
        assert_eq!(recording, Recording::default());
        return None;
    };
    let late =
        summary.warnings.iter().any(|warning| matches!(warning, Warning::LateMappings { .. }));
    (!late).then_some(recording)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let choices = bytes.last().copied().unwrap_or(0);
    let options = Options {
        mode: if choices & 1 == 0 { Mode::Branches } else { Mode::Addresses },
        kernel: Kernel::detect(&SEGMENTS, |_| Some(KERNEL_TEXT)).filter(|_| choices & 64 != 0),
        or_addresses: choices & 128 != 0,
        pid: None,
        ignore_build_id: choices & 2 == 0,
        highest_address: if choices & 4 == 0 { u64::MAX >> 1 } else { u64::MAX },
        call_chains: choices & 32 != 0,
        max_samples: (choices & 8 != 0).then_some(3),
        skip_newest_of_32: choices & 16 != 0,
        threads: 1,
    };
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    file.write_all(bytes).expect("room for the input");
    // Damaged compression fails here already.
    let Ok(file) = pgokit_perf::open(file.path()) else { return };
    let Ok(pipe) = Stream::from_reader(Cursor::new(bytes.to_vec())) else { return };
    let from_file = read(file, &options);
    if let (Some(from_file), Some(from_pipe)) = (from_file, read(pipe, &options)) {
        assert_eq!(from_file, from_pipe);
    }
});
