//! The layout of GCC's AutoFDO format (`.afdo`), and its versions. Words have 32 bits.
//!
//! ```text
//! file      "adcg", version, 0, [summary], names, functions, modules, working sets
//! summary   tag, 5 u64 totals, u64 count, (cutoff, u64 count, u64 lines)...
//! names     tag, size, [count, source file...], count, (name, [file])...
//! functions tag, size, count, (u64 head, [u64 time], function)...
//! function  name, lines, calls, (place, targets, u64 count, (7, u64 name, u64 count)...)...,
//!           (place, function)...
//! ```
//!
//! Version 3 added what is in brackets. No totals are stored: each is the sum of its lines.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub(crate) const MAGIC: &[u8] = b"adcg";

/// What each section starts with.
pub(crate) mod tag {
    pub(crate) const SUMMARY: u32 = 0xa800_0000;
    pub(crate) const NAMES: u32 = 0xaa00_0000;
    pub(crate) const FUNCTIONS: u32 = 0xac00_0000;
    pub(crate) const MODULES: u32 = 0xae00_0000;
    pub(crate) const WORKING_SETS: u32 = 0xaf00_0000;
}

/// The kind of histogram that holds the targets of a call.
pub(crate) const CALL_TARGETS: u32 = 7;

/// In place of the index of a source file.
pub(crate) const NO_FILE: u32 = u32::MAX;

/// A version of GCC's format. Each release of GCC reads exactly one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum GccVersion {
    /// `*704`: the default of `create_gcov`, and the only one that LLVM reads.
    Google,
    /// For GCC 5 to 11.
    V1,
    /// For GCC 12 to 15.
    #[default]
    V2,
    /// For GCC 16.
    V3,
}

impl GccVersion {
    /// Each version, oldest first.
    pub const ALL: [Self; 4] = [Self::Google, Self::V1, Self::V2, Self::V3];

    /// The one that GCC reads, by the first number of its release.
    pub fn for_release(major: u32) -> Self {
        match major {
            ..12 => Self::V1,
            12..16 => Self::V2,
            16.. => Self::V3,
        }
    }

    pub(crate) fn word(self) -> u32 {
        match self {
            Self::Google => u32::from_le_bytes(*b"*704"),
            Self::V1 => 1,
            Self::V2 => 2,
            Self::V3 => 3,
        }
    }

    /// Whether a string is padded to words, and measured in them. Otherwise it is measured in bytes.
    pub(crate) fn pads_strings(self) -> bool {
        self < Self::V2
    }

    /// Whether there are a summary, source files and times.
    pub(crate) fn has_origins(self) -> bool {
        self >= Self::V3
    }

    /// Whether GCC reads a name only up to its first dot, and keeps one of those that then agree.
    pub(crate) fn cuts_names(self) -> bool {
        self < Self::V3
    }
}

impl fmt::Display for GccVersion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Google => f.write_str("*704"),
            numbered => numbered.word().fmt(f),
        }
    }
}

impl FromStr for GccVersion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|version| version.to_string() == text).ok_or(
            "give 1 for GCC 5 to 11, 2 for GCC 12 to 15, 3 for GCC 16, or *704 for LLVM's tools",
        )
    }
}

/// What version 3 knows of a function, apart from its samples.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Its source file. GCC gives the samples only to a function of that file.
    pub file: SourceFile,
    /// When it first ran, by perf's clock, or 0. GCC orders functions by this.
    pub first_run: u64,
}

/// Where a function is defined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SourceFile {
    /// No input says.
    #[default]
    Unknown,
    /// In this file.
    Named(Arc<[u8]>),
    /// Inputs disagree, so the sum must be offered to each function of the name.
    Several,
}

impl Origin {
    pub(crate) fn absorb(&mut self, other: Self) {
        if self.file == SourceFile::Unknown {
            self.file = other.file;
        } else if other.file != SourceFile::Unknown && other.file != self.file {
            self.file = SourceFile::Several;
        }
        let times = [self.first_run, other.first_run];
        self.first_run = times.into_iter().filter(|&time| time > 0).min().unwrap_or(0);
    }
}
