//! The layout of the two binary formats. Numbers are LEB128 unless their width is given.
//!
//! ```text
//! binary      magic, version, summary, names, function...
//! extensible  magic, version, u64 count, (u64 type, flags, offset, size)..., sections
//!
//! function    head, context, samples
//! samples     total, count, (place, samples, count, (name, samples)...)...,
//!             count, (place, name, samples)..., [count, (place, count, (name, samples)...)...]
//! ```
//!
//! The lists of `samples` are its lines with their calls, its inlined calls, and its vtables.

use std::fmt;

use crate::gcc::GccVersion;

/// "SPROF42" and a byte for the format, as LEB128.
pub(crate) const BINARY_MAGIC: &[u8] = b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8S";
pub(crate) const EXTENSIBLE_MAGIC: &[u8] = b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8S";
pub(crate) const VERSION: u64 = 103;

/// The format of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    /// Indented text.
    Text,
    /// LLVM's first binary format.
    Binary,
    /// Its format of sections.
    Extensible,
    /// GCC's AutoFDO format.
    Gcc(GccVersion),
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Binary => "binary",
            Self::Extensible => "extensible binary",
            Self::Gcc(_) => "GCC",
        })
    }
}

/// The types of sections.
pub(crate) mod kind {
    pub(crate) const SUMMARY: u64 = 1;
    pub(crate) const NAMES: u64 = 2;
    pub(crate) const SYMBOLS: u64 = 3;
    pub(crate) const OFFSETS: u64 = 4;
    pub(crate) const METADATA: u64 = 5;
    pub(crate) const CONTEXTS: u64 = 6;
    pub(crate) const FUNCTIONS: u64 = 32;
}

/// The flags of sections. Those in the upper half belong to one type.
pub(crate) mod flag {
    pub(crate) const COMPRESSED: u64 = 1;
    pub(crate) const FLAT: u64 = 2;

    pub(crate) const PARTIAL: u64 = 1 << 32;
    pub(crate) const CONTEXTS: u64 = 2 << 32;
    pub(crate) const FLOW_SENSITIVE: u64 = 4 << 32;
    pub(crate) const PREINLINED: u64 = 16 << 32;
    pub(crate) const VTABLES: u64 = 32 << 32;

    pub(crate) const MD5: u64 = 1 << 32;
    pub(crate) const FIXED_WIDTH: u64 = 2 << 32;
    pub(crate) const UNIQUE_SUFFIX: u64 = 4 << 32;

    pub(crate) const ORDERED: u64 = 1 << 32;

    pub(crate) const CHECKSUMS: u64 = 1 << 32;
    pub(crate) const ATTRIBUTES: u64 = 2 << 32;
}

/// A type of section, LLVM's name for it, and its own flags with the words that LLVM shows.
type Description = (u64, &'static str, &'static [(u64, &'static str)]);

const SECTIONS: [Description; 7] = [
    (
        kind::SUMMARY,
        "ProfileSummarySection",
        &[
            (flag::PARTIAL, "partial"),
            (flag::CONTEXTS, "context"),
            (flag::PREINLINED, "preInlined"),
            (flag::FLOW_SENSITIVE, "fs-discriminator"),
            (flag::VTABLES, ""),
        ],
    ),
    (
        kind::NAMES,
        "NameTableSection",
        &[(flag::FIXED_WIDTH, "fixlenmd5"), (flag::MD5, "md5"), (flag::UNIQUE_SUFFIX, "uniq")],
    ),
    (kind::SYMBOLS, "ProfileSymbolListSection", &[]),
    (kind::OFFSETS, "FuncOffsetTableSection", &[(flag::ORDERED, "ordered")]),
    (kind::METADATA, "FunctionMetadata", &[(flag::CHECKSUMS, "probe"), (flag::ATTRIBUTES, "attr")]),
    (kind::CONTEXTS, "CSNameTableSection", &[]),
    (kind::FUNCTIONS, "LBRProfileSection", &[]),
];

/// An entry of an extensible profile's table of sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    pub(crate) kind: u64,
    pub(crate) flags: u64,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its bytes there.
    pub size: u64,
}

impl Section {
    pub(crate) fn has(self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    fn description(self) -> Option<&'static Description> {
        SECTIONS.iter().find(|(kind, ..)| *kind == self.kind)
    }

    pub(crate) fn is_known(self) -> bool {
        self.description().is_some()
    }

    /// Flags that may change the meaning of a known section in a way that this reader does not know.
    pub(crate) fn unknown_flags(self) -> u64 {
        let Some((.., own)) = self.description() else { return 0 };
        own.iter().fold(self.flags & !(flag::COMPRESSED | flag::FLAT), |rest, it| rest & !it.0)
    }

    /// LLVM's name for its type.
    pub fn name(self) -> &'static str {
        match self.description() {
            Some((_, name, _)) => name,
            None if self.kind == 0 => "InvalidSection",
            None => "UnknownSection",
        }
    }

    /// LLVM's words for its flags.
    pub fn flag_words(self) -> Vec<&'static str> {
        let common = [(flag::COMPRESSED, "compressed"), (flag::FLAT, "flat")];
        let own = self.description().map_or(&[][..], |(.., own)| own);
        let set =
            common.iter().chain(own).filter(|(flag, word)| self.has(*flag) && !word.is_empty());
        // A fixed width implies MD5.
        set.map(|it| it.1).filter(|&word| word != "md5" || !self.has(flag::FIXED_WIDTH)).collect()
    }
}
