//! Runs one command of an optimised build.

use std::ffi::{OsStr, OsString};

use super::describe::Description;
use super::driver::Driver;
use super::error::Error;
use crate::build_mode::{self, Application};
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

    let mut arguments = arguments.to_vec();
    let is_for_bolt = description.link.as_ref().zip(application.for_bolt.as_deref());
    // A shared library keeps the user's flags, unless it is what BOLT will rewrite.
    let is_for_bolt = is_for_bolt.is_some_and(|(link, name)| {
        !link.shared
            || link.output.file_name().is_some_and(|it| it.to_string_lossy().starts_with(name))
    });
    if is_for_bolt {
        added.push(format!("-Wl,{}", build_mode::EMIT_RELOCATIONS).into());
        if keep_symbols(&mut arguments) {
            application.mark_stripped().map_err(Error::Scratch)?;
        }
    }
    Driver::new(compiler, &arguments, added)?.run_recording(&application.reports)
}

/// Returns whether any argument would have stripped them.
fn keep_symbols(arguments: &mut [OsString]) -> bool {
    let (mut stripped, mut for_linker) = (false, false);
    for word in arguments {
        let kept = match for_linker {
            true => (word == "-s" || word == "--strip-all").then(|| "-S".to_owned()),
            false => word.to_str().and_then(build_mode::keeping_symbols),
        };
        for_linker = word == "-Xlinker";
        if let Some(kept) = kept {
            (*word, stripped) = (kept.into(), true);
        }
    }
    stripped
}
