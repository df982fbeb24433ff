//! What differs in a profile for GCC: the names, the frames and the discriminators.
//!
//! GCC reads a profile before it clones or splits any function, and looks up each statement by
//! what the debug information said of it at that time.

use pgokit_binary::code::sweep::{Sweep, Symbols};
use pgokit_binary::{Address, Binary};
use pgokit_sampleprof::{Frame, GccVersion};

use crate::Warning;
use crate::program::Result;

/// From release 16, a discriminator has 8 bits for the block of the source, 7 for how often that
/// runs in one pass of an unrolled or vectorised loop, and then the number of the copy.
pub(crate) const BLOCK_BITS: u32 = 0xff;
const FACTOR_BITS: u32 = 0x7f00;

/// A discriminator of GCC 16, without its factor.
pub(crate) fn block_and_copy(discriminator: u32) -> u32 {
    discriminator & !FACTOR_BITS
}

/// Its factor.
pub(crate) fn factor(discriminator: u32) -> u64 {
    ((discriminator & FACTOR_BITS) >> FACTOR_BITS.trailing_zeros()).max(1).into()
}

/// The version of the format that the GCC reads which built `binary`, if the binary says.
pub fn gcc_version(binary: &Binary) -> Option<GccVersion> {
    Producers::of(&Sweep::read(binary).ok()?).ok()?.version()
}

/// The compilers that left their names in a binary.
pub(crate) struct Producers {
    /// The newest release of GCC. An older one may have built the C library's start-up code.
    gcc: Option<u32>,
    has_llvm: bool,
}

impl Producers {
    pub(crate) fn of(sweep: &Sweep) -> Result<Self> {
        let comments = sweep.section(".comment")?.unwrap_or_default();
        Ok(Self::parse(&String::from_utf8_lossy(&comments)))
    }

    fn parse(comments: &str) -> Self {
        // As in "GCC: (Debian 12.2.0-14) 12.2.0", which a date and a remark may follow.
        let release = |comment: &str| {
            let (_package, version) = comment.strip_prefix("GCC: ")?.split_once(") ")?;
            version.split('.').next()?.parse().ok()
        };
        let has_llvm = ["clang version", "rustc version"].iter().any(|it| comments.contains(it));
        Self { gcc: comments.split('\0').filter_map(release).max(), has_llvm }
    }

    /// The version of the format that the compiler reads.
    pub(crate) fn version(&self) -> Option<GccVersion> {
        self.gcc.map(GccVersion::for_release)
    }

    pub(crate) fn doubt(&self) -> Option<Warning> {
        self.has_llvm.then_some(Warning::NotFromGcc)
    }
}

/// The mangled name of a C++ function that is local to its file. GCC gives it none in the debug
/// information, and the plain name may be that of several functions.
pub(crate) fn mangled_name(symbols: &Symbols, start: Address, described: &[u8]) -> Option<Vec<u8>> {
    let symbol =
        symbols.at(start).iter().map(|it| symbols.name(it)).find(|it| it.starts_with(b"_Z"));
    let name = symbol.filter(|_| !described.starts_with(b"_Z"))?.split(|&byte| byte == b'.').next();
    name.map(Vec::from)
}

/// Whether a symbol is where its function is called. That of a clone is, and that of a piece is not.
pub(crate) fn is_entry(symbol: &[u8]) -> bool {
    !symbol.split(|&byte| byte == b'.').skip(1).any(|word| matches!(word, b"part" | b"cold"))
}

/// A piece that was split off a function and inlined again shows as a call of the function from its
/// own first line. No such call exists when GCC reads the profile.
pub(crate) fn join_pieces(frames: &mut Vec<Frame>) {
    frames.dedup_by(|inner, outer| {
        let is_piece = inner.name == outer.name && outer.at.offset == 0;
        if is_piece {
            outer.at = inner.at;
        }
        is_piece
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_gcc_decides_the_version() {
        let version = |comments| Producers::parse(comments).version();
        let two =
            "GCC: (GNU) 8.5.0 20210514 (Red Hat 8.5.0-4)\0GCC: (conda-forge gcc 16.2.0-7) 16.2.0\0";
        assert_eq!(version(two), Some(GccVersion::V3));
        assert_eq!(version("GCC: (Debian 12.2.0-14) 12.2.0\0"), Some(GccVersion::V2));
        assert_eq!(version("GCC: (GNU) 11.4.1 20231218 (Red Hat 11.4.1-3)"), Some(GccVersion::V1));
        assert_eq!(version("Linker: LLD 22.1.8\0"), None);
    }
}
