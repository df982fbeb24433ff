//! The numbers of the perf.data format, and the framing of its records.

use pgokit_base::bytes::{ByteOrder, Cursor, ShortRead};

/// The magic of the format that perf wrote until 2012.
pub(crate) const FIRST_MAGIC: &[u8] = b"PERFFILE";

pub(crate) fn byte_order(head: &[u8]) -> Option<ByteOrder> {
    match head.first_chunk()? {
        b"PERFILE2" => Some(ByteOrder::Little),
        b"2ELIFREP" => Some(ByteOrder::Big),
        _ => None,
    }
}

/// Types of record. Those from 64 up are perf's own; the others are the kernel's.
pub(crate) mod kind {
    pub(crate) const MMAP: u32 = 1;
    pub(crate) const LOST: u32 = 2;
    pub(crate) const COMM: u32 = 3;
    pub(crate) const FORK: u32 = 7;
    pub(crate) const SAMPLE: u32 = 9;
    pub(crate) const MMAP2: u32 = 10;
    pub(crate) const LOST_SAMPLES: u32 = 13;
    pub(crate) const ATTR: u32 = 64;
    pub(crate) const TRACING_DATA: u32 = 66;
    pub(crate) const BUILD_ID: u32 = 67;
    pub(crate) const FINISHED_ROUND: u32 = 68;
    pub(crate) const AUXTRACE_INFO: u32 = 70;
    pub(crate) const AUXTRACE: u32 = 71;
    pub(crate) const EVENT_UPDATE: u32 = 78;
    pub(crate) const FEATURE: u32 = 80;
    pub(crate) const COMPRESSED: u32 = 81;
    pub(crate) const COMPRESSED2: u32 = 83;
}

/// Bits of a record's `misc` field, whose meaning depends on the record's type.
pub(crate) mod misc {
    pub(crate) const MMAP_DATA: u16 = 1 << 13;
    pub(crate) const COMM_EXEC: u16 = 1 << 13;
    pub(crate) const FORK_EXEC: u16 = 1 << 13;
    pub(crate) const MMAP_BUILD_ID: u16 = 1 << 14;
    pub(crate) const BUILD_ID_SIZE: u16 = 1 << 15;
    pub(crate) const LOST_TO_FILTER: u16 = 1 << 15;
}

/// The optional sections that describe a recording.
pub(crate) mod feature {
    pub(crate) const BUILD_ID: u64 = 2;
    pub(crate) const EVENT_DESC: u64 = 12;
    pub(crate) const DIR_FORMAT: u64 = 24;
}

/// The most that perf keeps of a build id.
pub(crate) const BUILD_ID_SIZE: usize = 20;

pub(crate) const HEADER_SIZE: usize = 8;

/// What every record starts with.
#[derive(Clone, Copy)]
pub(crate) struct RecordHeader {
    pub(crate) kind: u32,
    pub(crate) misc: u16,
    /// Includes this header.
    pub(crate) size: usize,
}

impl RecordHeader {
    #[inline]
    pub(crate) fn parse(bytes: &[u8], order: ByteOrder) -> Option<Self> {
        let &[a, b, c, d, e, f, g, h] = bytes.first_chunk()?;
        let size = order.u16([g, h]).into();
        Some(Self { kind: order.u32([a, b, c, d]), misc: order.u16([e, f]), size })
    }

    /// Whether the record is about a virtual machine, whose pids and addresses are not the host's.
    #[inline]
    pub(crate) fn is_guest(self) -> bool {
        matches!(self.misc & 7, 4 | 5)
    }

    /// Whether it is about the host's kernel.
    #[inline]
    pub(crate) fn is_kernel(self) -> bool {
        self.misc & 7 == 1
    }

    /// How many bytes follow the record without being counted in its size.
    pub(crate) fn payload(self, mut body: Cursor) -> Result<u64, ShortRead> {
        match self.kind {
            kind::AUXTRACE => body.u64(),
            kind::TRACING_DATA => Ok(u64::from(body.u32()?).next_multiple_of(8)),
            _ => Ok(0),
        }
    }
}

/// One branch: its source, its target and its flags.
pub(crate) type StackEntry = [[u8; 8]; 3];

/// Whether a branch's flags give its type as a return, plain or conditional.
#[inline]
pub(crate) fn is_return(order: ByteOrder, flags: u64) -> bool {
    const RETURN_TYPES: u32 = 1 << 6 | 1 << 10;
    RETURN_TYPES >> bit_field(order, flags, 20, 4) & 1 != 0
}

#[inline]
pub(crate) fn is_mispredicted(order: ByteOrder, flags: u64) -> bool {
    bit_field(order, flags, 0, 1) != 0
}

/// Reads `width` bits of a C bit-field, which big-endian compilers fill from the top.
#[inline]
pub(crate) fn bit_field(order: ByteOrder, word: u64, first: u32, width: u32) -> u64 {
    let shift = match order {
        ByteOrder::Little => first,
        ByteOrder::Big => 64 - first - width,
    };
    (word >> shift) & ((1 << width) - 1)
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// The name of the hardware trace that an `AUXTRACE_INFO` record announces.
pub(crate) fn trace_name(number: u32) -> &'static str {
    match number {
        1 => "Intel PT",
        2 => "Intel BTS",
        3 => "Arm CoreSight ETM",
        4 => "Arm SPE",
        _ => "hardware trace",
    }
}
