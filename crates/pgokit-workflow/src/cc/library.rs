//! Loads the libLLVM that belongs to a clang.

use std::path::Path;

use pgokit_instrument::Llvm;

use super::error::Error;
use crate::toolchain;

/// Loads the library of `clang`, which is the real binary and not a wrapper.
pub(super) fn load(clang: &Path, version: (u32, u32, u32)) -> Result<Llvm, Error> {
    let library = toolchain::library_of_clang(clang, version);
    let library = library.ok_or_else(|| Error::NoLibrary(clang.into()))?;
    let llvm = Llvm::load(&library);
    let llvm = llvm.map_err(|error| Error::Sampling { file: library.clone(), error })?;
    if llvm.version() != version {
        let [found, expected] = [llvm.version(), version].map(|(a, b, c)| format!("{a}.{b}.{c}"));
        return Err(Error::LibraryVersion { library, found, expected });
    }
    Ok(llvm)
}
