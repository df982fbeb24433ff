//! Which compilers and tools this machine has, and what each of them can do.

mod compiler;
mod missing;
mod probe;

use std::env;
use std::io;
use std::path::{Path, PathBuf};

pub use compiler::{Abilities, Compiler, Kind};
pub use missing::Missing;

use crate::{toolchain, tools};

/// The library that llvm-bolt links into a program that it instruments.
const BOLT_RUNTIME: &str = "libbolt_rt_instr.a";

/// What was found. A tool that fails when asked for its version is left out; a compiler is not.
#[allow(missing_docs)]
pub struct Survey {
    /// rustc, and then the C compilers in order of preference.
    pub compilers: Vec<Compiler>,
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

/// One llvm-bolt.
pub struct Bolt {
    /// Where it is.
    pub path: PathBuf,
    /// Its LLVM release.
    pub llvm: Option<u32>,
    /// Its instrumentation runtime.
    pub runtime: Option<PathBuf>,
}

impl Survey {
    /// Tries everything out. `pgokit` is this program. Only the lack of a temporary folder fails.
    pub fn take(pgokit: &Path) -> io::Result<Self> {
        let rustc =
            named_by("RUSTC").map(|name| located(&name)).or_else(|| tools::on_path("rustc"));
        let mut clangs = tools::releases_of("clang");
        if let Some(cc) = named_by("CC").map(|words| compiler_among(&words)) {
            clangs.retain(|clang| *clang != cc);
            clangs.insert(0, cc);
        }
        let rustc = rustc.map(|path| Compiler::try_out(Kind::Rustc, path, pgokit));
        let clangs = clangs.into_iter().map(|path| Compiler::try_out(Kind::Clang, path, pgokit));
        let bolts = tools::releases_of("llvm-bolt");
        let perf = Tool::find("perf", "--version");
        Ok(Self {
            compilers: rustc.into_iter().chain(clangs).collect::<io::Result<_>>()?,
            chosen_bolt: bolts.first().cloned(),
            bolts: bolts.into_iter().filter_map(Bolt::ask).collect(),
            cargo: Tool::find("cargo", "--version"),
            branch_sampling: perf.is_some() && tools::can_sample_branches(),
            perf,
            // Java 8 knows only this spelling.
            java: Tool::find("java", "-version"),
        })
    }

    /// The compiler of this kind that is preferred, whether or not it works.
    pub fn chosen(&self, kind: Kind) -> Option<&Compiler> {
        self.compilers.iter().find(|compiler| compiler.kind == kind)
    }
}

impl Tool {
    fn find(name: &str, flag: &str) -> Option<Self> {
        let path = tools::on_path(name)?;
        Some(Self { version: probe::version(&path, flag)?, path })
    }
}

impl Bolt {
    fn ask(path: PathBuf) -> Option<Self> {
        let banner = probe::banner(&path, "--version")?;
        let llvm = toolchain::version_after(&banner, "LLVM version ").map(|(major, _)| major);
        // Distributions link to it from outside its own tree.
        let real = path.canonicalize().ok()?;
        let root = real.ancestors().nth(2).unwrap_or(&real);
        let places = ["lib", "lib64"].map(|folder| root.join(folder).join(BOLT_RUNTIME));
        Some(Self { path, llvm, runtime: places.into_iter().find(|file| file.is_file()) })
    }
}

fn named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A name that is not found stays as it is, so that the report can say that it does not run.
fn located(name: &Path) -> PathBuf {
    let is_bare = name.components().count() == 1;
    is_bare.then(|| tools::on_path(name)).flatten().unwrap_or_else(|| name.into())
}

/// `CC` is a command, which may have a launcher before the compiler and flags after it.
fn compiler_among(cc: &Path) -> PathBuf {
    let words = cc.to_str().filter(|_| !cc.is_file()).unwrap_or_default().split_whitespace();
    located(words.take_while(|word| !word.starts_with('-')).last().map_or(cc, Path::new))
}
