//! What a reader of LLVM profiles must tell its user, though it can go on.

/// Something that is missing or in doubt. The caller adds the path of the profile or the binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error(
        "no indirect call was recorded; build with -fprofile-generate or -Cprofile-generate, and \
         run code that makes one"
    )]
    NoSites,

    #[error("its value data is missing, as continuous mode leaves it; run without %c")]
    NoValues,

    #[error(
        "{0} vtable(s) have no name in the profile; merge with --keep-vtable-symbols, or pass \
         --binary with the instrumented program"
    )]
    NamelessVtables(usize),

    #[error(
        "{0} site(s) have <unknown> rows, for addresses in code that is not instrumented or from \
         an earlier run; instrument that code, or put %p in LLVM_PROFILE_FILE"
    )]
    UnknownAddresses(usize),

    #[error(
        "legacy Rust mangling hides the types of {0} call target(s), which are told apart by \
         hash; build with -Csymbol-mangling-version=v0"
    )]
    LegacyMangling(usize),

    #[error(
        "a merged profile cannot tell whether {0} wide site(s) lost values; give the raw profiles"
    )]
    MaybeEvicted(usize),

    #[error(
        "its build id is not that of --binary, so source lines may be wrong; name the very build \
         that wrote the profile"
    )]
    OtherBuildId,

    #[error("it has no debug information, so there are no source lines; build it with -g")]
    NoDebugInfo,

    #[error("it has no symbols, so there are no source lines; name the unstripped program")]
    Stripped,

    #[error(
        "{0} function(s) of the profile are missing from it or have other code, and get no source \
         lines; name the very build that wrote the profile, or the library that holds them"
    )]
    OtherBuild(usize),

    #[error("found no source line for {0} site(s); build all their code with -g, and without LTO")]
    NoLines(usize),
}

type Counted = fn(usize) -> Warning;

/// The warnings whose count is not zero.
pub(super) fn counted<const N: usize>(
    counts: [(usize, Counted); N],
) -> impl Iterator<Item = Warning> {
    counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, warning)| warning(count))
}
