//! Telling what a file is from its content. This is the only code that does.
//!
//! A reader asks [`Kind::of`], takes the kinds that it knows, and refuses the rest with
//! [`WrongKind`]. A reader of a text format also takes [`Kind::Text`], so that a damaged first line
//! gets that reader's own error, with its line number.

mod magic;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;

use crate::diagnostic::Diagnostic;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Display` describes each variant")]
pub enum Kind {
    RawProfile,
    IndexedProfile,
    TextProfile,
    RawMemProf,
    MemProfYaml,
    ContextualProfile,
    BinarySamples,
    ExtensibleSamples,
    CompactSamples,
    GccSamples,
    TextSamples,
    GcovCounts,
    GcovNotes,
    GccBundle,
    PerfData,
    Preaggregated,
    Fdata,
    BoltYaml,
    HotSpotDump,
    Iprof,
    SavedTypes,
    Elf,
    MachO,
    Pe,
    Bitcode,
    JavaClass,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
    Zip,
    Tar,
    Html,
    Yaml,
    Json,
    /// Text with no mark of any format.
    Text,
    /// Anything else.
    Unknown,
    /// The start of a magic number, and no more.
    CutShort,
    Empty,
}

/// Kinds that the same commands read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// LLVM's raw, indexed and text profiles.
    Instrumentation,
    /// Heap profiles that are not yet part of an indexed profile.
    MemProf,
    /// AutoFDO and CSSPGO profiles.
    Samples,
    /// fdata, BOLT's YAML and pre-aggregated text.
    Bolt,
    /// Receiver types from a JVM or Native Image, or saved by pgokit.
    Types,
    /// Compiled code.
    Program,
}

impl Kind {
    /// The kind of content that [`crate::input`] has decompressed and decoded.
    ///
    /// A stream's head is enough for every binary kind. Text shows its kind in its first lines, except that a
    /// HotSpot dump may follow any output of its program, and the fields of JSON come in any order.
    pub fn of(content: &[u8]) -> Self {
        magic::kind(content).unwrap_or_else(|| text::kind(content))
    }

    /// The group of kinds that this one belongs to, if any.
    pub fn family(self) -> Option<Family> {
        use Kind::*;
        Some(match self {
            RawProfile | IndexedProfile | TextProfile => Family::Instrumentation,
            RawMemProf | MemProfYaml => Family::MemProf,
            BinarySamples | ExtensibleSamples | CompactSamples | GccSamples | TextSamples => {
                Family::Samples
            }
            Preaggregated | Fdata | BoltYaml => Family::Bolt,
            HotSpotDump | Iprof | SavedTypes => Family::Types,
            Elf | MachO | Pe | Bitcode | JavaClass => Family::Program,
            _ => return None,
        })
    }

    /// Whether it is text. More of the file may then show it to be text of another kind.
    pub fn is_text(self) -> bool {
        use Kind::*;
        matches!(self, TextProfile | MemProfYaml | TextSamples | Html | Yaml | Json | Text)
            || matches!(self.family(), Some(Family::Bolt | Family::Types))
    }

    /// Whether the content shows a format, so that naming it tells the user something.
    pub fn is_known(self) -> bool {
        !matches!(self, Self::Text | Self::Unknown | Self::CutShort | Self::Empty)
    }

    /// The error for finding this kind in place of `wanted`, such as "a sample profile".
    pub fn instead_of(self, wanted: &'static str) -> WrongKind {
        WrongKind { found: self, wanted }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use Kind::*;
        f.write_str(match self {
            RawProfile | IndexedProfile | TextProfile => "an instrumentation profile",
            RawMemProf => "a raw MemProf profile",
            MemProfYaml => "a MemProf profile in YAML",
            ContextualProfile => "a contextual profile",
            BinarySamples | ExtensibleSamples | CompactSamples | TextSamples => "a sample profile",
            GccSamples => "a sample profile in GCC's format",
            GcovCounts => "a gcov data file (.gcda)",
            GcovNotes => "a gcov notes file (.gcno)",
            GccBundle => "a profile of GCC's",
            PerfData => "a perf recording",
            Preaggregated => "pre-aggregated text",
            Fdata => "an fdata profile for BOLT",
            BoltYaml => "a YAML profile for BOLT",
            HotSpotDump => "a HotSpot dump",
            Iprof => "a Native Image profile",
            SavedTypes => "a saved type profile",
            Elf => "an ELF binary",
            MachO => "a Mach-O binary",
            Pe => "a Windows binary",
            Bitcode => "LLVM bitcode",
            JavaClass => "a Java class file",
            Gzip => "a gzip archive",
            Zstd => "a zstd archive",
            Xz => "an xz archive",
            Bzip2 => "a bzip2 archive",
            Zip => "a zip archive",
            Tar => "a tar archive",
            Html => "an HTML page",
            Yaml => "a YAML document",
            Json => "a JSON document",
            Text => "text of no known kind",
            Unknown => "data of no known kind",
            CutShort => "a truncated file",
            Empty => "an empty file",
        })
    }
}

/// A file is not what its reader needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found}, not {wanted}")]
pub struct WrongKind {
    /// What it is.
    pub found: Kind,
    /// What it should have been.
    pub wanted: &'static str,
}

impl Diagnostic for WrongKind {
    fn hint(&self) -> Option<String> {
        use Kind::*;
        let hint = match self.found {
            GcovNotes => {
                "it holds no counts; those are in the .gcda file, once the program has run"
            }
            ContextualProfile => "pgokit does not read these; llvm-ctxprof-util does",
            Gzip | Zstd => "it was compressed twice; decompress it once",
            Xz => "decompress it with `xz -d`; gzip and zstd are read as they are",
            Bzip2 => "decompress it with `bzip2 -d`; gzip and zstd are read as they are",
            Zip | Tar => "unpack it, and give the files in it",
            CutShort | Empty => "its writer was killed or has not finished; write or copy it again",
            _ => return Some(format!("leave it out, and give {}", self.wanted)),
        };
        Some(hint.into())
    }
}
