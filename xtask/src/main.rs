//! Development chores, run as `cargo xtask COMMAND`.

#![allow(clippy::print_stdout, clippy::print_stderr)]

mod aarch64_opcodes;
mod bench;
mod dist;
mod llvm_mc;
mod llvm_syntax;
mod measure;
mod process;
mod test;
mod tools;
mod workspace;
mod x86_opcodes;

use clap::Parser;

/// Development chores for pgokit
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install the reference tools that are missing, then run every test
    Test(test::Args),
    /// Time pgokit beside the tool that it replaces
    Bench(bench::Args),
    /// Make a release archive in target/dist
    Dist,
    /// Regenerate the table of LLVM's names for x86-64 opcodes
    X86Opcodes,
    /// Regenerate the table of LLVM's names for AArch64 opcodes
    Aarch64Opcodes,
    /// Regenerate the tables of LLVM's mnemonics, operands and registers
    LlvmSyntax,
    /// Run one program and print what it cost
    #[command(hide = true)]
    Measure(measure::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test(args) => test::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Dist => dist::run(),
        Task::X86Opcodes => x86_opcodes::run(),
        Task::Aarch64Opcodes => aarch64_opcodes::run(),
        Task::LlvmSyntax => llvm_syntax::run(),
        Task::Measure(args) => measure::run(&args),
    }
}
