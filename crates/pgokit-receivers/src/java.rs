//! What all sources of Java names share.

use std::borrow::Cow;

/// Comes before the number that stands for a hidden class's address, as in `Host$$Lambda#2`.
pub(crate) const NUMBER_MARK: char = '#';

/// Reads the JVM's form of UTF-8, in which NUL has two bytes and each UTF-16 surrogate three.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| simd_cesu8::mutf8::decode_lossy(bytes), Cow::Borrowed)
}

/// The name of a type or method without its hidden class's number, if it has one. That number
/// depends on which other classes a run has used.
pub(crate) fn unnumbered(name: &str) -> Option<String> {
    let (stem, after) = name.split_once(NUMBER_MARK)?;
    let rest = after.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let is_class = !stem.contains("::") && (rest.is_empty() || rest.starts_with([':', '[']));
    (is_class && rest.len() < after.len()).then(|| [stem, rest].concat())
}
