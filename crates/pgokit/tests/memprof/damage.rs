//! Every truncation and seeded corruptions of each format, read in this process.

use std::io;

use pgokit::instr::{Format, Profile};
use pgokit_binary::Binary;
use pgokit_profdata::ReadError;
use pgokit_profdata::memprof::{MemProfFile, ProfiledBinary};

use crate::fixtures::{fixtures, section_offset, word};
use testkit::harness::Random;

const INDEXED: [&str; 4] =
    ["old.v0.profdata", "features.v2.profdata", "pie-dumps.v3.profdata", "features.v4.profdata"];

fn show(bytes: &[u8], binary: Option<&ProfiledBinary>) -> Result<Vec<u8>, ReadError> {
    let mut text = Vec::new();
    MemProfFile::parse(bytes, binary)?.write_yaml(&mut text)?;
    Ok(text)
}

fn corrupt(bytes: &[u8], from: usize, random: &mut Random) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..=random.below(3) {
        let at = from + random.below(bytes.len() - from - 8);
        match random.below(3) {
            0 => bytes[at] ^= 1 << random.below(8),
            1 => bytes[at] = random.next() as u8,
            _ => bytes[at..at + random.pick(&[4, 8])].fill(random.pick(&[0, 0x7f, 0xff])),
        }
    }
    bytes
}

#[test]
fn a_cut_binary_profile_is_called_truncated() {
    let scratch = fixtures();
    let binary = ProfiledBinary::read(&Binary::open(&scratch.path("pie.debug")).unwrap()).unwrap();
    for name in INDEXED.into_iter().chain(["pie-dumps.memprofraw"]) {
        let bytes = scratch.read(name);
        let first_dump = name.ends_with("raw").then(|| word(&bytes, 16) as usize);
        for size in 1..bytes.len() {
            match show(&bytes[..size], Some(&binary)) {
                Err(ReadError::Truncated { .. }) => {}
                other => assert!(other.is_ok() && first_dump == Some(size), "{name} {size}"),
            }
        }
    }
}

#[test]
fn damaged_yaml_is_refused_or_is_shown_in_a_form_that_reads_back() {
    let (bytes, mut random) = (fixtures().read("features.yaml"), Random(1));
    let cut = (0..bytes.len()).map(|size| bytes[..size].to_vec());
    let corrupted = (0..1000).map(|_| corrupt(&bytes, 0, &mut random));
    let shown = Vec::from_iter(cut.chain(corrupted).filter_map(|bytes| show(&bytes, None).ok()));
    assert!((20..1000).contains(&shown.len()), "{}", shown.len());
    for text in shown {
        assert!(show(&text, None).unwrap() == text, "{}", String::from_utf8_lossy(&text));
    }
}

#[test]
fn a_corrupt_section_is_refused_or_can_be_written_again() {
    let (scratch, mut random) = (fixtures(), Random(2));
    for name in INDEXED {
        let (bytes, mut refused) = (scratch.read(name), 0);
        for _ in 0..1000 {
            let damaged = corrupt(&bytes, section_offset(&bytes), &mut random);
            let Ok(profile) = Profile::from_bytes(&damaged) else {
                refused += 1;
                continue;
            };
            let mut written = Vec::new();
            profile.write_to(&mut written, Format::Indexed).unwrap();
            show(&damaged, None).unwrap();
            show(&written, None).unwrap();
        }
        assert!((100..950).contains(&refused), "{name}: {refused}");
    }
}

#[test]
fn a_corrupt_raw_profile_or_binary_causes_no_panic() {
    let (scratch, mut random) = (fixtures(), Random(3));
    for name in ["pie", "fixed"] {
        let (raw, elf) =
            (scratch.read(&format!("{name}.memprofraw")), scratch.read(&format!("{name}.debug")));
        let binary = profiled(elf.clone(), name).unwrap();
        let mut outcomes = [0; 2];
        for _ in 0..700 {
            let shown = show(&corrupt(&raw, 0, &mut random), Some(&binary));
            outcomes[usize::from(shown.is_ok())] += 1;
            if let Ok(damaged) = profiled(corrupt(&elf, 0, &mut random), name)
                && let Ok(file) = MemProfFile::parse(&raw, Some(&damaged))
            {
                file.write_yaml(&mut io::sink()).unwrap();
            }
        }
        assert!(outcomes.iter().all(|&count| count > 0), "{name}: {outcomes:?}");
    }
}

#[test]
fn stacks_that_expand_without_measure_are_refused() {
    const DEPTH: u32 = 3000;
    // The new section is put at the end, and the header points there.
    let mut file = fixtures().read("features.v3.profdata");
    let start = file.len() as u64;
    file[40..48].copy_from_slice(&start.to_le_bytes());
    let words = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));

    // Each word of the tree is both a frame's number and the depth of the stack that starts there.
    let frames = vec![0; 17 * (DEPTH as usize + 1)];
    let tree = DEPTH.to_le_bytes().repeat(2 * DEPTH as usize);
    let mut record = words(&[0, DEPTH.into()]);
    record.extend((0..DEPTH).flat_map(u32::to_le_bytes));
    let chain = [vec![1, 0], words(&[1, 8, record.len() as u64, 1]), record].concat();
    let tree_start = start + 48 + frames.len() as u64;
    let chain_start = tree_start + tree.len() as u64;
    let header = words(&[3, tree_start, chain_start, chain_start + chain.len() as u64, 1, 1]);
    file.extend([header, frames, tree, chain, words(&[1, 1, chain_start])].concat());
    assert!(matches!(show(&file, None), Err(ReadError::Limit { .. })));
}

fn profiled(elf: Vec<u8>, name: &str) -> Result<ProfiledBinary, pgokit_binary::Error> {
    ProfiledBinary::read(&Binary::from_bytes(elf, name.as_ref())?)
}
