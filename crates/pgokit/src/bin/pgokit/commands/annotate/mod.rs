//! `pgokit annotate`.

mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use pgokit_base::diagnostic::Message;
use pgokit_base::input;
use pgokit_base::phase::Phase;
use pgokit_base::text::printable;
use pgokit_lines::write::{self, Listing};
use pgokit_lines::{Absence, Accuracy, Annotation, Function, Options, Source, Sources};

use crate::output::diagnostics::{self, Failure};
use crate::output::files;

const EXAMPLES: &str = "\
Examples:
  pgokit annotate app.profdata
  pgokit annotate perf.data --binary app --function parse --all-lines
  pgokit annotate app.profdata --format lcov -o lcov.info
  pgokit annotate app.fdata --binary app --format pprof -o app.pb.gz";

const WHERE_SOURCES_ARE: &str = "say where the source is with --source-dir or --source-map";
/// Where Rust's library and its dependencies were built. Only the first has a component of rustup.
const RUST_LIBRARY: [&str; 2] = ["/rustc/", "/rust/deps/"];
/// How many files a warning names.
const NAMED_FILES: usize = 3;

/// Print the source of the hottest functions, with each line's count
///
/// It reads instrumentation, sample and BOLT profiles, and perf.data. An instrumentation profile
/// needs the shapes that `pgokit cc` and `pgokit cargo` record. The others need --binary, with
/// debug information.
///
/// See docs/annotate.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Profiles of one kind, or folders of them, which are merged
    #[arg(value_name = "PROFILE", required = true)]
    inputs: Vec<PathBuf>,
    /// The program that was profiled, or for an instrumentation profile one of its libraries too
    #[arg(long, value_name = "FILE")]
    binary: Vec<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Where to write it
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Print the N hottest functions, or all for 0 [default: 10]
    #[arg(long, value_name = "N", alias = "top")]
    topn: Option<usize>,
    /// Print only the functions whose name or symbol contains TEXT, even if they never ran
    #[arg(long, value_name = "TEXT")]
    function: Option<String>,
    /// Print every line of a long function and of inlined code, and not just the hot ones
    #[arg(long)]
    all_lines: bool,
    #[command(flatten)]
    sources: crate::flags::sources::Args,
    #[command(flatten)]
    debug_files: crate::flags::debug_files::Args,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The source beside its counts
    Text,
    /// The counts of all lines, branches and functions, for editors and genhtml
    Lcov,
    /// A profile that pprof opens
    Pprof,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let chooses = args.topn.is_some() || args.function.is_some() || args.all_lines;
    if args.format != Format::Text && chooses {
        let message = "--topn, --function and --all-lines are only for --format text";
        return Err(Failure::new(message, "leave them out; the other formats hold every function"));
    }
    let is_seen = input::is_standard_stream(&args.output) && io::stdout().is_terminal();
    if args.format == Format::Pprof && is_seen {
        return Err(Failure::new(
            "cannot show pprof's format on the terminal",
            "name a file with -o",
        ));
    }
    for path in args.inputs.iter().chain(&args.binary) {
        files::protect_input(path, &args.output)?;
    }
    let options = Options {
        with_cold: args.format == Format::Lcov || args.function.is_some(),
        with_definitions: args.format == Format::Lcov,
        with_stacks: args.format == Format::Pprof,
        ..Options::default()
    };
    let annotation = Phase::time("putting the profile on lines", || read::annotate(args, options))?;
    if annotation.weight == 0 && args.format != Format::Lcov {
        let message = format!("{}: it counts nothing in the program", args.inputs[0].display());
        return Err(Failure::new(message, "profile a longer run of it"));
    }
    if let count @ 1.. = annotation.unplaced {
        diagnostics::note(format_args!(
            "{count} of the functions that ran {} left out, for want of shapes or debug \
             information that fit",
            if count == 1 { "is" } else { "are" }
        ));
    }
    let sources = args.sources.sources(args.binary.iter().chain(&args.inputs));
    match args.format {
        Format::Text => text(args, &annotation, &sources),
        Format::Lcov => lcov(args, &annotation, &sources),
        Format::Pprof => {
            let used = annotation.stacks.frames.iter().filter_map(|frame| Some(frame.at?.file));
            let paths = paths(&annotation, find(args, &annotation, used, &sources)?);
            let program = args.binary.first().unwrap_or(&args.inputs[0]);
            let program = program.file_name().unwrap_or_default().to_string_lossy();
            files::write(&args.output, |out| write::pprof(&annotation, &paths, &program, out))
        }
    }
}

fn text(args: &Args, annotation: &Annotation, sources: &Sources) -> Result<(), Failure> {
    let is_wanted = |function: &&Function| match &args.function {
        Some(text) => {
            function.name.contains(text) || String::from_utf8_lossy(&function.symbol).contains(text)
        }
        None => function.weight > 0,
    };
    let top = Some(args.topn.unwrap_or(10)).filter(|&top| top > 0).unwrap_or(usize::MAX);
    let functions = Vec::from_iter(annotation.functions.iter().filter(is_wanted).take(top));
    if let (Some(text), []) = (&args.function, &functions[..]) {
        return Err(Failure::new(
            format_args!("no function with lines has `{text}` in its name"),
            "it may have been inlined; --topn 0 --all-lines prints all the code that ran",
        ));
    }
    let places = functions.iter().flat_map(|it| it.lines.iter().map(|it| it.at).chain([it.start]));
    let sources = &find(args, annotation, places.map(|at| at.file), sources)?;
    let listing = Listing { functions: &functions, sources, all_lines: args.all_lines };
    files::write(&args.output, |out| write::text(annotation, &listing, out))
}

fn lcov(args: &Args, annotation: &Annotation, sources: &Sources) -> Result<(), Failure> {
    let used = annotation.definitions.iter().flat_map(|it| it.lines.iter().map(|it| it.0.file));
    let paths = paths(annotation, find(args, annotation, used, sources)?);
    if paths.iter().all(Option::is_none) {
        return Err(Failure::new(
            "no source file was found, so no line is left",
            WHERE_SOURCES_ARE,
        ));
    }
    // The format has no place to say so.
    let estimated = annotation.functions.iter().filter(|it| it.doubt.is_some() && it.weight > 0);
    match (annotation.accuracy, estimated.count()) {
        (Accuracy::Samples, _) => {
            diagnostics::note("the counts are samples: a line with none may have run")
        }
        (Accuracy::Estimated, _) => diagnostics::note(
            "the counts are estimates, and code with a small count may never have run; \
             for coverage, build with --sampling off",
        ),
        (Accuracy::Exact, 0) => {}
        (Accuracy::Exact, count) => diagnostics::note(format_args!(
            "the counts of {count} of the functions are estimates; --format text marks them"
        )),
    }
    if annotation.accuracy == Accuracy::Exact {
        note_least(annotation, &paths);
    }
    files::write(&args.output, |out| write::lcov(annotation, &paths, out))
}

/// Names the lines of a tracefile whose counts are lower bounds.
fn note_least(annotation: &Annotation, paths: &[Option<PathBuf>]) {
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    for at in annotation.definitions.iter().flat_map(|it| &it.least) {
        if paths[at.file].is_some() {
            files.entry(&annotation.files[at.file].path).or_default().insert(at.line);
        }
    }
    if files.is_empty() {
        return;
    }
    let files = files.iter().map(|(path, lines)| {
        let lines = Vec::from_iter(lines.iter().map(u32::to_string));
        format!("{}:{}", printable(path), lines.join(","))
    });
    diagnostics::note(format_args!(
        "these lines may have run more often, in inlined copies that have no code for them: {}",
        Vec::from_iter(files).join(" ")
    ));
}

type Found = BTreeMap<usize, Result<Source, Absence>>;

/// Reads the files with these indexes, and warns of those that are missing or have changed.
fn find(
    args: &Args,
    annotation: &Annotation,
    indexes: impl Iterator<Item = usize>,
    sources: &Sources,
) -> Result<Found, Failure> {
    let _phase = Phase::start("reading source files");
    let (mut found, mut problems) = (Found::new(), BTreeMap::<_, BTreeSet<_>>::new());
    let mut lacks_library = false;
    for index in BTreeSet::from_iter(indexes) {
        let path = printable(&annotation.files[index].path);
        let mut source = sources.read(&annotation.files[index]);
        let problem = match &mut source {
            Ok(source) => {
                files::protect_input(&source.path, &args.output)?;
                if args.format != Format::Text {
                    source.lines = Vec::new();
                }
                let hint = "its counts may be on the wrong lines; give --source-dir the source as \
                            it was built, or build and profile again";
                source.caution().map(|caution| (caution.to_owned(), hint))
            }
            Err(_) if RUST_LIBRARY.iter().any(|start| path.starts_with(start)) => {
                lacks_library |= path.starts_with(RUST_LIBRARY[0]);
                None
            }
            Err(absence) => Some((absence.to_string(), WHERE_SOURCES_ARE)),
        };
        if let Some(problem) = problem {
            problems.entry(problem).or_default().insert(path);
        }
        found.insert(index, source);
    }
    if lacks_library {
        diagnostics::note(
            "the source of Rust's library was not found; `rustup component add rust-src` installs it",
        );
    }
    let mut warn = diagnostics::printer();
    for ((problem, hint), paths) in problems {
        let named = Vec::from_iter(paths.iter().take(NAMED_FILES).map(String::as_str)).join(", ");
        let message = match paths.len() {
            1 => format!("{named} {problem}"),
            ..=NAMED_FILES => format!("each of {named} {problem}"),
            count => format!("each of {named} and {} more {problem}", count - NAMED_FILES),
        };
        warn(&Message::new(message, hint));
    }
    Ok(found)
}

/// Where each of the annotation's files is.
fn paths(annotation: &Annotation, mut found: Found) -> Vec<Option<PathBuf>> {
    (0..annotation.files.len()).map(|index| Some(found.remove(&index)?.ok()?.path)).collect()
}
