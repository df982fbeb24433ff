//! Trying out the compilers and tools that [`toolchain`] finds, to say what each can do.

mod compiler;
mod missing;

use std::io;
use std::path::{Path, PathBuf};

pub use compiler::{Abilities, Compiler, Kind};
pub use missing::Missing;

use crate::cargo;
use crate::toolchain::{self, Bolt, ChoiceError, Compilers};

/// What was found. A tool that fails when asked for its version is left out; a compiler is not.
#[allow(missing_docs)]
pub struct Survey {
    /// rustc, and then the C compilers in order of preference.
    pub compilers: Vec<Compiler>,
    /// Why a build would refuse `CC` and `CXX` as they are.
    refusal: Option<ChoiceError>,
    /// In order of preference.
    pub bolts: Vec<Bolt>,
    /// The llvm-bolt that is preferred, whether or not it works.
    pub chosen_bolt: Option<PathBuf>,
    pub cargo: Option<Tool>,
    pub perf: Option<Tool>,
    pub branch_sampling: bool,
    pub java: Option<Tool>,
}

/// A program that runs.
pub struct Tool {
    /// Where it is.
    pub path: PathBuf,
    /// The first line that it prints about itself.
    pub version: String,
}

impl Survey {
    /// Tries everything out. `pgokit` is this program. Only the lack of a temporary folder fails.
    pub fn take(pgokit: &Path) -> io::Result<Self> {
        let rustc = rustc().map(|path| Compiler::try_out(Kind::Rustc, path, pgokit));
        let for_c = toolchain::Compiler::installed()
            .into_iter()
            .map(|path| Compiler::try_out(Kind::Clang, path, pgokit));
        let bolts = Bolt::candidates();
        let perf = Tool::find("perf", "--version");
        Ok(Self {
            compilers: rustc.into_iter().chain(for_c).collect::<io::Result<_>>()?,
            refusal: Compilers::find().err(),
            chosen_bolt: bolts.first().cloned(),
            bolts: bolts.into_iter().filter_map(Bolt::ask).collect(),
            cargo: Tool::find("cargo", "--version"),
            branch_sampling: perf.is_some() && toolchain::can_sample_branches(),
            perf,
            // Java 8 knows only this spelling.
            java: Tool::find("java", "-version"),
        })
    }

    /// The C compiler that a build would use, whether or not it works.
    pub fn c_compiler(&self) -> Option<&Compiler> {
        self.compilers.iter().find(|compiler| compiler.kind != Kind::Rustc)
    }

    /// The compiler of this kind that is preferred, whether or not it works.
    pub fn chosen(&self, kind: Kind) -> Option<&Compiler> {
        self.compilers.iter().find(|compiler| compiler.kind == kind)
    }
}

impl Tool {
    fn find(name: &str, flag: &str) -> Option<Self> {
        let path = toolchain::on_path(name)?;
        Some(Self { version: toolchain::version_line(&path, flag)?, path })
    }
}

/// A name that is not found stays, unless it is the default, so that the report can say so.
fn rustc() -> Option<PathBuf> {
    let name = cargo::configured_rustc().unwrap_or_else(|_| "rustc".into());
    toolchain::locate(&name).or_else(|| (name != Path::new("rustc")).then_some(name))
}
