//! The benchmark of the Spark job: its CPU time for each input.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Bench, inputs, machine};
use crate::process;
use crate::workspace::Workspace;

pub(super) const SET: &str = "fleet";

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(SET) {
        return Ok(());
    }
    let workspace = Workspace::locate()?;
    let python = env::var_os("PYSPARK_PYTHON")
        .map_or_else(|| workspace.target.join("tools/spark/bin/python"), PathBuf::from);
    ensure!(
        python.exists(),
        "{} does not exist; run `cargo xtask test --test shards`, which installs PySpark, or set \
         PYSPARK_PYTHON to the path of a Python that has it",
        python.display()
    );
    let mut command = Command::new(python);
    command.current_dir(workspace.root.join("contrib/spark"));
    command.args(["-B", "-m", "tests.benchmark"]).arg(&bench.pgokit);
    for files in [inputs::rust_pgo(&bench.cache)?, inputs::many_rust_pgo(&bench.cache)?] {
        command.arg(files.first().and_then(|file| file.parent()).context("a set is empty")?);
    }
    eprintln!("Measuring {SET}");
    println!("{}\n", process::read(&mut command)?);
    println!("{}. One run of each job, whose output equalled a direct merge.", machine()?);
    Ok(())
}
