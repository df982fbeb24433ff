//! Tells apart functions of one name in a sample profile for GCC, as `step#lib/a_c` and `step#b_c`.
//!
//! A *tag* is the end of the path of a function's source. It has no dot, at which GCC cuts names.

/// What stands between a name and its tag.
pub const MARK: u8 = b'#';

/// The tag that is all of a path.
pub fn of(path: &[u8]) -> Vec<u8> {
    let plain = |&byte: &u8| {
        if byte.is_ascii_alphanumeric() || b"/-".contains(&byte) { byte } else { b'_' }
    };
    path.iter().map(plain).collect()
}

/// The tags that a `whole` one may be shortened to, the shortest first.
pub fn ends(whole: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let starts = (0..whole.len()).rev().filter(|&at| at == 0 || whole[at - 1] == b'/');
    starts.map(|at| &whole[at..])
}

/// A name, and its tag if it has one.
pub fn split(name: &[u8]) -> (&[u8], Option<&[u8]>) {
    let mark = name.iter().rposition(|&byte| byte == MARK);
    mark.map_or((name, None), |at| (&name[..at], Some(&name[at + 1..])))
}
