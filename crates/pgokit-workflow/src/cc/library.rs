//! Finds the libLLVM that belongs to a clang.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pgokit_sampling::Llvm;

use super::error::Error;
use crate::llvm;

/// Loads the library of `clang`, which is the real binary and not a wrapper.
pub(super) fn load(clang: &Path, version: (u32, u32, u32)) -> Result<Llvm, Error> {
    let library = loaded_by(clang).or_else(|| beside(clang, version));
    let library = library.ok_or_else(|| Error::NoLibrary(clang.into()))?;
    let llvm = Llvm::load(&library);
    let llvm = llvm.map_err(|error| Error::Sampling { file: library.clone(), error })?;
    if llvm.version() != version {
        let [found, expected] = [llvm.version(), version].map(|(a, b, c)| format!("{a}.{b}.{c}"));
        return Err(Error::LibraryVersion { library, found, expected });
    }
    Ok(llvm)
}

/// Asks the dynamic loader, as `ldd` does. Where it does not listen, clang prints its version.
fn loaded_by(clang: &Path) -> Option<PathBuf> {
    let mut command = Command::new(clang);
    command.arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").stdin(Stdio::null());
    llvm::listed_library(&command.output().ok()?.stdout)
}

fn beside(clang: &Path, (major, minor, _): (u32, u32, u32)) -> Option<PathBuf> {
    let binary = clang.canonicalize().ok()?;
    let root = binary.parent()?.parent()?;
    let names =
        [format!("libLLVM.so.{major}.{minor}"), format!("libLLVM-{major}.so"), "libLLVM.so".into()];
    let in_folder = |folder| names.iter().map(move |name| root.join(folder).join(name));
    ["lib", "lib64"].into_iter().flat_map(in_folder).find(|path| path.is_file())
}
