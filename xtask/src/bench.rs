//! `cargo xtask bench`: pgokit beside the tools that it replaces, as Markdown tables.
//!
//! Timings depend on the machine, so they are only reported. Wrong output is an error.

mod bolt;
mod collect;
mod fleet;
mod inputs;
mod instructions;
mod merge;
mod optimize;
mod profgen;
mod programs;
mod raw;
mod repair;
mod report;
mod samples;
mod sampling;
mod server;
mod table;
mod tune;
mod types;
mod unshared;

use std::path::{self, PathBuf};
use std::{fs, thread};

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::workspace::Workspace;
use inputs::Cache;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The sets to run [default: all]
    #[arg(value_name = "SET", value_parser = PossibleValuesParser::new(set_names()))]
    sets: Vec<String>,
    /// Where inputs are built and kept [default: target/bench]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Timed runs of each command
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Time this binary instead of a release build of the workspace
    #[arg(long, value_name = "PATH")]
    pgokit: Option<PathBuf>,
}

/// What every benchmark needs.
struct Bench<'a> {
    pgokit: PathBuf,
    cache: Cache,
    runs: u32,
    sets: &'a [String],
}

impl Bench<'_> {
    fn wants(&self, set: &str) -> bool {
        self.sets.is_empty() || self.sets.iter().any(|name| name == set)
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let workspace = Workspace::locate()?;
    let pgokit = match &args.pgokit {
        Some(path) => path::absolute(path)?,
        None => workspace.build_release()?,
    };
    let dir = args.dir.clone().unwrap_or_else(|| workspace.target.join("bench"));
    let bench = Bench { pgokit, cache: Cache::open(&dir)?, runs: args.runs, sets: &args.sets };
    merge::run(&bench)?;
    samples::run(&bench)?;
    profgen::run(&bench)?;
    collect::run(&bench)?;
    fleet::run(&bench)?;
    bolt::run(&bench)?;
    sampling::run(&bench)?;
    sampling::exact::run(&bench)?;
    optimize::run(&bench)?;
    repair::run(&bench)?;
    server::run(&bench)?;
    tune::run(&bench)?;
    report::run(&bench)?;
    types::run(&bench)
}

fn set_names() -> impl Iterator<Item = &'static str> {
    let names = merge::set_names().chain(samples::set_names()).chain(bolt::set_names());
    let names = names.chain(repair::set_names());
    let names = names.chain(sampling::set_names()).chain([sampling::exact::SET, server::SET]);
    names.chain(optimize::set_names()).chain(tune::set_names()).chain([
        profgen::SET,
        collect::SET,
        fleet::SET,
        report::SET,
        types::SET,
    ])
}

/// The processor's name, and how many of its cores this process may use.
fn machine() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(key, _)| key.trim() == "model name")
        .map_or(std::env::consts::ARCH, |(_, value)| value.trim());
    Ok(format!("{model}, {} cores", thread::available_parallelism()?))
}
