//! Runs one command of an optimised build.

use std::ffi::{OsStr, OsString};

use super::describe::Description;
use super::driver::Driver;
use super::error::Error;
use crate::build_mode::Application;
use crate::lookups;

/// Runs `compiler` with the profile, and returns the status to exit with.
pub(crate) fn apply(
    application: &Application,
    description: &Description,
    compiler: &OsStr,
    arguments: &[OsString],
) -> Result<u8, Error> {
    let mut profile = OsString::from("-fprofile-use=");
    profile.push(&application.profile);
    let mut added = vec![profile];
    // A plain `-mllvm` would reach the assembler, and under LTO the linker.
    let options = lookups::LLVM_OPTIONS.map(|option| ["-Xclang", "-mllvm", "-Xclang", option]);
    added.extend(options.into_iter().flatten().map(OsString::from));

    let arguments = match description.link.as_ref().zip(application.for_bolt.as_ref()) {
        Some((link, bolt)) => bolt.for_compiler(&link.output, arguments).map_err(Error::Scratch)?,
        None => arguments.to_vec(),
    };
    Driver::new(compiler, &arguments, added)?.run_recording(&application.reports)
}
