//! The perf.data reader, on recordings that are built in code and on real ones.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod builder;
mod containers;
mod damage;
mod identity;
mod kernel;
mod model;
mod processes;
mod real;
mod samples;

use std::io::{self, Write};
use std::path::Path;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::input::Stream;
use pgokit_binary::{Address, CodeSegment};
use pgokit_perf::{Error, Mode, Options, Origin, Recording, Target, Trace, Warning};

/// As lld lays code out: it starts within a page, and a page above its offset.
const SEGMENT: CodeSegment =
    CodeSegment { address: Address(0x1600), file_offset: 0x600, size: 0x2000 };
const ID: [u8; 20] = [0xab; 20];
const APP: &str = "/opt/app";
/// Where tests usually map offset 0, so that `BASE + 0x700` is the address 0x1700.
const BASE: u64 = 0x5555_0000_1000;

type Outcome = Result<(Recording, Vec<Warning>), Error>;

fn binary() -> Target<'static> {
    Target { path: Path::new("build/app"), build_id: Some(&ID), segments: &[SEGMENT] }
}

fn options(mode: Mode) -> Options {
    Options { highest_address: 0xffff_7fff_ffff_ffff, threads: 2, ..Options::new(mode) }
}

fn read_input(mut input: Stream, binary: &Target, options: &Options) -> Outcome {
    let mut recording = Recording::default();
    let result = recording.add_perf_data(&mut input, binary, options);
    assert!(result.is_ok() || recording == Recording::default(), "an error added something");
    let summary = result?;
    if options.mode == Mode::Addresses {
        // As `perf script` prints them.
        recording.events.extend(summary.events.iter().map(|name| format!("{name}:")));
    }
    Ok((recording, summary.warnings))
}

fn read_file(bytes: &[u8], binary: &Target, options: &Options) -> Outcome {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    read_input(pgokit_perf::open(file.path()).unwrap(), binary, options)
}

fn read_stream(bytes: &[u8], binary: &Target, options: &Options) -> Outcome {
    read_input(Stream::from_reader(io::Cursor::new(bytes.to_vec())).unwrap(), binary, options)
}

fn read(bytes: &[u8], mode: Mode) -> Outcome {
    read_file(bytes, &binary(), &options(mode))
}

fn addresses(recording: &Recording) -> Vec<(u64, u64)> {
    let mut counts: Vec<_> = recording.addresses.iter().map(|(at, &count)| (at.0, count)).collect();
    counts.sort_unstable();
    counts
}

fn trace(from: u64, to: u64, end: Option<u64>) -> Trace {
    Trace { origin: Origin::Branch(Address(from)), start: Address(to), end: end.map(Address) }
}

/// A seeded source of numbers below a bound.
fn random(mut state: u64) -> impl FnMut(u64) -> u64 {
    move |bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 24) % bound
    }
}
