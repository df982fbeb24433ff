//! Instrumented and optimised builds with clang.
//!
//! Clang's driver knows what a command line means, so it is asked for its plan (`-###`). A plan
//! that generates no code is left to the driver. Any other is run here, job by job, with the
//! sampling transform in the middle of each job that generates code.

mod apply;
mod describe;
mod driver;
mod error;
mod job;
mod library;
mod plan;
mod scratch;
mod split;
mod support;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;

use pgokit_sampling::{Llvm, Sampling};

pub(crate) use self::apply::apply;
pub(crate) use self::describe::{Description, describe};
use self::driver::Driver;
pub use self::error::Error;
use self::job::Job;
use self::plan::Plan;
use self::scratch::Scratch;
use crate::instrumentation::Instrumentation;

/// Runs `compiler` with instrumentation, and returns the status to exit with.
///
/// An error that concerns one source goes to `report`, and the other sources are still compiled.
pub fn run(
    instrumentation: Instrumentation,
    compiler: &OsStr,
    arguments: &[OsString],
    report: &mut dyn FnMut(Error),
) -> Result<u8, Error> {
    let scratch = Scratch::new().map_err(Error::Scratch)?;
    let mut driver = Driver::new(compiler, arguments, vec!["-fprofile-generate".into()])?;
    let mut plan = driver.plan(scratch.path())?;
    let adjustments = adjustments(&plan, instrumentation);
    if !adjustments.is_empty() {
        driver.add(adjustments);
        plan = driver.plan(scratch.path())?;
    }
    if plan.status != 0 {
        support::check_conflict(&plan)?;
        pass_on(&plan.messages);
        return Ok(plan.status);
    }

    let Some(first) = plan.compilations().next() else { return driver.run() };
    plan.compilations().try_for_each(support::check_instrumented)?;
    let Some(sampling) = instrumentation.sampling.filter(|_| !driver.is_dry_run()) else {
        return driver.run();
    };
    let version = support::check_version(compiler, &plan)?;
    plan.compilations().try_for_each(support::check_sampled)?;
    let llvm = library::load(&first.program, version)?;

    driver.write_compilation_database()?;
    if first.has("-v") {
        pass_on(&plan.banner);
    }
    pass_on(&plan.messages);
    Ok(execute(&plan, &llvm, sampling, scratch.path(), report))
}

/// The driver flags whose need only a first plan can show.
fn adjustments(plan: &Plan, instrumentation: Instrumentation) -> Vec<OsString> {
    let mut flags = Vec::new();
    // Two partial links that each held the runtime could not be linked together.
    if plan.jobs.iter().any(Job::is_partial_link) {
        flags.push("-noprofilelib".into());
    }
    // Simple code links into a library without this, but not once it has thread-local variables.
    let is_for_executable = |job: &Job| job.has("-pic-is-pie") || !job.has("-pic-level");
    if instrumentation.sampling.is_some()
        && plan.jobs.iter().any(|job| job.has("-shared"))
        && plan.compilations().any(is_for_executable)
    {
        flags.push("-fPIC".into());
    }
    if let Some(job) = plan.compilations().next().filter(|_| instrumentation.continuous)
        && !job.has("-fprofile-continuous")
    {
        let flag = "-fprofile-instrument-path=";
        let name = job.joined(flag).unwrap_or_else(|| "default_%m.profraw".into());
        let mut named = OsString::from(flag);
        if !name.to_string_lossy().contains("%c") {
            named.push("%c");
        }
        named.push(name);
        for word in ["-mllvm".into(), "-runtime-counter-relocation".into(), named] {
            flags.extend(["-Xclang".into(), word]);
        }
    }
    flags
}

/// Runs the jobs as the driver would: a failure stops only those that need its output.
fn execute(
    plan: &Plan,
    llvm: &Llvm,
    sampling: Sampling,
    scratch: &Path,
    report: &mut dyn FnMut(Error),
) -> u8 {
    let verbose = plan.compilations().any(|job| job.has("-v"));
    let mut missing: Vec<&OsStr> = Vec::new();
    let mut first_failure = None;
    for job in &plan.jobs {
        if missing.iter().any(|file| job.has(file)) {
            missing.extend(job.output());
            continue;
        }
        if verbose {
            pass_on(&job.line());
        }
        let outcome = if plan.is_compilation(job) {
            split::compile(job, llvm, sampling, scratch)
        } else {
            job.run(scratch)
        };
        let status = outcome.unwrap_or_else(|error| {
            let status = error.status();
            report(error);
            status
        });
        if status != 0 {
            first_failure.get_or_insert(status);
            job.remove_output();
            missing.extend(job.output());
        }
    }
    first_failure.unwrap_or(0)
}

/// Prints what the driver would have printed.
fn pass_on(text: &[u8]) {
    // There is nowhere to report a failure of standard error itself.
    let _ = io::stderr().write_all(text);
}
