//! Why a profile cannot be put on lines.

use pgokit_base::diagnostic::Diagnostic;

/// Why a profile cannot be put on lines. An error about a binary comes with its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error(
        "there are no shapes for its functions, so nothing says which lines its counters count"
    )]
    NoShapes,

    #[error("its shapes have no source lines")]
    ShapesWithoutLines,

    #[error("the compiler's front end placed its counters, as it does for coverage")]
    FrontEnd,

    #[error("it says only what ran, and not how often")]
    NoCounts,

    #[error("it has no debug information")]
    NoDebugInfo,

    #[error("it has no symbols")]
    Stripped,

    #[error("llvm-bolt has rewritten it")]
    Rewritten,

    #[error("its debug information has no lines for the code that the profile counts")]
    NoLines,

    #[error("its debug information does not say where functions start, which samples count from")]
    NoFirstLines,

    #[error("it has none of the profile's functions as they were profiled")]
    OtherProgram,
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoShapes => {
                "build with `pgokit cc -- clang ...` or `pgokit cargo build` in place of \
                 -fprofile-generate, and run the program again"
            }
            Self::ShapesWithoutLines => {
                "set debug = \"line-tables-only\" in Cargo's profile, then build and run again"
            }
            Self::FrontEnd => {
                "for a build with -fcoverage-mapping or -Cinstrument-coverage, run \
                 `llvm-cov show PROGRAM -instr-profile=FILE.profdata`; otherwise build with \
                 `pgokit cc -- clang ...` in place of -fprofile-instr-generate"
            }
            Self::NoCounts => {
                "build with `pgokit cc` or `pgokit cargo`, and no option for coverage"
            }
            Self::NoDebugInfo | Self::NoLines => {
                "build it with -g, or with debug = \"line-tables-only\" and strip = false in \
                 Cargo's profile, and profile that build"
            }
            Self::Stripped => "give the binary as it was before it was stripped",
            Self::Rewritten => {
                "name the original binary, which even a profile of the rewritten one describes"
            }
            Self::NoFirstLines => "build it with -g, or add -fdebug-info-for-profiling",
            Self::OtherProgram => "give the binary that was profiled",
        };
        Some(hint.into())
    }
}
