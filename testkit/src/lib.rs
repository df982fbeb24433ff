//! Real branch traces for tests and benchmarks, on machines that cannot record branch stacks.
//!
//! A program runs under qemu-user, whose log gives every taken branch. The trace can then be
//! written in each of the forms that perf2bolt and llvm-profgen read.
//!
//! It also has the [`harness`] of the program's tests, and makes the scripts that they run.

mod branch;
mod elf;
mod executable;
pub mod harness;
mod perf;
mod qemu;
mod script;
mod text;

use std::path::Path;

use anyhow::{Context, Result};

pub use executable::{copy_program, write_script};
pub use perf::{PerfOptions, write_processes};
pub use script::ScriptOptions;

use branch::Branch;
use elf::Program;

/// Every branch that one run of a program took, in order.
#[derive(Debug)]
pub struct Trace {
    program: Program,
    /// Run-time address less link-time address, in the program itself.
    bias: u64,
    branches: Vec<Branch>,
}

impl Trace {
    /// Runs a single-threaded x86-64 or AArch64 program, which must exit with status 0.
    /// Its standard output is discarded.
    pub fn record(program: &Path, args: &[&str]) -> Result<Trace> {
        let record = || -> Result<Trace> {
            let elf = Program::read(program)?;
            let log = qemu::run(program, args, elf.machine)?;
            Ok(Trace {
                bias: log.start_code.wrapping_sub(elf.first_code_address()?),
                program: elf,
                branches: log.branches,
            })
        };
        record().with_context(|| format!("cannot trace {}", program.display()))
    }
}
