//! The `pgokit` program, which also answers to the names of the tools that it replaces.

mod allocator;
mod commands;
mod flags;
mod output;

use std::process::ExitCode;

use crate::commands::*;
use crate::flags::cli::{self, Command};
use crate::output::diagnostics::{self, Failure};
use crate::output::logging;

fn main() -> ExitCode {
    allocator::keep_freed_memory();
    // SAFETY: no other thread has started.
    let _whole = unsafe { logging::start() };
    match cargo::run_as_tool().or_else(optimize::run_as_compiler).unwrap_or_else(run) {
        Ok(status) => status,
        Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(Failure::Usage(error)) => {
            diagnostics::usage(&error);
            // Like llvm-profdata, and unlike clap, a usage error exits with 1.
            if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
        }
        Err(Failure::Error { message, hint }) => {
            diagnostics::error(&message, hint.as_deref());
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<ExitCode, Failure> {
    match cli::parse(std::env::args_os())? {
        // These pass on the status of the program that they ran.
        Command::Cc(args) => return cc::run(&args),
        Command::Cargo(args) => return cargo::run(&args),
        Command::Collect(args) => return collect::run(&args),
        Command::Types(args) => return types::run(&args),
        Command::Optimize(args) => return optimize::run(*args),
        Command::Merge(args) => merge::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Annotate(args) => annotate::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Perf2bolt(args) => perf2bolt::run(&args),
        Command::Profgen(args) => profgen::run(&args),
        Command::Overlap(args) => overlap::run(&args),
        Command::Order(args) => order::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Rebase(args) => rebase::run(&args),
        Command::MergeFdata(args) => merge_fdata::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::LinkTools(args) => link_tools::run(&args),
        Command::Generate(args) => generate::run(&args, cli::definition()),
    }?;
    Ok(ExitCode::SUCCESS)
}
