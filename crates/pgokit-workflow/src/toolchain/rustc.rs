//! The rustc that Cargo will use, and the libLLVM that it runs on.

use std::path::PathBuf;
use std::process::Command;

use pgokit_instrument::{Llvm, RELEASES};

use super::llvm::library_of_rustc;
use super::version::version_after;
use crate::process;

/// Why a rustc gave no answer, or why its programs cannot be sampled.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RustcError {
    #[error(transparent)]
    Process(#[from] process::Error),

    #[error("the target {0} is not a Unix system with ELF objects, which sampling needs")]
    Target(String),

    #[error("cannot sample with this rustc: {0}")]
    Llvm(String),

    #[error("{}: {cause}", path.display())]
    Load { path: PathBuf, cause: pgokit_instrument::Error },
}

pub(crate) struct Rustc {
    pub(crate) program: PathBuf,
    toolchain: Option<String>,
    /// The output of `rustc -vV`.
    details: String,
}

impl Rustc {
    pub(crate) fn ask(program: PathBuf, toolchain: Option<String>) -> Result<Self, RustcError> {
        let mut rustc = Self { program, toolchain, details: String::new() };
        rustc.details = rustc.answer(&["-vV"])?;
        Ok(rustc)
    }

    pub(crate) fn answer(&self, arguments: &[&str]) -> Result<String, RustcError> {
        let mut command = Command::new(&self.program);
        command.args(arguments).envs(self.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        Ok(process::answer(
            &mut command,
            &format!("{} {}", self.program.display(), arguments.join(" ")),
        )?)
    }

    pub(crate) fn indexed_version(&self) -> Result<u32, super::Error> {
        super::version::for_rustc(&self.details)
    }

    pub(crate) fn llvm_release(&self) -> Option<u32> {
        version_after(&self.details, "LLVM version: ").map(|(major, _)| major)
    }

    fn detail(&self, label: &str) -> Option<&str> {
        self.details.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "))
    }

    pub(crate) fn host(&self) -> Result<&str, RustcError> {
        Ok(self.detail("host").ok_or_else(|| process::Error::Failed {
            command: format!("{} -vV", self.program.display()),
            report: "its output names no host".into(),
        })?)
    }

    /// Refuses a target whose objects and linker are not those of an ELF system.
    pub(crate) fn check_target(&self, target: &str) -> Result<(), RustcError> {
        // A custom target is a file that only a nightly rustc reads, with flags of Cargo's.
        if target.ends_with(".json") {
            return Ok(());
        }
        let cfg = self.answer(&["--print=cfg", "--target", target])?;
        let has = |line: &str| cfg.lines().any(|found| found == line);
        let others = [
            r#"target_vendor="apple""#,
            r#"target_family="wasm""#,
            r#"target_os="aix""#,
            r#"target_os="cygwin""#,
        ];
        if has("unix") && !others.into_iter().any(has) {
            return Ok(());
        }
        Err(RustcError::Target(target.to_owned()))
    }

    /// The path of rustc's own libLLVM, once that has been seen to load.
    pub(crate) fn llvm_library(&self) -> Result<PathBuf, RustcError> {
        let named = self.detail("LLVM version").unwrap_or_default();
        let Some((major, minor)) = version_after(&self.details, "LLVM version: ") else {
            return Err(RustcError::Llvm("`rustc -vV` names no LLVM version".into()));
        };
        if !RELEASES.contains(&major) {
            return Err(RustcError::Llvm(format!("it is built on LLVM {named}")));
        }
        let sysroot = PathBuf::from(self.answer(&["--print=sysroot"])?.trim_end());
        let library = library_of_rustc(&sysroot).ok_or_else(|| {
            RustcError::Llvm(format!("it has no shared libLLVM in {}", sysroot.display()))
        })?;
        let found = Llvm::load(&library)
            .map_err(|cause| RustcError::Load { path: library.clone(), cause })?
            .version();
        if (found.0, found.1) != (major, minor) {
            let (library, major, minor) = (library.display(), found.0, found.1);
            let cause = format!("it is built on LLVM {named}, but {library} is {major}.{minor}");
            return Err(RustcError::Llvm(cause));
        }
        Ok(library)
    }
}
