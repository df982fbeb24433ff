//! zlib streams, as LLVM's profiles hold them.

use std::ops::Range;

use libdeflater::DecompressionError;
pub use libdeflater::Decompressor;

/// How far the streams in `stored` bytes may expand in all.
pub fn expansion_limit(stored: u64) -> u64 {
    /// Real names shrink by a factor of 5 to 20. Deflate can reach 1,000.
    const MAX_RATIO: u64 = 200;
    const ALWAYS_ALLOWED: u64 = 16 << 20;
    ALWAYS_ALLOWED.max(stored * MAX_RATIO)
}

/// Appends a zlib stream's content to `out`, if it is intact and has the declared
/// size. Memory grows with what really comes out, not with that declaration.
pub fn inflate(
    inflater: &mut Decompressor,
    stream: &[u8],
    size: usize,
    out: &mut Vec<u8>,
) -> Option<Range<usize>> {
    let start = out.len();
    let mut room = size.min(stream.len().saturating_mul(32));
    loop {
        out.resize(start + room, 0);
        match inflater.zlib_decompress(stream, &mut out[start..]) {
            Ok(produced) => return (produced == size).then_some(start..out.len()),
            Err(DecompressionError::InsufficientSpace) if room < size => room = size.min(2 * room),
            Err(_) => return None,
        }
    }
}

/// Compresses with zlib itself, at LLVM's level. Other encoders give other bytes.
#[expect(unsafe_code, reason = "no safe wrapper is certain to link zlib itself")]
pub fn deflate(text: &[u8]) -> Option<Vec<u8>> {
    let mut out = vec![0; text.len() + text.len() / 1000 + 64];
    let (mut size, text_size) = (out.len().try_into().ok()?, text.len().try_into().ok()?);
    // SAFETY: each pointer is valid for the size passed with it, and zlib keeps neither.
    let status =
        unsafe { libz_sys::compress2(out.as_mut_ptr(), &mut size, text.as_ptr(), text_size, 9) };
    out.truncate(size.try_into().ok()?);
    (status == libz_sys::Z_OK).then_some(out)
}
