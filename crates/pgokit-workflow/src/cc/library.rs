//! Finds the libLLVM that belongs to a clang.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pgokit_base::text::os_string;
use pgokit_sampling::Llvm;

use super::error::Error;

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
    let listing = command.output().ok()?.stdout;
    listing.split(|&byte| byte == b'\n').find_map(|line| {
        // A line is `NAME => PATH (ADDRESS)`. A name like libLLVMCore.so is only a part of LLVM.
        let name = line.trim_ascii_start().strip_prefix(b"libLLVM");
        let line = name.filter(|rest| matches!(rest.first(), Some(b'.' | b'-')))?;
        let start = line.windows(4).position(|word| word == b" => ")? + 4;
        let end = line.windows(4).rposition(|word| word == b" (0x")?;
        Some(os_string(line.get(start..end)?).into())
    })
}

fn beside(clang: &Path, (major, minor, _): (u32, u32, u32)) -> Option<PathBuf> {
    let binary = clang.canonicalize().ok()?;
    let root = binary.parent()?.parent()?;
    let names =
        [format!("libLLVM.so.{major}.{minor}"), format!("libLLVM-{major}.so"), "libLLVM.so".into()];
    let in_folder = |folder| names.iter().map(move |name| root.join(folder).join(name));
    ["lib", "lib64"].into_iter().flat_map(in_folder).find(|path| path.is_file())
}
