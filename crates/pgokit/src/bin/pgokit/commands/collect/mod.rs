//! `pgokit collect`.

mod messages;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use pgokit_profdata::merge::MergeOptions;
use pgokit_profdata::{CorrelationSource, Correlator, IndexedVersion};
use pgokit_workflow::collect::{self, Event, Options, WatchOptions};
use pgokit_workflow::shapes::Sources;

use crate::flags::indexed_version;
use crate::output::diagnostics::{Failure, Warnings};
use crate::output::files;

/// As many as `merge` prints by default.
const CORRELATION_WARNINGS: usize = 5;
const WATCHING: &str = "Watching a folder";
const MERGING: &str = "Merging, as by the flags of merge";

const EXAMPLES: &str = "\
Examples:
  pgokit collect -o suite.profdata -- ctest -j8
  pgokit collect --watch /srv/profiles -o fleet.profdata";

/// Merge profiles as they are written, and delete them to save disk space
///
/// It either runs a command, such as a test suite, or watches a folder into which profiles arrive.
/// With a command, the exit status is that command's.
///
/// See docs/collect.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The command to run, with LLVM_PROFILE_FILE set
    #[arg(last = true, value_name = "COMMAND")]
    #[arg(required_unless_present_any = ["watch", "recover"], conflicts_with = "watch")]
    command: Vec<OsString>,

    /// The profile to write. With --watch, new counts are added to those that it holds
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// The folder to which bad profiles are moved [default: FILE.rejected, or DIR/rejected with
    /// --watch]
    #[arg(long, value_name = "FOLDER")]
    rejected: Option<PathBuf>,

    /// The file name to put in LLVM_PROFILE_FILE
    ///
    /// The default gives each process, forked child and library a file of its own. Add %c if every
    /// program is built for LLVM's continuous mode.
    #[arg(long, value_name = "NAME", default_value = collect::PATTERN, value_parser = pattern)]
    #[arg(conflicts_with = "watch")]
    pattern: String,

    /// How long to wait for processes that outlive the command
    #[arg(long, value_name = "SECONDS", default_value = "10", conflicts_with = "watch")]
    #[arg(value_parser = |text: &str| seconds(text, 0.0))]
    wait: Duration,

    /// Finish a run that was killed, failed or stopped waiting, from the folder that it left under
    /// TMPDIR
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["command", "watch"])]
    recover: Option<PathBuf>,

    /// Keep adding the raw profiles or fdata files that arrive in DIR to the output, until stopped
    #[arg(long, value_name = "DIR", help_heading = WATCHING)]
    watch: Option<PathBuf>,

    /// How often to add new files to the output
    #[arg(long, value_name = "SECONDS", default_value = "10")]
    #[arg(value_parser = |text: &str| seconds(text, 0.01))]
    #[arg(conflicts_with_all = ["command", "recover"], help_heading = WATCHING)]
    interval: Duration,

    /// Add the files that are in DIR now, and stop
    #[arg(long, conflicts_with_all = ["command", "recover"], help_heading = WATCHING)]
    once: bool,

    /// Promise that files get their final names only when they are complete. They are then taken
    /// even if pgokit cannot see whether they are still open
    #[arg(long, conflicts_with_all = ["command", "recover"], help_heading = WATCHING)]
    renamed: bool,

    /// Leave out functions that never ran. This suits coverage, but PGO needs those zeros
    #[arg(long, help_heading = MERGING)]
    sparse: bool,

    /// Keep the names of vtables, so that virtual calls show their classes
    #[arg(long, help_heading = MERGING)]
    keep_vtable_symbols: bool,

    /// Take the shapes (control-flow graphs and source lines) from this instrumented program, if it
    /// was built on another machine
    #[arg(long, alias = "binary", value_name = "BINARY", help_heading = MERGING)]
    shapes_from: Vec<PathBuf>,

    /// Leave out the shapes. The profile is smaller, but its control flow cannot be repaired after
    /// edits
    #[arg(long, conflicts_with = "shapes_from", help_heading = MERGING)]
    no_shapes: bool,

    /// The indexed version to write, 7 to 14 [default: one that suits the inputs]
    #[arg(long, value_name = "N", value_parser = indexed_version::parse, help_heading = MERGING)]
    indexed_version: Option<IndexedVersion>,

    /// Ask this clang or rustc which indexed version it uses, and write that one [env:
    /// PGOKIT_FOR_COMPILER]
    #[arg(long, value_name = "PATH", conflicts_with = "indexed_version", help_heading = MERGING)]
    for_compiler: Option<PathBuf>,

    /// For profiles that hold only counters: find their functions in this binary's debug
    /// information
    #[arg(long, value_name = "BINARY", help_heading = MERGING)]
    debug_info: Option<PathBuf>,

    /// For profiles that hold only counters: find their functions in this unstripped binary's
    /// profile sections
    #[arg(long, value_name = "BINARY", conflicts_with = "debug_info", help_heading = MERGING)]
    binary_file: Option<PathBuf>,

    #[command(flatten)]
    debug_files: crate::flags::debug_files::Args,

    /// The number of threads; 0 means one for each core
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

fn seconds(text: &str, least: f64) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (least..=1e6).contains(seconds));
    let advice = || format!("give from {least} to 1000000 seconds, such as 10");
    seconds.map(Duration::from_secs_f64).ok_or_else(advice)
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let (options, mut warnings) = (args.options()?, Warnings::default());
    let report = &mut |event: Event| messages::print(event, args, &mut warnings);
    let status = if let Some(folder) = &args.watch {
        let interval = (!args.once).then_some(args.interval);
        let watching = WatchOptions { interval, renamed: args.renamed };
        collect::watch(folder, &watching, &options, report).map(|()| 0)
    } else if let Some(folder) = &args.recover {
        collect::recover(folder, args.wait, &options, report).map(|()| 0)
    } else {
        let mut command = Command::new(&args.command[0]);
        collect::run(command.args(&args.command[1..]), &args.pattern, args.wait, &options, report)
    };
    Ok(status?.into())
}

impl Args {
    fn options(&self) -> Result<Options, Failure> {
        let source = match (&self.debug_info, &self.binary_file) {
            (Some(path), _) => Some((path, CorrelationSource::DebugInfo)),
            (_, path) => path.as_ref().map(|path| (path, CorrelationSource::Binary)),
        };
        let correlation = source.map(|(path, source)| {
            files::read_correlation(&self.debug_files.open(path)?, source, CORRELATION_WARNINGS)
        });
        let merge = MergeOptions {
            threads: self.num_threads,
            correlator: correlation
                .transpose()?
                .map_or(Correlator::None, |it| Correlator::Fixed(it.into())),
            keep_vtable_names: self.keep_vtable_symbols,
            // The next checkpoint adds to the output.
            keep_all_values: self.watch.is_some(),
            ..Options::merge_defaults()
        };
        let version = match self.indexed_version {
            None => indexed_version::for_compiler(self.for_compiler.as_deref())?,
            chosen => chosen,
        };
        let rejected = match (&self.rejected, &self.watch) {
            (Some(folder), _) => folder.clone(),
            (None, Some(watched)) => watched.join("rejected"),
            (None, None) => self.output.with_added_extension("rejected"),
        };
        let shapes = Sources::named(&self.shapes_from, self.no_shapes)?;
        let (output, sparse) = (self.output.clone(), self.sparse);
        Ok(Options { output, rejected, merge, version, sparse, shapes })
    }

    /// The command that finishes this run from its folder, for a shell.
    fn recovery_command(&self, folder: &Path) -> String {
        let version = self.indexed_version.map(|it| PathBuf::from(it.number().to_string()));
        let values = [
            ("--recover", Some(&folder.into())),
            ("-o", Some(&self.output)),
            ("--rejected", self.rejected.as_ref()),
            ("--indexed-version", version.as_ref()),
            ("--for-compiler", self.for_compiler.as_ref()),
            ("--debug-info", self.debug_info.as_ref()),
            ("--binary-file", self.binary_file.as_ref()),
        ];
        let mut line = "pgokit collect".to_owned();
        let values = values.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
        for (flag, value) in values.chain(self.shapes_from.iter().map(|it| ("--shapes-from", it))) {
            let value = value.to_string_lossy();
            // By itself, a value that starts with a dash would be taken for a flag.
            let separator = if value.starts_with('-') { '=' } else { ' ' };
            line += &format!(" {flag}{separator}{}", shlex::try_quote(&value).unwrap_or_default());
        }
        line.extend(self.no_shapes.then_some(" --no-shapes"));
        line.extend(self.sparse.then_some(" --sparse"));
        line.extend(self.keep_vtable_symbols.then_some(" --keep-vtable-symbols"));
        line
    }
}
