//! Instrumented and optimised builds with clang.
//!
//! Clang's driver knows what a command line means, so it is asked for its plan (`-###`). A plan
//! that generates code or links is run here, job by job: the sampling transform goes in the middle of
//! each compilation, its shapes into its output, and pgokit's runtime into the link. Any other is left
//! to the driver.

mod apply;
mod describe;
mod diagnostics;
mod driver;
mod error;
mod job;
mod library;
mod link;
mod plan;
mod scratch;
mod shapes;
mod split;
mod support;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};

use pgokit_shapes::Shapes;

pub(crate) use self::apply::apply;
pub(crate) use self::describe::{Description, Link, describe};
use self::driver::Driver;
pub use self::error::Error;
use self::job::Job;
use self::plan::Plan;
use self::scratch::Scratch;
use self::shapes::Recorder;
use crate::instrumentation::Instrumentation;

/// Runs `compiler` with instrumentation, and returns the status to exit with.
///
/// An error that concerns one source goes to `report`, and the other sources are still compiled.
pub fn run(
    instrumentation: &Instrumentation,
    compiler: &OsStr,
    arguments: &[OsString],
    report: &mut dyn FnMut(Error),
) -> Result<u8, Error> {
    let scratch = Scratch::new().map_err(Error::Scratch)?;
    let mut driver = Driver::new(compiler, arguments, instrumentation.clang_flags())?;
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

    if instrumentation.first_pass.is_none() {
        plan.compilations().try_for_each(support::check_instrumented)?;
    }
    let sampled = plan.compilations().next().zip(instrumentation.sampling);
    let links = plan.jobs.iter().any(|job| link::takes_runtime(&plan, job));
    let recorder = Recorder::new(&plan, instrumentation)
        .filter(|_| plan.jobs.iter().any(|job| plan.is_compilation(job) || job.is_link()));
    if driver.is_dry_run() || sampled.is_none() && !links && recorder.is_none() {
        return driver.run();
    }
    let sampler = match sampled {
        None => None,
        Some((first, sampling)) => {
            let version = support::check_version(compiler, &plan)?;
            plan.compilations().try_for_each(support::check_sampled)?;
            let mut llvm = library::load(&first.program, version)?;
            llvm.set_options(first.values("-mllvm").map(OsStr::as_encoded_bytes));
            Some((llvm, sampling))
        }
    };

    driver.write_compilation_database()?;
    let verbose = driver.is_verbose() || plan.compilations().any(|job| job.has("-v"));
    if verbose {
        pass_on(&plan.banner);
    }
    pass_on(&plan.messages);
    let scratch = scratch.path();
    let compile = |job: &Job| {
        let mut shapes = Shapes::default();
        let mut place_counters = |job: &Job| {
            let Some(recorder) = &recorder else { return job.run(scratch) };
            let status;
            (status, shapes) = recorder.run(job, scratch)?;
            Ok(status)
        };
        let status = match &sampler {
            Some((llvm, sampling)) => split::compile(
                job,
                llvm,
                *sampling,
                &instrumentation.earlier,
                scratch,
                place_counters,
            ),
            None => place_counters(job),
        }?;
        if status == 0 {
            shapes::attach(job, &shapes);
        }
        Ok(status)
    };
    let link = |job: &Job| {
        let mut job = job.clone();
        if link::takes_runtime(&plan, &job) {
            job = link::with_runtime(&job, &driver, instrumentation, scratch)?;
            if recorder.is_some() {
                shapes::prepare_link(&mut job);
            }
        }
        let status = job.run(scratch)?;
        if status == 0 && recorder.is_some() {
            shapes::finish_link(&job);
        }
        Ok(status)
    };
    let run = |job: &Job| {
        // The line is without the runtime, or libtool would add that to its own links.
        if verbose {
            pass_on(&job.line());
        }
        match job {
            _ if plan.is_compilation(job) => compile(job),
            _ if job.is_link() => link(job),
            _ => job.run(scratch),
        }
    };
    Ok(execute(&plan, run, report))
}

/// The driver flags whose need only a first plan can show.
fn adjustments(plan: &Plan, instrumentation: &Instrumentation) -> Vec<OsString> {
    let mut flags = Vec::new();
    // Two partial links that each held the runtime could not be linked together.
    if plan.jobs.iter().any(Job::is_partial_link) {
        flags.push("-noprofilelib".into());
    }
    let Some(job) = plan.compilations().next() else { return flags };
    let is_unset = |option: &&str| {
        let name = option.split('=').next().unwrap_or(option);
        !job.values("-mllvm").any(|given| given.to_string_lossy().contains(name))
    };
    let options = instrumentation.compiler_options().iter().copied();
    let mut words: Vec<OsString> =
        options.filter(is_unset).flat_map(|option| ["-mllvm".into(), option.into()]).collect();
    if instrumentation.continuous && !plan.supports_runtime() && !job.has("-fprofile-continuous") {
        let flag = "-fprofile-instrument-path=";
        let name = job.joined(flag).unwrap_or_else(|| "default_%m.profraw".into());
        let mut named = OsString::from(flag);
        if !name.to_string_lossy().contains("%c") {
            named.push("%c");
        }
        named.push(name);
        words.push(named);
        // Apple's systems map the counters in place, and clang's driver aligns them for that.
        if !plan.target().contains("-apple-") {
            words.extend(["-mllvm".into(), "-runtime-counter-relocation".into()]);
        }
    }
    flags.extend(words.into_iter().flat_map(|word| ["-Xclang".into(), word]));
    flags
}

/// Runs the jobs as the driver would: a failure stops only those that need its output.
fn execute(
    plan: &Plan,
    run: impl Fn(&Job) -> Result<u8, Error>,
    report: &mut dyn FnMut(Error),
) -> u8 {
    let mut missing: Vec<&OsStr> = Vec::new();
    let mut first_failure = None;
    for job in &plan.jobs {
        if missing.iter().any(|file| job.has(file)) {
            missing.extend(job.output());
            continue;
        }
        let status = run(job).unwrap_or_else(|error| {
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
