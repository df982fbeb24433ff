//! The kinds that a magic number announces.

use super::Kind::{self, *};
use super::text::looks_like_text;

const MAGICS: &[(&[u8], Kind)] = &[
    // Little- and big-endian, with 64- and 32-bit pointers.
    (b"\x81rforpl\xff", RawProfile),
    (b"\x81Rforpl\xff", RawProfile),
    (b"\xfflprofr\x81", RawProfile),
    (b"\xfflprofR\x81", RawProfile),
    // The memory-mapped variant.
    (b"pgoklive", RawProfile),
    (b"\xfflprofi\x81", IndexedProfile),
    (b"\x81rforpm\xff", RawMemProf),
    (b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8S", BinarySamples),
    (b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8S", ExtensibleSamples),
    (b"\x82\xe4\xd0\xb1\xf4\xc9\x94\xa8S", CompactSamples),
    (b"pgokgcov", GccBundle),
    (b"PERFILE2", PerfData),
    (b"2ELIFREP", PerfData),
    (b"PERFFILE", PerfData),
    (b"\x7fELF", Elf),
    (b"\xcf\xfa\xed\xfe", MachO),
    (b"\xce\xfa\xed\xfe", MachO),
    (b"\xca\xfe\xba\xbe", JavaClass),
    (b"BC\xc0\xde", Bitcode),
    (b"\xde\xc0\x17\x0b", Bitcode),
    (b"\x1f\x8b", Gzip),
    (b"\x28\xb5\x2f\xfd", Zstd),
    // A skippable frame, with which pzstd starts.
    (b"\x50\x2a\x4d\x18", Zstd),
    (b"\xfd7zXZ\0", Xz),
    (b"PK\x03\x04", Zip),
];

/// A function's name may start with one of these too, so they count only in what is not text.
const SHORT_WORDS: &[(&[u8], Kind)] = &[
    (b"CTXP", ContextualProfile),
    (b"adcg", GcovCounts),
    (b"gcda", GcovCounts),
    (b"oncg", GcovNotes),
    (b"gcno", GcovNotes),
    (b"MZ", Pe),
    (b"BZh", Bzip2),
];

/// The size of each magic number that is all letters and digits.
const LETTERS_SIZE: usize = 8;

pub(super) fn kind(bytes: &[u8]) -> Option<Kind> {
    let find = |table: &[(&[u8], Kind)]| {
        table.iter().find(|(magic, _)| bytes.starts_with(magic)).map(|&(_, kind)| kind)
    };
    // A function's name may start with a magic number of letters. In the binary file, the field
    // after it shows a control byte by its second byte.
    let is_name = bytes.len() > LETTERS_SIZE + 1
        && bytes[..LETTERS_SIZE].is_ascii()
        && looks_like_text(bytes);
    match find(MAGICS).filter(|_| !is_name) {
        // A universal binary has its few architectures where a class has its version, 45 or more.
        Some(JavaClass) if matches!(bytes[4..], [0, 0, 0, ..45, ..]) => return Some(MachO),
        Some(kind) => return Some(kind),
        None if bytes.is_empty() => return Some(Empty),
        None => {}
    }
    if !bytes[0].is_ascii() && MAGICS.iter().any(|(magic, _)| magic.starts_with(bytes)) {
        return Some(CutShort);
    }
    if is_tar(bytes) {
        return Some(Tar);
    }
    match find(SHORT_WORDS).filter(|_| !looks_like_text(bytes))? {
        GcovCounts if is_autofdo(bytes) => Some(GccSamples),
        kind => Some(kind),
    }
}

/// A profile may have a name such as `write_ustar` where a tar header has its magic number. So the
/// header's checksum must be right too. It is in octal, and takes its own field for spaces.
fn is_tar(bytes: &[u8]) -> bool {
    let Some(header) = bytes.get(..512).filter(|it| it[257..].starts_with(b"ustar")) else {
        return false;
    };
    let summed = header[..148].iter().chain(&[b' '; 8]).chain(&header[156..]);
    let stated = String::from_utf8_lossy(&header[148..156]);
    u32::from_str_radix(stated.trim_matches([' ', '\0']), 8)
        == Ok(summed.map(|&byte| u32::from(byte)).sum())
}

/// GCC's AutoFDO shares gcov's magic number. After the version it has zero, where gcov has the
/// stamp of a compilation, and then the tag of its table of names.
fn is_autofdo(bytes: &[u8]) -> bool {
    bytes.starts_with(b"adcg")
        && (bytes.iter().skip(8).take(4).all(|&byte| byte == 0)
            || bytes.get(12..16) == Some(b"\0\0\0\xaa"))
}
