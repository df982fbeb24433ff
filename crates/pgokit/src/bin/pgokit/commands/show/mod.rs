//! `pgokit show`.

mod bolt;
mod debug_info;
mod gcc;
mod json;
mod memory;
mod sample;
mod sample_json;
mod streamed;
mod text;

use std::path::PathBuf;

use clap::ValueEnum;
use pgokit_base::input::{Stream, companion};
use pgokit_base::kind::{Family, Kind};
use pgokit_profdata::summary::{self, CUTOFF_SCALE, DEFAULT_CUTOFFS, Percentile, Summary};
use pgokit_profdata::{Function, Profile};

use crate::flags::hotness::Hotness;
use crate::flags::sample_flags::{Reading, SAMPLES};
use crate::output::diagnostics::{self, Failure};
use crate::output::files;
use crate::output::naming::Naming;

/// The last of these counts.
const KINDS: [&str; 3] = ["instr", "sample", "memory"];

const FUNCTIONS: &str = "Functions";
const SUMMARY: &str = "Summary";
const DEBUG_INFO: &str = "Debug information";

const EXAMPLES: &str = "\
Examples:
  pgokit show --demangle --topn 10 app.profdata
  pgokit show --function parse --counts app.profdata";

/// Print a profile's summary, functions, counters and values
///
/// It recognises instrumentation profiles, sample profiles, BOLT's fdata and YAML, and GCC's .gcda
/// files. With --instr or --sample, any other kind is an error. When pgokit is called as
/// llvm-profdata, --instr is the default, as in LLVM.
///
/// For an instrumentation profile it prints a summary, and whatever else the flags ask for.
///
/// For a sample profile it prints every function. Only --function, --topn, --hot-func-list,
/// --detailed-summary, --show-prof-sym-list, --demangle, --format and the flags for sample profiles
/// apply. A function there is hot if it has one of the fewest lines that together hold 99% of the
/// samples.
///
/// For a BOLT profile it lists the ten functions with the most branches or samples. Only --topn,
/// --all-functions, --function, --demangle and --format apply.
///
/// See docs/json.md for the fields of the JSON output.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A profile in any format, or a folder of .gcda files; '-' is standard input
    #[arg(required_unless_present = "debug_info")]
    profile: Option<PathBuf>,

    /// The file to write; '-' is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// How to print the result
    #[arg(long, visible_alias = "show-format", default_value = "text")]
    format: ShowFormat,

    /// The same as --format json
    #[arg(long)]
    json: bool,

    /// Demangle C++ and Rust names. --function then matches either spelling
    #[arg(long, conflicts_with = "text")]
    demangle: bool,

    /// The input is an instrumentation profile [default: whatever its content shows]
    #[arg(long, overrides_with_all = KINDS)]
    instr: bool,

    /// The input is a sample profile
    #[arg(long, overrides_with_all = KINDS)]
    sample: bool,

    /// The input is a MemProf profile, which is printed as YAML
    #[arg(long, overrides_with_all = KINDS)]
    memory: bool,

    /// The binary that wrote a raw MemProf profile. Repeat it for libraries that are not found by
    /// themselves
    #[arg(long, value_name = "BINARY")]
    profiled_binary: Vec<PathBuf>,

    /// Show the context-sensitive records, not the ordinary ones
    #[arg(long)]
    showcs: bool,

    /// Show every function
    #[arg(long, help_heading = FUNCTIONS)]
    all_functions: bool,

    /// Show the functions whose name contains TEXT
    ///
    /// In a sample profile, TEXT must be a whole name or MD5 number, which selects the function in
    /// all its contexts, or one context, such as `[main:3 @ parse]`. With --demangle, the name may
    /// leave out the parameters.
    #[arg(long, value_name = "TEXT", help_heading = FUNCTIONS)]
    function: Option<String>,

    /// Show the counters of the selected functions
    #[arg(long, help_heading = FUNCTIONS)]
    counts: bool,

    /// Show the targets of their indirect calls
    #[arg(long, help_heading = FUNCTIONS)]
    ic_targets: bool,

    /// Show the sizes of their memory operations
    #[arg(long, help_heading = FUNCTIONS)]
    memop_sizes: bool,

    /// Show the vtables at their virtual calls
    #[arg(long, help_heading = FUNCTIONS)]
    show_vtables: bool,

    /// Print the selected functions as a text profile, and nothing else
    #[arg(long, help_heading = FUNCTIONS)]
    text: bool,

    /// List the functions that ran, and nothing else
    #[arg(long, help_heading = FUNCTIONS)]
    covered: bool,

    /// Leave out functions whose largest counter is below N
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = FUNCTIONS)]
    value_cutoff: u64,

    /// List only the functions below --value-cutoff
    #[arg(long, help_heading = FUNCTIONS)]
    list_below_cutoff: bool,

    /// List the N functions with the largest counters
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = SUMMARY)]
    topn: usize,

    /// List the functions that a compiler would call hot
    #[arg(long, help_heading = SUMMARY)]
    hot_func_list: bool,

    /// Show how many of the largest counters it takes to make up each share of the total
    #[arg(long, help_heading = SUMMARY)]
    detailed_summary: bool,

    /// The shares for --detailed-summary, in millionths
    #[arg(long, value_name = "N,...", value_delimiter = ',', help_heading = SUMMARY)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(CUTOFF_SCALE)))]
    detailed_summary_cutoffs: Vec<u32>,

    #[command(flatten)]
    hotness: Hotness,

    /// Show the build ids of the binaries that wrote the profile
    #[arg(long, help_heading = SUMMARY)]
    binary_ids: bool,

    /// Show the format's version
    #[arg(long, help_heading = SUMMARY)]
    profile_version: bool,

    /// Show the temporal traces
    #[arg(long, help_heading = SUMMARY)]
    temporal_profile_traces: bool,

    /// Show the functions that a binary's debug information describes, not a profile
    #[arg(long, value_name = "BINARY", help_heading = DEBUG_INFO)]
    debug_info: Option<PathBuf>,

    /// List the symbols that --debug-info finds, or those that a sample profile holds
    #[arg(long, help_heading = DEBUG_INFO)]
    show_prof_sym_list: bool,

    /// How many warnings about debug information to print; 0 means all
    #[arg(long, value_name = "N", default_value_t = 5, help_heading = DEBUG_INFO)]
    max_debug_info_correlation_warnings: usize,

    #[command(flatten)]
    debug_files: crate::flags::debug_files::Args,

    /// List the sections of an extensible binary profile, and nothing else
    #[arg(long, help_heading = SAMPLES)]
    show_sec_info_only: bool,

    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ShowFormat {
    /// The text that llvm-profdata prints
    Text,
    /// JSON
    Json,
    /// YAML, for --debug-info only
    Yaml,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let format = if args.json { ShowFormat::Json } else { args.format };
    for input in args.profile.iter().chain(&args.debug_info) {
        files::protect_input(input, &args.output)?;
    }
    if args.all_functions && args.has_filter() {
        diagnostics::warning("-function argument ignored: showing all functions");
    }
    let path = match (&args.debug_info, &args.profile) {
        (Some(binary), profile) => {
            if let Some(profile) = profile {
                diagnostics::warning(format_args!(
                    "{}: not read, since --debug-info shows the binary",
                    profile.display()
                ));
            }
            return debug_info::run(binary, format, args);
        }
        (None, path) => path.clone().unwrap_or_default(),
    };
    if !(args.memory || args.sample || args.instr) && gcc::is_folder(&path) {
        return gcc::run_on_folder(&path, format, args);
    }
    files::refuse_folder(&path)?;
    if args.memory {
        return memory::run(&path, format, args);
    }
    if args.sample {
        return sample::run(&path, || args.reading.read(&path), format, args);
    }
    if args.instr || companion::exists(&path) {
        return instrumentation(|| files::read_profile(&path), format, args);
    }
    // A pipe can be read only once, so one stream both tells the kind and is parsed.
    let unreadable = |error| Failure::reading(&path, error);
    let mut stream = Stream::open(&path).map_err(unreadable)?;
    let kind = stream.kind_of_opening().map_err(unreadable)?;
    if matches!(kind, Kind::Fdata | Kind::BoltYaml) {
        return bolt::run(&path, stream, format, args);
    }
    if matches!(kind, Kind::GcovCounts | Kind::GccBundle) {
        return gcc::run(&path, stream, format, args);
    }
    let is_samples = kind.family() == Some(Family::Samples);
    let content = match is_samples || pgokit_profdata::may_read(kind) {
        true => stream.read_whole(),
        false => stream.read_head(),
    };
    let content = content.map_err(unreadable)?;
    if is_samples {
        return sample::run(&path, || args.reading.parse(&path, content), format, args);
    }
    instrumentation(move || files::accept_profile(&path, Profile::parse(&content)), format, args)
}

fn instrumentation(
    read: impl FnOnce() -> Result<Profile, Failure>,
    format: ShowFormat,
    args: &Args,
) -> Result<(), Failure> {
    if args.show_prof_sym_list || args.show_sec_info_only {
        let flag = if args.show_prof_sym_list { "prof-sym-list" } else { "sec-info-only" };
        diagnostics::warning(format_args!("--show-{flag} is ignored, since it needs --sample"));
    }
    let profile = match format {
        ShowFormat::Yaml => {
            let message = "YAML output is not supported for instr profiles";
            return Err(Failure::new(message, "use --format json"));
        }
        ShowFormat::Json if args.text => {
            return Err(Failure::new("--text cannot be printed as JSON", "leave one of them out"));
        }
        _ => read()?,
    };
    let view = View::new(&profile, args);
    match format {
        ShowFormat::Json => json::write(&view),
        _ => files::write(&args.output, |out| text::write(&view, out)),
    }
}

impl Args {
    /// llvm-profdata fails on any other kind of profile unless a flag names it, and scripts rely on that.
    pub(crate) fn default_to_instrumentation(&mut self) {
        self.instr = !self.sample && !self.memory;
    }

    fn naming(&self) -> Naming {
        Naming { demangle: self.demangle }
    }

    fn has_filter(&self) -> bool {
        self.function.as_ref().is_some_and(|text| !text.is_empty())
    }

    /// Whether `--all-functions` or `--function` asks for the function.
    fn asks_for(&self, function: Function) -> bool {
        self.all_functions || self.naming().matches(function.name(), self.function.as_deref())
    }

    fn is_below_cutoff(&self, function: Function) -> bool {
        function.max_count() < self.value_cutoff
    }
}

/// What text and JSON both show of a profile.
struct View<'a> {
    args: &'a Args,
    profile: &'a Profile,
    functions: Vec<Function<'a>>,
    summary: Summary,
}

impl<'a> View<'a> {
    fn new(profile: &'a Profile, args: &'a Args) -> Self {
        let functions: Vec<_> = profile.functions_of_pass(args.showcs).collect();
        Self { args, profile, summary: Summary::of(functions.iter().copied()), functions }
    }

    fn cutoffs(&self) -> &[u32] {
        let given = &self.args.detailed_summary_cutoffs[..];
        if given.is_empty() { &DEFAULT_CUTOFFS } else { given }
    }

    fn percentiles(&self) -> Vec<Percentile> {
        self.summary.percentiles(self.cutoffs())
    }

    fn hot_threshold(&self) -> u64 {
        self.args.hotness.threshold(|cutoff| self.summary.threshold(cutoff, self.cutoffs()))
    }

    /// Of the functions that `--value-cutoff` leaves.
    fn ranking(&self) -> Vec<(Function<'a>, u64)> {
        let is_left =
            |&it: &Function| !self.args.list_below_cutoff && !self.args.is_below_cutoff(it);
        summary::ranking(self.functions.iter().copied().filter(is_left))
    }
}
