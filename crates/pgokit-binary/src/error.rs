//! Why a binary could not be used.

/// A failure to read a binary. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is of some other kind.
    #[error("not an ELF, Mach-O or PE file; name the instrumented program or its debug file")]
    NotABinary,
    /// The file holds a binary for each of several architectures.
    #[error("a universal binary; extract the architecture that ran with `lipo -thin`")]
    Universal,
    /// The file is a compiler's output, whose counters have no addresses yet.
    #[error("an object file that is not linked; name the program or shared library that ran")]
    NotLinked,
    /// The headers or the section table are damaged.
    #[error("the binary is truncated or corrupt ({0}); copy or build it again")]
    Corrupt(String),
    /// A compressed section does not expand to what its header says.
    #[error("cannot decompress section {section}: {cause}; copy or build the binary again")]
    Compression {
        /// The section's name.
        section: String,
        /// What the decoder found.
        cause: String,
    },
    /// The debug info is damaged.
    #[error("the debug info is corrupt ({0}); copy or build the binary again")]
    Dwarf(String),
    /// A section that correlation needs is absent or has no contents.
    #[error("could not find section ({section}); {advice}")]
    MissingSection {
        /// The section's name in this file format.
        section: &'static str,
        /// How to get a binary that has it.
        advice: &'static str,
    },
    /// Debug-info correlation was asked of a Windows binary.
    #[error(
        "debug-info correlation needs an ELF or Mach-O file; on Windows build with \
         `-mllvm -profile-correlate=binary` and pass --binary-file"
    )]
    UnsupportedDebugInfo,
    /// The debug info describes no counters.
    #[error(
        "could not find any profile data metadata in debug info; name an unstripped binary \
         or .dSYM bundle built with `-g -mllvm -profile-correlate=debug-info`"
    )]
    NoProbes,
    /// The descriptions of the counters, if any, are in `.dwo` files.
    #[error(
        "could not find any profile data metadata in debug info, which is split into .dwo \
         files; build without -gsplit-dwarf"
    )]
    SplitDwarf,
    /// A `.dwo` file that describes some of the functions cannot be used.
    #[error("cannot read {path}: {cause}; restore that file, or build without -gsplit-dwarf")]
    SplitUnit {
        /// Where the compiler wrote it.
        path: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A `.dSYM` bundle cannot be listed.
    #[error("cannot list Contents/Resources/DWARF in the bundle: {0}; run dsymutil again")]
    UnreadableBundle(std::io::Error),
    /// A `.dSYM` bundle holds no object, or several.
    #[error("the bundle holds {0} objects; name one file in its Contents/Resources/DWARF")]
    AmbiguousBundle(usize),
    /// The file cannot be opened or read.
    #[error("cannot read the binary: {0}; check the path and its permissions")]
    Unreadable(std::io::Error),
    /// Code was asked of a file that is not ELF.
    #[error("not an ELF file; name the program or shared library that was profiled")]
    NotElf,
    /// The code is for a processor whose instructions are not known here.
    #[error("the binary is {0}; name a 64-bit little-endian binary for x86-64 or AArch64")]
    UnsupportedArchitecture(String),
    /// The file describes code but does not hold it.
    #[error(
        "the file has no code section with contents; name the binary that ran, not its \
         separate debug file or a copy without section headers"
    )]
    NoCode,
}

// Conversions by `From` would make the parsers' versions part of the interface.
impl Error {
    pub(crate) fn object(error: object::Error) -> Self {
        Self::Corrupt(error.to_string())
    }

    pub(crate) fn dwarf(error: gimli::Error) -> Self {
        Self::Dwarf(error.to_string())
    }
}
