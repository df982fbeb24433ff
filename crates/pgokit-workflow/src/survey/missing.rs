//! What a survey did not find, what that costs, and how to get it.

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_instrument::RELEASES;

use super::{Compiler, Kind, Survey};
use crate::toolchain::Compilers;

const RUST: &str = "optimize and cargo, in a Cargo project";
const RUSTUP: &str = "install Rust with rustup (https://rustup.rs): rustup default stable";
const BRANCHES: &str = "recording branches for perf2bolt";
const INSTRUMENT: &str = "optimize --bolt instruments the program instead";

/// One thing to install or repair.
pub struct Missing {
    /// A fixed word for it.
    pub name: &'static str,
    /// The program that lacks it.
    pub path: Option<PathBuf>,
    /// What cannot be done without it.
    pub needed_for: &'static str,
    /// What to do.
    pub remedy: String,
}

impl Missing {
    fn new(name: &'static str, needed_for: &'static str, remedy: impl Into<String>) -> Self {
        Self { name, path: None, needed_for, remedy: remedy.into() }
    }

    fn of(self, program: &Path) -> Self {
        Self { path: Some(program.into()), ..self }
    }
}

impl Survey {
    /// Everything that some command needs and would not find.
    pub fn missing(&self) -> Vec<Missing> {
        let rustc = self.chosen(Kind::Rustc).filter(|rustc| rustc.abilities.is_ok());
        let mut all = Vec::new();
        all.extend(rustc.is_none().then(|| Missing::new("rustc", RUST, RUSTUP)));
        all.extend(self.cargo.is_none().then(|| Missing::new("cargo", RUST, RUSTUP)));
        all.extend(self.missing_clang());
        all.extend(self.compilers.iter().filter_map(missing_runtime));
        all.extend(self.missing_bolt());
        all.extend(self.missing_branch_sampling());
        let jdk = "apt install default-jdk-headless";
        all.extend(self.java.is_none().then(|| Missing::new("java", "types record", jdk)));
        all
    }

    fn missing_clang(&self) -> Option<Missing> {
        let works = |it: &&Compiler| it.kind != Kind::Rustc && it.abilities.is_ok();
        let (chosen, newest) = (self.c_compiler(), RELEASES.end());
        let install = format!("apt install clang-{newest} libclang-rt-{newest}-dev");
        let unset = if Compilers::is_cxx_named() { ", and unset CXX" } else { "" };
        let remedy = match (chosen, self.compilers.iter().find(works)) {
            (Some(chosen), _) if works(&chosen) => {
                let Some(refusal) = &self.refusal else {
                    let has_clang =
                        self.compilers.iter().any(|it| it.kind == Kind::Clang && works(&it));
                    return (!has_clang).then(|| {
                        Missing::new("clang", "cc, and --sampling for C and C++", install)
                    });
                };
                format!("{refusal}; {}", refusal.hint().unwrap_or_default())
            }
            (_, Some(other)) => format!("set CC={}{unset}", other.path.display()),
            (Some(_), None) => format!("{install}, and set CC=clang-{newest}{unset}"),
            (None, None) => install,
        };
        Some(Missing::new("clang", "optimize --build and cc, for C and C++", remedy))
    }

    fn missing_bolt(&self) -> Option<Missing> {
        let remedy = match &self.chosen_bolt {
            Some(chosen) if self.bolts.iter().any(|bolt| bolt.path == *chosen) => return None,
            Some(broken) => format!("repair or remove {}, which does not run", broken.display()),
            None => format!("apt install bolt-{}", RELEASES.end()),
        };
        Some(Missing::new("llvm-bolt", "optimize --bolt", remedy))
    }

    fn missing_branch_sampling(&self) -> Option<Missing> {
        let Some(perf) = &self.perf else {
            let remedy = format!("apt install linux-perf; without it, {INSTRUMENT}");
            return Some(Missing::new("perf", BRANCHES, remedy));
        };
        let remedy = format!(
            "use a processor that records branches (most virtual machines hide that), with \
             kernel.perf_event_paranoid at most 2; without it, {INSTRUMENT}"
        );
        (!self.branch_sampling)
            .then(|| Missing::new("branch-sampling", BRANCHES, remedy).of(&perf.path))
    }
}

fn missing_runtime(compiler: &Compiler) -> Option<Missing> {
    let abilities = compiler.abilities.as_ref().ok().filter(|found| found.runtime.is_err())?;
    let remedy = match (compiler.kind, abilities.llvm) {
        (Kind::Rustc, _) => {
            "use a toolchain from rustup, which has the runtime, and a linker: apt install gcc"
                .into()
        }
        (Kind::Clang, Some(release)) => format!("apt install libclang-rt-{release}-dev"),
        (Kind::Gcc, _) => {
            "install the libgcov that belongs to this GCC, and the C library's headers".into()
        }
        (Kind::Clang, None) => "install the compiler-rt that belongs to this clang".into(),
    };
    let needed_for = "linking instrumented programs";
    Some(Missing::new("profile-runtime", needed_for, remedy).of(&compiler.path))
}
