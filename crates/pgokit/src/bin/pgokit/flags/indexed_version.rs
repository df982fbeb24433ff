//! The two ways to choose the version of an indexed output.

use std::path::{Path, PathBuf};

use pgokit_profdata::IndexedVersion;
use pgokit_workflow::toolchain;

use crate::output::diagnostics::Failure;

const COMPILER_VARIABLE: &str = "PGOKIT_FOR_COMPILER";

/// Reads the value of `--indexed-version`.
pub(crate) fn parse(text: &str) -> Result<IndexedVersion, String> {
    let (oldest, newest) = IndexedVersion::WRITABLE.into_inner();
    let version = text.parse().ok().and_then(IndexedVersion::new);
    version.ok_or_else(|| format!("versions {oldest} to {newest} can be written"))
}

/// The version of the compiler that `--for-compiler` or its variable names, if either does.
pub(crate) fn for_compiler(flag: Option<&Path>) -> Result<Option<IndexedVersion>, Failure> {
    // Clap does not read the variable, because a flag must override it and not conflict with it.
    let variable = std::env::var_os(COMPILER_VARIABLE).filter(|value| !value.is_empty());
    let Some(compiler) = flag.map(Path::to_owned).or(variable.map(PathBuf::from)) else {
        return Ok(None);
    };
    let origin = if flag.is_some() { "--for-compiler" } else { COMPILER_VARIABLE };
    let number = toolchain::indexed_version_for(&compiler)
        .map_err(|error| Failure::reading(origin.as_ref(), error))?;
    let version = IndexedVersion::new(number).ok_or_else(|| {
        Failure::new(
            format!("{origin}: indexed version {number} cannot be written"),
            "choose one with --indexed-version",
        )
    })?;
    Ok(Some(version))
}
