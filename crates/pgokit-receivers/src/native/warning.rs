//! What a reader of LLVM profiles must tell its user, though it can go on.

use pgokit_base::diagnostic::Diagnostic;

/// Something that is missing or in doubt. The caller adds the path of the profile or the binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("no indirect call was recorded")]
    NoSites,

    #[error("its value data is missing, as continuous mode leaves it")]
    NoValues,

    #[error("{0} vtable(s) have no name in the profile")]
    NamelessVtables(usize),

    #[error(
        "{0} site(s) have <unknown> rows, for addresses in code that is not instrumented or from \
         an earlier run"
    )]
    UnknownAddresses(usize),

    #[error(
        "legacy Rust mangling hides the types of {0} call target(s), which are told apart by hash"
    )]
    LegacyMangling(usize),

    #[error("a merged profile cannot tell whether {0} wide site(s) lost values")]
    MaybeEvicted(usize),

    #[error("its build id is not that of the binary, so source lines may be wrong")]
    OtherBuildId,

    #[error("it has no debug information, so there are no source lines")]
    NoDebugInfo,

    #[error("it has no symbols, so there are no source lines")]
    Stripped,

    #[error(
        "{0} function(s) of the profile are missing from it or have other code, and get no source \
         lines"
    )]
    OtherBuild(usize),

    #[error("found no source line for {0} site(s)")]
    NoLines(usize),
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoSites => {
                "build with -fprofile-generate or -Cprofile-generate, and run code that makes one"
            }
            Self::NoValues => "run without %c",
            Self::NamelessVtables(_) => {
                "keep the names of vtables when merging, or give the instrumented program"
            }
            Self::UnknownAddresses(_) => "instrument that code, or put %p in LLVM_PROFILE_FILE",
            Self::LegacyMangling(_) => "build with -Csymbol-mangling-version=v0",
            Self::MaybeEvicted(_) => "give the raw profiles",
            Self::OtherBuildId => "name the very build that wrote the profile",
            Self::NoDebugInfo => "build it with -g",
            Self::Stripped => "name the unstripped program",
            Self::OtherBuild(_) => {
                "name the very build that wrote the profile, or the library that holds them"
            }
            Self::NoLines(_) => "build all their code with -g, and without LTO",
        };
        Some(hint.into())
    }
}

type Counted = fn(usize) -> Warning;

/// The warnings whose count is not zero.
pub(super) fn counted<const N: usize>(
    counts: [(usize, Counted); N],
) -> impl Iterator<Item = Warning> {
    counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, warning)| warning(count))
}
