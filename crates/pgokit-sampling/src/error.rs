//! Why a module could not be transformed.

/// Why a module could not be transformed. The caller adds the path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The library did not load, or is not LLVM.
    #[error("cannot load it as libLLVM ({0}); repair the toolchain, or pass --sampling off")]
    Load(String),
    /// The library is of a release that the transform does not know.
    #[error(
        "it is LLVM {0}, and sampling needs LLVM 19 to 22; use one of those, or pass --sampling off"
    )]
    Version(u32),
    /// The input is not bitcode that this library reads or links.
    #[error("cannot read its bitcode ({0}); rebuild it with the same toolchain")]
    Bitcode(String),
    /// The module is for a target that cannot be served.
    #[error("cannot generate code for its target ({0}); pass --sampling off")]
    Target(String),
    /// The code generator found a fault in the program, such as bad inline assembly.
    #[error("{0}; check whether it builds without pgokit")]
    CodeGeneration(String),
    /// LLVM rejected what the transform did.
    #[error("the sampling transform failed ({0}); please report this, and pass --sampling off")]
    Internal(String),
}
