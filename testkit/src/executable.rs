//! Files for tests to run.
//!
//! A child process writes each one. A file that the test's own process held open could be inherited
//! by another test's child, and Linux would then refuse to run it: "Text file busy".

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

/// Writes a `/bin/sh` script, and the folders that lead to it.
pub fn write_script(path: &Path, body: &str) -> Result<()> {
    let write = r#"mkdir -p "$(dirname "$0")" && printf '#!/bin/sh\n%s\n' "$1" >"$0" &&
                   chmod +x "$0""#;
    let status = Command::new("/bin/sh").args(["-c", write]).arg(path).arg(body).status()?;
    ensure!(status.success(), "cannot write {}", path.display());
    Ok(())
}

/// Copies a program, with its mode.
pub fn copy_program(source: &Path, target: &Path) -> Result<()> {
    let status = Command::new("cp").args([source, target]).status()?;
    ensure!(status.success(), "cannot copy {}", source.display());
    Ok(())
}
