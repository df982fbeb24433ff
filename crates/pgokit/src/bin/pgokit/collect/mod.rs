//! `pgokit collect`.

mod bolt;
mod command;
mod sum;
mod watch;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use pgokit_base::{input, output};
use pgokit_profdata::IndexedVersion;
use pgokit_workflow::collect;

use self::sum::{Rejection, Settings};
use crate::diagnostics::{self, Failure};
use crate::{files, indexed_version};

const WATCHING: &str = "Watching a folder";
const MERGING: &str = "Merging, as by the flags of merge";

/// Merge profiles as they are written, and delete them
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The command to run, with LLVM_PROFILE_FILE set
    #[arg(last = true, value_name = "COMMAND")]
    #[arg(required_unless_present = "watch", conflicts_with = "watch")]
    command: Vec<OsString>,

    /// Where to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Where bad profiles go [default: FILE.rejected, or DIR/rejected]
    #[arg(long, value_name = "FOLDER")]
    rejected: Option<PathBuf>,

    /// The file name in LLVM_PROFILE_FILE; add %c if every program is built for continuous mode
    #[arg(long, value_name = "NAME", default_value = command::PATTERN, value_parser = pattern)]
    #[arg(conflicts_with = "watch")]
    pattern: String,

    /// Add the raw profiles or fdata that arrive in DIR to the output, until stopped
    #[arg(long, value_name = "DIR", help_heading = WATCHING)]
    watch: Option<PathBuf>,

    /// The time from one checkpoint to the next
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    #[arg(conflicts_with = "command", help_heading = WATCHING)]
    interval: Duration,

    /// Take what is there now, and stop
    #[arg(long, conflicts_with = "command", help_heading = WATCHING)]
    once: bool,

    /// Files get their names only when complete, so take even those whose writers cannot be seen
    #[arg(long, conflicts_with = "command", help_heading = WATCHING)]
    renamed: bool,

    /// Leave out functions that never ran; for coverage, not for PGO
    #[arg(long, help_heading = MERGING)]
    sparse: bool,

    /// Keep the names of vtables
    #[arg(long, help_heading = MERGING)]
    keep_vtable_symbols: bool,

    /// The indexed version to write, 7 to 14 [default: one that suits the inputs]
    #[arg(long, value_name = "N", value_parser = indexed_version::parse, help_heading = MERGING)]
    indexed_version: Option<IndexedVersion>,

    /// Write the indexed version that this clang or rustc uses [env: PGOKIT_FOR_COMPILER]
    #[arg(long, value_name = "PATH", conflicts_with = "indexed_version", help_heading = MERGING)]
    for_compiler: Option<PathBuf>,

    /// Take the functions from this binary's debug information
    #[arg(long, value_name = "BINARY", help_heading = MERGING)]
    debug_info: Option<PathBuf>,

    /// Take the functions from this unstripped binary's profile sections
    #[arg(long, value_name = "BINARY", conflicts_with = "debug_info", help_heading = MERGING)]
    binary_file: Option<PathBuf>,

    /// Number of threads; 0 is one for each core
    #[arg(short = 'j', long, value_name = "N", default_value_t = 0, help_heading = MERGING)]
    num_threads: usize,
}

fn pattern(text: &str) -> Result<String, &'static str> {
    let is_seen = !text.starts_with('.') && !text.ends_with(".tmp") && !text.contains('/');
    // Otherwise programs empty each other's files.
    let is_distinct = text
        .split('%')
        .skip(1)
        .any(|it| it.trim_start_matches(char::is_numeric).starts_with(['p', 'm']));
    if !(is_seen && is_distinct) {
        return Err(
            "give a name with %p or %m, such as %p.profraw, that is neither hidden nor *.tmp",
        );
    }
    Ok(text.to_owned())
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.01..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give from 0.01 to 1000000 seconds, such as 10")
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    // Inputs are deleted, so an output that cannot be written must show before any is.
    let path = &args.output;
    if output::destination(path).is_none() {
        let is_there = path.exists() || input::is_standard_stream(path);
        let cause =
            if is_there { "the output must be a regular file" } else { "its folder is missing" };
        let message = format!("{}: {cause}", path.display());
        return Err(Failure::new(message, "name a file, in a folder that exists"));
    }
    drop(output::stage(path, |_| Ok(())).map_err(|error| files::write_failure(path, &error))?);
    let settings = Settings::new(args)?;
    match &args.watch {
        Some(folder) => watch::run(folder, args, &settings).map(|()| ExitCode::SUCCESS),
        None => command::run(args, &settings),
    }
}

fn set_aside(Rejection { path, cause }: &Rejection, folder: &Path) -> Result<(), Failure> {
    let path = collect::set_aside(path, folder)?;
    diagnostics::warning(format_args!("{}: set aside: {cause}", path.display()));
    Ok(())
}

fn profiles(count: usize) -> String {
    format!("{count} profile{}", if count == 1 { "" } else { "s" })
}
