//! The rustc that Cargo will use, and the libLLVM that it runs on.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_sampling::{Llvm, RELEASES};

use super::{Error, process};
use crate::llvm;

pub(super) struct Rustc {
    pub(super) program: PathBuf,
    toolchain: Option<String>,
    /// The output of `rustc -vV`.
    details: String,
}

impl Rustc {
    pub(super) fn ask(program: PathBuf, toolchain: Option<String>) -> Result<Self, Error> {
        let mut rustc = Self { program, toolchain, details: String::new() };
        rustc.details = rustc.answer(&["-vV"])?;
        Ok(rustc)
    }

    fn answer(&self, arguments: &[&str]) -> Result<String, Error> {
        let mut command = Command::new(&self.program);
        command.args(arguments).envs(self.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        process::answer(
            &mut command,
            &format!("{} {}", self.program.display(), arguments.join(" ")),
        )
    }

    fn detail(&self, label: &str) -> Option<&str> {
        self.details.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "))
    }

    pub(super) fn host(&self) -> Result<&str, Error> {
        self.detail("host").ok_or_else(|| Error::Query {
            command: format!("{} -vV", self.program.display()),
            report: "its output names no host".into(),
        })
    }

    /// Refuses a target whose objects and linker are not those of an ELF system.
    pub(super) fn check_target(&self, target: &str) -> Result<(), Error> {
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
        Err(Error::refused(
            format!("the target {target}"),
            "is not a Unix system with ELF objects, which sampling needs",
            "choose another target, or pass --sampling off",
        ))
    }

    /// The path of rustc's own libLLVM, once that has been seen to load.
    pub(super) fn llvm_library(&self) -> Result<PathBuf, Error> {
        let named = self.detail("LLVM version").unwrap_or_default();
        let mut numbers = named.split('.').map(|number| number.parse::<u32>().ok());
        let (Some(Some(major)), Some(Some(minor))) = (numbers.next(), numbers.next()) else {
            return Err(Error::Toolchain("`rustc -vV` names no LLVM version".into()));
        };
        if !RELEASES.contains(&major) {
            return Err(Error::Toolchain(format!("it is built on LLVM {named}")));
        }
        let sysroot = PathBuf::from(self.answer(&["--print=sysroot"])?.trim_end());
        let library = bundled_library(&sysroot).or_else(|| linked_library(&sysroot));
        let library = library.ok_or_else(|| {
            Error::Toolchain(format!("it has no shared libLLVM in {}", sysroot.display()))
        })?;
        let found = load(&library)?.version();
        if (found.0, found.1) != (major, minor) {
            let (library, major, minor) = (library.display(), found.0, found.1);
            let cause = format!("it is built on LLVM {named}, but {library} is {major}.{minor}");
            return Err(Error::Toolchain(cause));
        }
        Ok(library)
    }
}

/// Checks that programs which `rustc` builds for its own host can be sampled.
pub(crate) fn check_sampling(rustc: &Path) -> Result<(), Error> {
    let rustc = Rustc::ask(rustc.into(), None)?;
    rustc.check_target(rustc.host()?)?;
    rustc.llvm_library().map(drop)
}

pub(super) fn load(library: &Path) -> Result<Llvm, Error> {
    Llvm::load(library).map_err(|cause| Error::Transform { path: library.to_owned(), cause })
}

/// The library that rustup's toolchains ship, beside a linker script with a similar name.
fn bundled_library(sysroot: &Path) -> Option<PathBuf> {
    let entries = fs::read_dir(sysroot.join("lib")).ok()?.flatten();
    let named = entries.filter(|entry| {
        entry.file_name().to_str().is_some_and(|n| n.starts_with("libLLVM") && n.contains("-rust-"))
    });
    named.map(|entry| entry.path()).find(|path| {
        let mut magic = [0; 4];
        File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == *b"\x7fELF"
    })
}

/// The system's library, which a distribution's rustc is linked with.
fn linked_library(sysroot: &Path) -> Option<PathBuf> {
    let listing =
        process::answer(Command::new("ldd").arg(sysroot.join("bin/rustc")), "ldd").ok()?;
    llvm::listed_library(listing.as_bytes())
}
