//! Runs one command of an optimised build.

mod checkout;
mod moved;

use std::ffi::{OsStr, OsString};

use super::describe::Description;
use super::driver::Driver;
use super::error::Error;
use super::job::Job;
use crate::build_mode::Application;
use crate::lookups::{self, Naming};
use crate::shapes::outlines::{self, Printing};

/// The first release that puts a semicolon between a static function's file and its symbol.
const FIRST_WITH_SEMICOLON: u32 = 18;

/// Runs `compiler` with the profile, and returns the status to exit with.
pub(crate) fn apply(
    application: &Application,
    description: &Description,
    compiler: &OsStr,
    arguments: &[OsString],
) -> Result<u8, Error> {
    let plan = &description.plan;
    let mut naming = Naming {
        stripped_folders: plan.compilations().next().map_or(0, stripped_folders),
        knows_only_colon: plan.version().is_some_and(|it| it.0 < FIRST_WITH_SEMICOLON),
        moved: Vec::new(),
    };
    let sources: Vec<_> = plan.compilations().filter_map(Job::source).collect();
    let mut profile = OsString::from("-fprofile-use=");
    profile.push(moved::profile_for(application, &sources, &mut naming).map_err(Error::Scratch)?);
    let mut added = vec![profile];
    let given = plan.compilations().flat_map(|job| job.values("-mllvm"));
    let release = plan.version().map(|it| it.0).filter(|_| !sources.is_empty());
    let printing = Printing::start(application, release, given.map(OsStr::to_string_lossy));
    // A plain `-mllvm` would reach the assembler, and under LTO the linker.
    let options = lookups::LLVM_OPTIONS.map(OsString::from).into_iter();
    for option in options.chain(printing.iter().flat_map(Printing::options)) {
        added.extend(["-Xclang".into(), "-mllvm".into(), "-Xclang".into(), option]);
    }

    let arguments = match description.link.as_ref().zip(application.for_bolt.as_ref()) {
        Some((link, bolt)) => bolt.for_compiler(&link.output, arguments).map_err(Error::Scratch)?,
        None => arguments.to_vec(),
    };
    let reports = naming.folder_in(&application.reports).map_err(Error::Scratch)?;
    let driver = Driver::new(compiler, &arguments, added)?;
    outlines::around(printing, |messages| driver.run_recording(&reports, messages))
}

/// How many folders LLVM's options drop from the start of a static function's file.
fn stripped_folders(job: &Job) -> u32 {
    let words = job.values("-mllvm").filter_map(OsStr::to_str);
    let words: Vec<_> = words.map(|word| word.trim_start_matches('-')).collect();
    let keeps_none = words.iter().rev().find_map(|word| {
        let value = word.strip_prefix("static-func-full-module-prefix")?;
        Some(["=0", "=false"].iter().any(|no| value.eq_ignore_ascii_case(no)))
    });
    let number = words.iter().enumerate().rev().find_map(|(at, word)| {
        let value = word.strip_prefix("static-func-strip-dirname-prefix")?;
        value.strip_prefix('=').or(words.get(at + 1).copied())?.parse().ok()
    });
    if keeps_none == Some(true) { u32::MAX } else { number.unwrap_or(0) }
}
