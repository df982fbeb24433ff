//! Adds pgokit's profile runtime to the link of an instrumented program or library.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_instrument::runtime::linker_options;

use super::describe::static_inputs;
use super::driver::Driver;
use super::error::Error;
use super::job::Job;
use super::plan::Plan;
use crate::instrumentation::Instrumentation;
use crate::{raw_versions, runtime};

/// The options of `clang -cc1` that describe the target and find its C library. Each has a value.
const TARGET_OPTIONS: [&str; 10] = [
    "-triple",
    "-target-cpu",
    "-target-feature",
    "-target-abi",
    "-mfloat-abi",
    "-resource-dir",
    "-isysroot",
    "-internal-isystem",
    "-internal-externc-isystem",
    "-idirafter",
];

const CODE_OPTIONS: &str =
    "-emit-obj -O2 -w -fgnuc-version=4.2.1 -mrelocation-model pic -pic-level 2 -funwind-tables=2";

/// Whether `job` links a program or library that can have the runtime.
pub(super) fn takes_runtime(plan: &Plan, job: &Job) -> bool {
    let is_llvms = |word: &OsString| word.to_string_lossy().contains("clang_rt.profile");
    job.is_link() && job.arguments.iter().any(is_llvms) && plan.supports_runtime()
}

/// `link`, with the runtime before every other object.
pub(super) fn with_runtime(
    link: &Job,
    driver: &Driver,
    instrumentation: &Instrumentation,
    scratch: &Path,
) -> Result<Job, Error> {
    raw_versions::check_inputs(link.output().unwrap_or_default().as_ref(), static_inputs(link))?;
    let object = match object(link, driver, instrumentation, scratch) {
        Ok(object) => object,
        Err(cause) => {
            super::pass_on(format!("warning: {}: {cause}\n", runtime::MISSING).as_bytes());
            return Ok(link.clone());
        }
    };
    let mut job = link.clone();
    let place = job.arguments.iter().position(|word| word == "-o").unwrap_or(0);
    let added = linker_options().map(OsString::from).chain([object.into()]);
    job.arguments.splice(place..place, added);
    if link.joined("-plugin-opt=").is_some() {
        job.arguments.push(format!("-plugin-opt={}", instrumentation.linker_option()).into());
    }
    Ok(job)
}

/// Compiles it for the link's target, and with none of the user's other flags.
fn object(
    link: &Job,
    driver: &Driver,
    settings: &Instrumentation,
    scratch: &Path,
) -> io::Result<PathBuf> {
    const SOURCE: &str = "/dev/null";
    let mut driver = driver.clone();
    driver.add(["-x", "c", SOURCE, "-x", "none"].map(OsString::from).into());
    let plan = driver.plan(scratch).map_err(io::Error::other)?;
    let model = plan.jobs.iter().find(|job| job.source() == Some(SOURCE.as_ref()));
    let model = model.ok_or_else(|| io::Error::other("the driver plans no job for C"))?;

    let mut compile = Command::new(&model.program);
    compile.arg("-cc1").args(CODE_OPTIONS.split(' '));
    if !link.arguments.iter().any(|word| runtime::may_ask_for_library(word))
        && !static_inputs(link).any(|input| runtime::defines_replaced_name(&input))
    {
        compile.arg(pgokit_instrument::runtime::FOR_PROGRAM);
    }
    let pairs = model.arguments.windows(2);
    // Under -nostdinc, the user's own folders have the C library's headers.
    let own_headers = model.has("-nostdsysteminc").then_some("-isystem");
    let is_kept =
        |word: &OsString| TARGET_OPTIONS.into_iter().chain(own_headers).any(|it| word == it);
    compile.args(pairs.filter(|pair| is_kept(&pair[0])).flatten());
    let training = settings.training_files.first().and_then(|file| file.parent());
    let folder = training.map(Path::to_owned).or_else(runtime::user_cache);
    runtime::object(settings, compile, folder.as_deref().unwrap_or(scratch))
}
