//! Why a module could not be transformed.

use pgokit_base::diagnostic::Diagnostic;

/// Why a module could not be transformed. The caller adds the path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("cannot load it as libLLVM ({0})")]
    Load(String),
    #[error("it is LLVM {0}, and sampling needs LLVM 19 to 22")]
    Version(u32),
    #[error("cannot read its bitcode ({0})")]
    Bitcode(String),
    #[error("cannot generate code for its target ({0})")]
    Target(String),
    /// The code generator found a fault in the program, such as bad inline assembly.
    #[error("{0}")]
    CodeGeneration(String),
    /// LLVM rejected what the transform did.
    #[error("the sampling transform failed ({0})")]
    Internal(String),
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Load(_) => "repair the toolchain, or pass --sampling off",
            Self::Version(_) => "use one of those, or pass --sampling off",
            Self::Bitcode(_) => "rebuild it with the same toolchain",
            Self::Target(_) => "pass --sampling off",
            Self::CodeGeneration(_) => "check whether it builds without pgokit",
            Self::Internal(_) => "please report this, and pass --sampling off",
        };
        Some(hint.into())
    }
}
