//! `cargo xtask test`: every test, including those that need outside tools.
//!
//! Such a test is marked `#[ignore = "needs ..."]`, so that plain `cargo test` passes without
//! LLVM. It finds its tools on `PATH` by Debian's versioned names, and fails if one is missing.

use std::{env, iter};

use anyhow::Result;

use crate::workspace::Workspace;
use crate::{process, tools};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Arguments for `cargo test`
    #[arg(allow_hyphen_values = true)]
    cargo_args: Vec<String>,
    /// Arguments for the test programs
    #[arg(last = true)]
    test_args: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let workspace = Workspace::locate()?;
    let tools = tools::install_for_tests(&workspace)?;
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(iter::once(tools.programs).chain(env::split_paths(&path)))?;
    let mut cargo = workspace.cargo();
    cargo.env("PATH", path).env("PYSPARK_PYTHON", tools.spark_python);
    process::run(cargo.args(args.cargo_command_line()))
}

impl Args {
    fn cargo_command_line(&self) -> Vec<&str> {
        let mut words = self.cargo_args.iter().map(String::as_str);
        // Once clap has begun to collect values, it takes `--` for one more.
        let for_cargo: Vec<_> = words.by_ref().take_while(|&word| word != "--").collect();
        // `--workspace` would override a choice of packages.
        let selects_packages = for_cargo.iter().any(|word| {
            ["-p", "--package", "--workspace"].iter().any(|flag| word.starts_with(flag))
        });

        let mut line = vec!["test"];
        line.extend((!selects_packages).then_some("--workspace"));
        line.extend(for_cargo);
        line.extend(["--", "--include-ignored"]);
        line.extend(words.chain(self.test_args.iter().map(String::as_str)));
        line
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use crate::Task;

    #[test]
    fn arguments_reach_the_right_side_of_the_separator() {
        for (given, expected) in [
            ("", "test --workspace -- --include-ignored"),
            ("-- --nocapture", "test --workspace -- --include-ignored --nocapture"),
            ("--lib x -- --exact", "test --workspace --lib x -- --include-ignored --exact"),
            ("-p pgokit", "test -p pgokit -- --include-ignored"),
        ] {
            let words = ["xtask", "test"].into_iter().chain(given.split_whitespace());
            let Task::Test(args) = Task::parse_from(words) else { panic!("not the test task") };
            assert_eq!(args.cargo_command_line().join(" "), expected);
        }
    }
}
