//! What a merge or a write must tell its user, though it can go on.

use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;

use crate::error::ReadError;
use crate::model::{Format, Omission};

/// How two records of one name and CFG hash disagree. The wording is LLVM's,
/// since scripts search for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    /// Nothing of the later record is merged.
    #[error("function basic block count change detected (counter mismatch)")]
    Counters,
    /// Only the counters of the later record are merged.
    #[error("function bitmap size change detected (bitmap size mismatch)")]
    Bitmap,
    /// The later record's values of that kind are not merged.
    #[error("function value site count change detected (counter mismatch)")]
    Sites,
}

/// Something lost, left out or in doubt.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("{}: {error}", path.display())]
    Skipped { path: PathBuf, error: ReadError },

    #[error("{}: {function}: {mismatch}", path.display())]
    Mismatch { path: PathBuf, function: String, mismatch: Mismatch },

    #[error("{}: {function}: left out, for the absurd counter value {value}", path.display())]
    DroppedRecord { path: PathBuf, function: String, value: u64 },

    #[error("{}: {}", path.display(), describe(*what).0)]
    Omitted { path: PathBuf, what: Omission },

    #[error("{} is {format}, but {} is {other_format}", path.display(), other.display())]
    MixedCompilers { path: PathBuf, format: Format, other: PathBuf, other_format: Format },

    #[error(
        "{function} has one record from before clang 22 and another from after; a compiler uses only one"
    )]
    MixedHashes { function: String },

    #[error(
        "the front-end hashes are those of {compiler}, and will not match at indexed version {version}"
    )]
    ForeignHashes { compiler: &'static str, version: u32 },

    #[error("{function}: counter overflow")]
    Overflow { function: String },

    #[error("the total count overflows, and is stored as the largest value")]
    TotalOverflow,

    #[error("{function}: a site has {values} values, and keeps the 255 most frequent")]
    SiteFull { function: String, values: usize },

    #[error("{count} call targets or trace entries still name a function that was renamed")]
    RenamedTargets { count: usize },

    #[error("indexed version {version} cannot hold {what}, which need version {since}")]
    NotHeld { what: &'static str, version: u32, since: u32 },

    #[error(
        "the compilers of indexed version {version} cannot read the MemProf data, which is left out"
    )]
    MemProfNotHeld { version: u32 },

    #[error("MemProf version {version} cannot hold {what}, which are left out")]
    NeedsMemProf4 { what: &'static str, version: u32 },

    #[error("a text profile cannot hold the MemProf data, which is left out")]
    MemProfInText,

    #[error("{}: its weight is not applied to its MemProf data", path.display())]
    MemProfWeight { path: PathBuf },

    #[error("{}: its MemProf data is rewritten in a version that needs clang 19 or later", path.display())]
    MemProfUpgraded { path: PathBuf },

    #[error("the MemProf data still has {count} of the renamed functions under their old names")]
    MemProfNotRenamed { count: usize },

    #[error("a text profile cannot hold the shapes, which are left out")]
    ShapesInText,

    #[error("the shapes fit no function of the profile, and are left out")]
    ForeignShapes,

    #[error("an input's shapes are left out: {0}")]
    UnreadableShapes(pgokit_shapes::Error),

    #[error("{count} values or trace entries have no name in the profile, so text loses them")]
    UnnamedInText { count: usize },

    #[error("text cannot say that a profile is of function entry coverage")]
    EntryOnlyInText,

    #[error(
        "the front-end hashes of indexed version {version} may not match at version 7 or later"
    )]
    OldHashes { version: u32 },

    #[error(
        "wrote indexed version 13, for clang 22; this profile is too small to rule out clang 19 \
         to 21, which need 12"
    )]
    VersionGuessed,
}

fn describe(omission: Omission) -> (&'static str, &'static str) {
    match omission {
        Omission::Values => (
            "ends before its value data, as continuous mode (%c) leaves it; its value sites stay empty",
            "run without %c to record call targets and sizes",
        ),
        Omission::Bitmaps => (
            "its MC/DC bitmaps are left out, since correlation does not locate them",
            "build without -profile-correlate to measure MC/DC",
        ),
        Omission::Uniformity => (
            "its GPU uniformity data is left out",
            "merge with the compiler's own llvm-profdata to keep it",
        ),
    }
}

impl Diagnostic for Warning {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        let Self::Skipped { error, .. } = self else { return None };
        Some(error)
    }

    fn is_note(&self) -> bool {
        matches!(self, Self::VersionGuessed | Self::ShapesInText)
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Skipped { error, .. } => return error.hint(),
            Self::Mismatch { .. } => {
                "the first record is kept; make sure that all inputs come from the same build"
            }
            Self::DroppedRecord { .. } => {
                "a data race is the usual cause, and -fprofile-update=atomic prevents it"
            }
            Self::Omitted { what, .. } => describe(*what).1,
            Self::MixedCompilers { .. } | Self::MixedHashes { .. } => {
                "compilers hash and place counters differently; for PGO, merge each one's profiles apart"
            }
            // Chromium's scripts search for this spelling, with its capital.
            Self::Overflow { .. } | Self::TotalOverflow => {
                "Counter overflow saturates the count; lower the weights, or look for a corrupt input"
            }
            Self::RenamedTargets { .. } => {
                "remapping renames records only, so the compiler will not promote those calls"
            }
            Self::NotHeld { .. } => "they are left out; choose a later version to keep them",
            Self::MemProfNotHeld { .. } => {
                "write indexed version 12 or later, for clang 19 or later"
            }
            Self::NeedsMemProf4 { .. } => "MemProf version 4 keeps them, for clang 22 or later",
            Self::MemProfInText => "write an indexed profile to keep it",
            Self::ShapesInText => "write an indexed profile, if it is to be repaired after edits",
            Self::ForeignShapes => "take them from the build that wrote the profile",
            Self::UnreadableShapes(error) => return error.hint(),
            Self::MemProfWeight { .. } => {
                "a compiler judges a context by averages, which no weight changes"
            }
            Self::MemProfUpgraded { .. } => "for an older clang, merge with its own llvm-profdata",
            Self::MemProfNotRenamed { .. } => {
                "their allocations get no hints until the heap is profiled again"
            }
            Self::UnnamedInText { .. } => {
                "write an indexed profile, or keep the names of vtables if they are those"
            }
            Self::EntryOnlyInText => "write an indexed profile to keep that",
            Self::ForeignHashes { .. } => {
                "llvm-cov is not affected; for PGO, collect the profile with the compiler that will use it"
            }
            Self::OldHashes { .. } => "collect the profile again with clang 13 or later",
            Self::VersionGuessed => "choose the version that your compiler reads, to be sure",
            Self::SiteFull { .. } => return None,
        };
        Some(hint.into())
    }
}
