//! `cargo xtask dist`: the release archive, laid out as an installation prefix.
//!
//! ```text
//! pgokit-VERSION-TARGET/
//!   bin/pgokit
//!   libexec/pgokit/   links named as LLVM's tools, which shadow those only when put on PATH
//!   share/            manual pages and shell completions
//! ```

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process;
use crate::workspace::Workspace;

const DOCUMENTS: [&str; 3] = ["LICENSE-APACHE", "LICENSE-MIT", "README.md"];

pub(crate) fn run() -> Result<()> {
    let workspace = Workspace::locate()?;
    let pgokit = workspace.build_release()?;
    // Every crate takes its version from the workspace.
    let name = format!("pgokit-{}-{}", env!("CARGO_PKG_VERSION"), target_of(&workspace, &pgokit)?);

    let dist = workspace.target.join("dist");
    fs::create_dir_all(&dist)?;
    let stage = tempfile::tempdir_in(&dist)?;
    lay_out(&workspace, &pgokit, &stage.path().join(&name))?;

    let archive = format!("{name}.tar.gz");
    process::run(
        Command::new("tar")
            .current_dir(&stage)
            .args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner"])
            .args(["--mode=u+rw,go=rX", "-czf", &archive, &name]),
    )?;
    fs::rename(stage.path().join(&archive), dist.join(&archive))?;
    println!("{}", dist.join(&archive).display());
    Ok(())
}

/// Cargo builds in `target/TRIPLE/release` when it is configured for a target, and in
/// `target/release` for the host.
fn target_of(workspace: &Workspace, binary: &Path) -> Result<String> {
    let folder = binary.ancestors().nth(2).filter(|&folder| folder != workspace.target);
    match folder.and_then(Path::file_name) {
        Some(triple) => Ok(triple.to_string_lossy().into_owned()),
        None => process::read(Command::new("rustc").args(["--print", "host-tuple"])),
    }
}

fn lay_out(workspace: &Workspace, pgokit: &Path, prefix: &Path) -> Result<()> {
    for folder in ["bin", "libexec/pgokit", "share"] {
        fs::create_dir_all(prefix.join(folder))?;
    }
    fs::copy(pgokit, prefix.join("bin/pgokit"))?;
    for document in DOCUMENTS {
        fs::copy(workspace.root.join(document), prefix.join(document))
            .with_context(|| format!("cannot copy {document}"))?;
    }
    process::read(Command::new(pgokit).arg("generate").arg(prefix.join("share")))?;

    // pgokit's own links point into the build folder; only their names suit an archive.
    let scratch = tempfile::tempdir()?;
    process::read(Command::new(pgokit).arg("link-tools").arg(scratch.path()))?;
    let links = fs::read_dir(&scratch)?.collect::<Result<Vec<_>, _>>()?;
    ensure!(!links.is_empty(), "`pgokit link-tools` made no links");
    for link in links {
        symlink("../../bin/pgokit", prefix.join("libexec/pgokit").join(link.file_name()))?;
    }
    Ok(())
}
