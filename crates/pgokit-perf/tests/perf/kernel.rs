//! The kernel as the binary.

use pgokit_perf::Kernel;

use crate::builder::{Builder, jump};
use crate::*;

/// As on AArch64, where `_stext` follows a header.
const TEXT: u64 = 0xffff_8000_8000_0000;
const STEXT: u64 = TEXT + 0x1_0000;
const SLIDE: u64 = 0x2f4a_1c20_0000;
const SEGMENTS: [CodeSegment; 2] = [
    CodeSegment { address: Address(TEXT), file_offset: 0x1_0000, size: 0x2_0000 },
    CodeSegment { address: Address(TEXT + 0x8_0000), file_offset: 0x4_0000, size: 0x1000 },
];
const MODULE: u64 = TEXT + SLIDE - 0x10_0000;

fn vmlinux() -> Target<'static> {
    Target { path: Path::new("build/vmlinux"), build_id: Some(&ID), segments: &SEGMENTS }
}

fn kernel_options(mode: Mode) -> Options {
    let symbol = |name: &str| Some(Address(if name == "_text" { TEXT } else { STEXT }));
    Options { kernel: Kernel::detect(&SEGMENTS, symbol), ..options(mode) }
}

/// A recording whose kernel had `symbol` at `address`.
fn recording(symbol: &str, address: u64) -> Builder {
    let mut perf = Builder::plain();
    perf.side = 1;
    perf.build_ids = vec![("[kernel.kallsyms]", ID.to_vec()), ("/lib/a.ko.xz", vec![7; 20])];
    perf.map_kernel(&format!("[kernel.kallsyms]{symbol}"), [address, 0x2_0000, address]);
    // Some versions of perf let a module run on over the kernel.
    perf.map_kernel("/lib/a.ko.xz", [MODULE, 0x100_0000, 0]);
    perf
}

fn count(perf: &Builder) -> Result<Vec<(u64, u64)>, Error> {
    let options = kernel_options(Mode::Addresses);
    let (from_file, warnings) = read_file(&perf.file(), &vmlinux(), &options)?;
    assert_eq!(read_stream(&perf.pipe(), &vmlinux(), &options)?.0, from_file);
    assert_eq!(warnings, []);
    Ok(addresses(&from_file))
}

#[test]
fn every_process_counts_wherever_the_kernel_was() {
    for (symbol, linked) in [("_text", TEXT), ("_stext", STEXT)] {
        for slide in [0, SLIDE] {
            let mut perf = recording(symbol, linked + slide);
            let (hot, init) = (STEXT + 0x40, TEXT + 0x8_0010);
            perf.at(0, 100).hit(hot + slide).hit(MODULE).hit(init + slide);
            perf.at(10, 200).comm(true).map_app().hit(BASE + 0x700).hit(hot + slide);
            perf.at(11, 300).fork_of(10).hit(hot + slide).hit(TEXT + slide + 0x2_0000);
            assert_eq!(count(&perf).unwrap(), [(hot, 3), (init, 1)]);

            let only = Options { pid: Some(11), ..kernel_options(Mode::Addresses) };
            let (recording, _) = read_file(&perf.file(), &vmlinux(), &only).unwrap();
            assert_eq!(addresses(&recording), [(hot, 1)]);
            // The program in the same recording is read as ever.
            perf.build_ids.push((APP, ID.to_vec()));
            perf.side = 2;
            assert_eq!(addresses(&read(&perf.file(), Mode::Addresses).unwrap().0), [(0x1700, 1)]);
        }
    }
}

#[test]
fn branches_of_the_kernel_are_kept() {
    let mut perf = recording("_text", TEXT + SLIDE);
    let at = |offset| STEXT + SLIDE + offset;
    perf.sample(at(0x90), &[jump(at(0x20), at(0x80)), jump(BASE, at(0))]);
    let options = kernel_options(Mode::Branches);
    let (recording, _) = read_file(&perf.file(), &vmlinux(), &options).unwrap();
    let mut traces = Vec::from_iter(recording.traces.into_keys());
    traces.sort_unstable();
    assert_eq!(
        traces,
        [trace(0, STEXT, Some(STEXT + 0x20)), trace(STEXT + 0x20, STEXT + 0x80, None)]
    );
}

#[test]
fn the_build_id_decides_under_either_name() {
    for name in ["[kernel.kallsyms]", "/usr/lib/debug/boot/vmlinux-6.1", "/tmp/image", "vmlinux"] {
        let mut perf = recording("_text", TEXT);
        perf.hit(STEXT).build_ids[0].0 = name;
        assert_eq!(count(&perf).unwrap(), [(STEXT, 1)]);
        perf.build_ids[0].1 = vec![1; 20];
        let error = count(&perf).unwrap_err();
        assert!(matches!(error, Error::WrongBuildId { .. }), "{name}: {error}");
        assert!(error.hint().unwrap().contains("vmlinux"));
    }
}

#[test]
fn a_kernel_that_cannot_be_placed_is_an_error() {
    assert!(matches!(count(recording("_text", 0).hit(STEXT)), Err(Error::KernelHidden)));
    let other = count(recording("start", TEXT).hit(STEXT));
    assert!(matches!(other, Err(Error::NoKernelSymbol { .. })));

    let mut perf = Builder::plain();
    assert!(matches!(count(perf.map_app().hit(BASE)), Err(Error::NoKernelSamples)));
    perf.side = 1;
    assert!(matches!(count(perf.hit(STEXT)), Err(Error::KernelHidden)));
    assert_eq!(Kernel::detect(&[SEGMENT], |_| Some(SEGMENT.address)), None);
}
