//! Truncated and corrupt recordings.

use crate::builder::*;
use crate::*;

/// A recording, and where each of its samples ends among the records.
fn small() -> (Builder, Vec<usize>) {
    let mut builder = Builder::plain();
    builder.comm(true).map_app().at(11, 200).fork_of(10).round();
    let stack = [jump(BASE + 0x720, BASE + 0x730), jump(BASE + 0x700, BASE + 0x710)];
    let ends = (0..3).map(|_| builder.sample(BASE + 0x700, &stack).data.len()).collect();
    (builder, ends)
}

fn is_truncated(warnings: &[Warning]) -> bool {
    matches!(warnings.first(), Some(Warning::Truncated { .. }))
}

#[test]
fn every_truncation_gives_the_whole_samples_before_it() {
    let (builder, ends) = small();
    let (file, pipe) = (builder.file(), builder.pipe());
    let mut killed = file[..builder.data_offset() + builder.data.len()].to_vec();
    killed[48..56].fill(0);
    let pipe_start = pipe.len() - builder.data.len();
    for (bytes, start) in
        [(&file, builder.data_offset()), (&killed, builder.data_offset()), (&pipe, pipe_start)]
    {
        for length in 0..bytes.len() {
            let whole = ends.iter().filter(|&end| start + end <= length).count() as u64;
            for read in [read_file, read_stream] {
                let result = read(&bytes[..length], &binary(), &options(Mode::Branches));
                let Ok((recording, warnings)) = result else {
                    assert_eq!(whole, 0, "{length}: {result:?}");
                    continue;
                };
                assert_eq!(recording.samples_inside, whole);
                // A pipe that ends between records looks complete.
                let hidden = *bytes == pipe && (whole == 0 || ends.contains(&(length - start)));
                assert!(hidden || is_truncated(&warnings), "{length}");
            }
        }
    }
    killed.extend([0; 100]);
    let (recording, warnings) = read(&killed, Mode::Branches).unwrap();
    assert_eq!(recording.samples, 3);
    assert_eq!(warnings[0], Warning::Truncated { offset: killed.len() as u64 - 100 });
}

#[test]
fn a_truncated_compressed_file_gives_ever_more() {
    let bytes = small().0.compress(83, 70).file();
    let mut counts = Vec::new();
    for length in 0..bytes.len() {
        let result = read(&bytes[..length], Mode::Branches);
        assert!(result.iter().all(|(_, warnings)| is_truncated(warnings)), "{length}");
        counts.push(result.map_or(0, |(recording, _)| recording.samples));
    }
    counts.dedup();
    assert_eq!(counts, [0, 1, 2, 3]);
}

#[test]
fn a_corrupt_record_is_refused_with_its_offset() {
    let (builder, ends) = small();
    let offset = builder.data_offset() + ends[0];
    // The record's size, then the number of its stack entries.
    for (field, value) in [(6, 0), (32, 200)] {
        let mut bytes = builder.file();
        bytes[offset + field] = value;
        let error = read(&bytes, Mode::Branches).unwrap_err();
        assert!(matches!(error, Error::Corrupt { offset: at, .. } if at == offset as u64));
    }
}

#[test]
fn damage_never_panics() {
    let (mut builder, _) = small();
    let originals = [builder.file(), builder.pipe(), builder.compress(83, 100).pipe()];
    let mut random = random(2);
    for round in 0..6000 {
        let mut bytes = originals[round % 3].clone();
        for _ in 0..=random(3) {
            let at = random(bytes.len() as u64 - 8) as usize;
            match random(4) {
                0 => bytes[at & !7..][..8].fill(0xff),
                1 => bytes[at & !7..][..8].fill(0),
                _ => bytes[at] = random(256) as u8,
            }
        }
        let mode = [Mode::Branches, Mode::Addresses][round % 2];
        let read = [read_file, read_stream][random(2) as usize];
        if let Ok((recording, _)) = read(&bytes, &binary(), &options(mode)) {
            let code = SEGMENT.address.0..SEGMENT.address.0 + SEGMENT.size;
            assert!(recording.addresses.keys().all(|address| code.contains(&address.0)));
        }
    }
}
