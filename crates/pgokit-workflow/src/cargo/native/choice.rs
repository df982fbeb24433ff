//! Finds a clang whose counters can share a program with rustc's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::Original;
use crate::{process, toolchain};

/// How many releases before and after rustc's LLVM are looked for as `clang-N`.
const NEIGHBOURS: u32 = 4;

#[derive(Serialize, Deserialize)]
pub(super) struct Clang {
    pub(super) program: PathBuf,
    pub(super) flags: Vec<OsString>,
    /// Whether it takes the place of another compiler.
    pub(super) is_substitute: bool,
    /// The newest indexed version that it reads, if rustc's is newer.
    pub(super) older_version: Option<u32>,
}

/// The original if that will do, or else one from `PATH` if the user has named none.
///
/// This runs inside a build script, whose variables name the rustc and the target.
pub(super) fn clang_for(original: &Original, scratch: &Path) -> Option<Clang> {
    let rustc = PathBuf::from(env::var_os("RUSTC")?);
    let wanted = raw_version_of_rustc(&rustc, scratch)?;
    let (program, flags) = original.compiler()?;
    let own = Clang { program, flags: flags.into(), is_substitute: false, older_version: None };
    let release = toolchain::llvm_release(&rustc).ok().flatten().filter(|_| !original.is_named);
    let substitutes = release.into_iter().flat_map(names).filter_map(toolchain::on_path);
    let substitutes = substitutes.map(|program| Clang {
        program,
        flags: original.is_cxx.then(|| "--driver-mode=g++".into()).into_iter().collect(),
        is_substitute: true,
        older_version: None,
    });
    let own = original.is_clang().then_some(own);
    let mut clang = own.into_iter().chain(substitutes).find(|it| it.suits(wanted, scratch))?;
    let version = toolchain::indexed_version_for(&clang.program).ok()?;
    clang.older_version =
        Some(version).filter(|&it| Some(it) < toolchain::indexed_version_for(&rustc).ok());
    Some(clang)
}

/// rustc's own release first, then the system's, and then others from the newest.
fn names(release: u32) -> impl Iterator<Item = String> {
    let others = (release.saturating_sub(NEIGHBOURS)..=release + NEIGHBOURS).rev();
    let others = others.filter(move |&other| other != release).map(|it| format!("clang-{it}"));
    [format!("clang-{release}"), "clang".into()].into_iter().chain(others)
}

fn raw_version_of_rustc(rustc: &Path, scratch: &Path) -> Option<u32> {
    let [source, ir] = ["probe.rs", "probe.ll"].map(|name| scratch.join(name));
    fs::write(&source, "pub fn probe() {}").ok()?;
    let mut command = Command::new(rustc);
    command.args(["--crate-type=lib", "-Cprofile-generate", "--emit=llvm-ir"]);
    process::answer(command.arg(source).arg("-o").arg(&ir), "rustc").ok()?;
    toolchain::raw_version(&fs::read_to_string(ir).ok()?)
}

impl Clang {
    /// A substitute must link too, since scripts that configure a project link trial programs.
    fn suits(&self, raw_version: u32, scratch: &Path) -> bool {
        let source = scratch.join("probe.c");
        let compile = |flags: &[&str], output: &Path| {
            let mut command = Command::new(&self.program);
            command.args(["--driver-mode=gcc", "-fprofile-generate", "-x", "c"]).args(flags);
            process::answer(command.arg(&source).arg("-o").arg(output), "clang").ok()
        };
        fs::write(&source, "int main(void) { return 0; }\n").is_ok()
            && compile(&["-S", "-emit-llvm"], "-".as_ref())
                .is_some_and(|ir| toolchain::raw_version(&ir) == Some(raw_version))
            && (!self.is_substitute || compile(&[], &scratch.join("probe")).is_some())
    }
}
