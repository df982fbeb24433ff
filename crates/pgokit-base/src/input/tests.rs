use std::fs::{self, File};
use std::io::{Cursor, Write};

use niffler::{Format, Level};
use tempfile::NamedTempFile;

use super::*;

fn compress(format: Format, bytes: &[u8]) -> Vec<u8> {
    let mut compressed = Vec::new();
    let mut writer = niffler::get_writer(Box::new(&mut compressed), format, Level::One).unwrap();
    writer.write_all(bytes).unwrap();
    drop(writer);
    compressed
}

fn file_with(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

#[test]
fn plain_and_compressed_files_are_read_whole_into_a_used_buffer() {
    let mut buffer = Buffer::default();
    for length in [100_000, 0, 511, 512, 513] {
        let bytes: Vec<u8> = (0..length).map(|n| (n % 251) as u8).collect();
        let (front, back) = bytes.split_at(length / 2);
        for format in [Format::No, Format::Gzip, Format::Zstd] {
            // As `cat a.gz b.gz` makes it.
            let stored = [compress(format, front), compress(format, back)].concat();
            buffer.read(file_with(&stored).path(), |_| true).unwrap();
            assert_eq!(*buffer, bytes);
            assert_eq!(*read_all(Cursor::new(stored)).unwrap(), bytes);
        }
    }
}

#[test]
fn zstd_may_start_with_a_skippable_frame() {
    let stored = [&b"\x50\x2a\x4d\x18\x01\0\0\0!"[..], &compress(Format::Zstd, b"text")].concat();
    assert_eq!(*read_all(Cursor::new(stored)).unwrap(), *b"text");
}

#[test]
fn text_is_decoded_after_it_is_decompressed() {
    let utf16 = Vec::from_iter("\u{feff}é\n".encode_utf16().flat_map(u16::to_be_bytes));
    let stored = compress(Format::Gzip, &utf16);
    assert_eq!(*read_all(Cursor::new(stored)).unwrap(), *"é\n".as_bytes());
    assert_eq!(*read_all(&b"\xef\xbb\xbfa\xff"[..]).unwrap(), *b"a\xff");
}

#[test]
fn every_truncation_of_compressed_data_is_an_error() {
    for format in [Format::Gzip, Format::Zstd] {
        let stored = compress(format, b":ir\nmain\n1\n1\n5\n");
        for length in 4..stored.len() {
            let error = read_all(Cursor::new(stored[..length].to_vec())).err().unwrap();
            assert!(error.to_string().starts_with("truncated in its"), "{length}: {error}");
        }
    }
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_an_error() {
    let file = file_with(&[1; 2000]);
    let stream = Stream::open(file.path()).unwrap();
    file.as_file().set_len(1000).unwrap();
    let message = stream.read_whole().err().unwrap().to_string();
    assert!(message.contains("from 2000 bytes to 1000"), "{message}");
}

#[test]
fn unwanted_and_oversized_inputs_are_not_read() {
    let (file, mut buffer) = (NamedTempFile::new().unwrap(), Buffer::default());
    File::set_len(file.as_file(), MAX_INPUT_SIZE + 1).unwrap();
    buffer.read(file.path(), |_| false).unwrap();
    assert_eq!(buffer.len(), 512);
    let error = buffer.read(file.path(), |_| true).unwrap_err();
    assert!(error.hint().unwrap().contains("limit of 4 GiB"));
    assert!(buffer.storage.len() < 4096);
}

#[test]
fn the_limit_applies_to_what_comes_out_and_costs_little_memory() {
    let frame = compress(Format::Zstd, &vec![0; 16 << 20]);
    let mut buffer = Buffer::default();
    let error = buffer.read(file_with(&frame.repeat(257)).path(), |_| true).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::FileTooLarge);
    assert!(buffer.storage.len() as u64 <= 2 * MEASURE_FROM);
    buffer.read(file_with(&frame.repeat(9)).path(), |_| true).unwrap();
    assert_eq!(buffer.len(), 9 << 24);
}

#[test]
fn valid_compressed_data_that_is_refused_is_not_called_corrupt() {
    let refusal = |stored: Vec<u8>| {
        let error = read_all(Cursor::new(stored)).err().unwrap();
        format!("{error}; {}", error.hint().unwrap())
    };
    // A frame with a window of 2^30 bytes, and one raw block.
    let long = refusal(b"\x28\xb5\x2f\xfd\x00\xa0\x21\0\0text".to_vec());
    assert!(long.contains("limit of 128 MiB") && long.contains("--long=31"), "{long}");
    let mut gzip = compress(Format::Gzip, b"text");
    let padded = refusal([&gzip[..], &[0; 512]].concat());
    assert!(padded.contains("followed by padding") && padded.contains("gzip -dc"), "{padded}");
    gzip[2] = 0;
    assert!(refusal(gzip).starts_with("corrupt gzip data"));
}
