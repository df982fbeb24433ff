//! The settings of `optimize`, each of which is both a flag and a key in `pgokit.toml`.

use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ArgAction;
use pgokit_base::input;
use pgokit_stale::Percent;
use serde::{Deserialize, Deserializer, de};

use crate::flags::instrumentation::Mode;
use crate::output::diagnostics::Failure;

const FILE: &str = "pgokit.toml";

#[derive(clap::Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Settings {
    /// The shell command that runs the program on typical work. Write {bin} for the program
    #[arg(long, value_name = "COMMAND")]
    pub(super) train: Option<String>,
    /// A shell command to time on the plain and on the optimised program, whose output must agree.
    /// Write {bin} for the program
    #[arg(long, value_name = "COMMAND")]
    pub(super) bench: Option<String>,
    /// How often to time each program [default: 10]
    #[arg(long, value_name = "N")]
    pub(super) bench_runs: Option<u16>,
    /// A shell command that must succeed on the result [default: the benchmark or the training]
    #[arg(long, value_name = "COMMAND")]
    pub(super) check: Option<String>,
    /// Do not run the training command on the result as a check
    #[arg(long, conflicts_with = "check")]
    pub(super) no_check: bool,
    /// The file or folder that receives the result
    #[arg(short, long, value_name = "PATH")]
    pub(super) output: Option<PathBuf>,
    /// Write a page that explains the run, and what limits its gain
    ///
    /// It has each stage's time and size, how the profile fitted, hot code that had no counters, and
    /// the compiler's remarks on the hot lines. It may cost one more build and one more run of the
    /// program. See docs/optimize-report.md.
    #[arg(long, value_name = "FILE")]
    pub(super) report: Option<PathBuf>,
    /// Leave the text of the source files out of that page
    #[arg(long)]
    pub(super) no_source: bool,
    /// Use these profiles, or folders of them, in place of a training run
    ///
    /// They may also be sample profiles, or perf recordings together with the program that was
    /// recorded. See docs/autofdo.md.
    #[arg(long = "use", value_name = "PATH", num_args = 1..)]
    #[serde(rename = "use", deserialize_with = "one_or_many")]
    pub(super) profiles: Vec<PathBuf>,
    /// Fail if the compiler applies less than this share of the profile's counts
    #[arg(long, value_name = "PERCENT")]
    #[serde(deserialize_with = "percent")]
    pub(super) min_match: Option<Percent>,
    /// How the training run is measured [default: off]
    #[arg(long, value_enum, value_name = "MODE")]
    pub(super) sampling: Option<Sampling>,
    /// On systems other than Linux, keep the counters in the profile file while the program runs
    #[arg(long)]
    pub(super) continuous: bool,
    /// Where the phases keep their work [default: target/pgokit/optimize, or .pgokit with --build]
    #[arg(long, value_name = "DIR")]
    pub(super) work_dir: Option<PathBuf>,

    /// For a project that is not Cargo's, the shell command that builds it with $CC and $CXX
    #[arg(long, value_name = "COMMAND", help_heading = "Building")]
    pub(super) build: Option<String>,
    /// With --build, the path of the program that it makes. With Cargo, the name of the binary
    #[arg(long, value_name = "PATH|NAME", help_heading = "Building")]
    pub(super) bin: Option<String>,
    /// A shell command to run before each --build, if the build would otherwise keep old objects
    #[arg(long, value_name = "COMMAND", help_heading = "Building")]
    pub(super) clean: Option<String>,
    /// The Cargo package
    #[arg(short, long, value_name = "NAME", help_heading = "Building")]
    pub(super) package: Option<String>,
    /// The Cargo features to turn on
    #[arg(short = 'F', long, value_name = "LIST", action = ArgAction::Append, help_heading = "Building")]
    #[serde(deserialize_with = "one_or_many")]
    pub(super) features: Vec<String>,
    /// The Cargo profile [default: release]
    #[arg(long, value_name = "NAME", help_heading = "Building")]
    pub(super) profile: Option<String>,
    /// More arguments for `cargo build`
    #[arg(last = true, value_name = "CARGO_ARGS")]
    pub(super) cargo_args: Vec<String>,

    /// Try the other flags of this group and BOLT, and deliver the build that runs --bench fastest
    #[arg(long, overrides_with = "no_tune", help_heading = "Tuning")]
    pub(super) tune: bool,
    /// Do not search, whatever pgokit.toml says
    #[arg(long, help_heading = "Tuning")]
    #[serde(skip)]
    pub(super) no_tune: bool,
    /// How long the search may take, in seconds or as in 20m or 2h [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Tuning")]
    #[serde(deserialize_with = "budget")]
    pub(super) tune_budget: Option<Duration>,
    /// With --build, use this C compiler in place of $CC for every build but the plain one
    #[arg(long, value_name = "PROGRAM", help_heading = "Tuning")]
    pub(super) compiler: Option<String>,
    /// Add link-time optimisation
    #[arg(long, value_enum, value_name = "KIND", help_heading = "Tuning")]
    pub(super) lto: Option<Lto>,
    /// With Cargo, the number of codegen units
    #[arg(long, value_name = "N", help_heading = "Tuning")]
    pub(super) codegen_units: Option<NonZeroU32>,
    /// With clang, train a second time, with counters in the inlined code
    #[arg(long, help_heading = "Tuning")]
    pub(super) second_pass: bool,
    /// With clang and --lto, promote virtual calls by comparing vtables
    #[arg(long, help_heading = "Tuning")]
    pub(super) vtables: bool,

    /// After PGO, profile the program again and rewrite it with llvm-bolt
    #[arg(long, overrides_with = "no_bolt", help_heading = "BOLT")]
    pub(super) bolt: bool,
    /// Stop at PGO, whatever pgokit.toml says
    #[arg(long, help_heading = "BOLT")]
    #[serde(skip)]
    pub(super) no_bolt: bool,
    /// Use BOLT alone; with no build, --bin is then the path of a finished program
    #[arg(long, conflicts_with = "no_bolt", help_heading = "BOLT")]
    pub(super) no_pgo: bool,
    /// Use these recordings or BOLT profiles of the PGO program, in place of a training run for
    /// BOLT
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "BOLT")]
    #[serde(deserialize_with = "one_or_many")]
    pub(super) bolt_profile: Vec<PathBuf>,
    /// Use BOLT's instrumentation even if perf can record branches on this machine
    #[arg(long, help_heading = "BOLT")]
    pub(super) bolt_instrument: bool,
    /// One more argument for llvm-bolt
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, help_heading = "BOLT")]
    #[serde(deserialize_with = "one_or_many")]
    pub(super) bolt_arg: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Sampling {
    /// Exact counts while code is cold, and weighted samples once it is hot
    Adaptive,
    /// The first updates of each period, as LLVM's -sampled-instrumentation counts them
    Burst,
    /// The compiler's own instrumentation, which counts everything
    Off,
    /// No instrumentation: perf samples a build with debug information (AutoFDO)
    Perf,
}

impl Sampling {
    /// `None` if there are no counters.
    pub(super) fn of_counters(self) -> Option<Mode> {
        match self {
            Self::Adaptive => Some(Mode::Adaptive),
            Self::Burst => Some(Mode::Burst),
            Self::Off => Some(Mode::Off),
            Self::Perf => None,
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Lto {
    Thin,
    Full,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    optimize: Settings,
}

impl Settings {
    /// Those in `path`, or else in the working folder's file, if there is one.
    pub(super) fn read(path: Option<&Path>) -> Result<Self, Failure> {
        let name = path.unwrap_or(FILE.as_ref());
        let failure = |cause: &dyn std::fmt::Display, hint| {
            Failure::new(format_args!("{}: {}", name.display(), cause.to_string().trim_end()), hint)
        };
        let bytes = match input::read(name) {
            Err(error) if error.kind() == ErrorKind::NotFound && path.is_none() => {
                Default::default()
            }
            read => read.map_err(|error| failure(&error, "check the path and its permissions"))?,
        };
        let text = str::from_utf8(&bytes).map_err(|error| failure(&error, "save it as UTF-8"))?;
        let hint = "the keys go under [optimize], and are the flags of `pgokit optimize --help`";
        Ok(toml::from_str::<File>(text).map_err(|error| failure(&error, hint))?.optimize)
    }

    /// Takes from `file` each setting that has no flag.
    pub(super) fn or(self, file: Self) -> Self {
        fn list<T>(flags: Vec<T>, file: Vec<T>) -> Vec<T> {
            if flags.is_empty() { file } else { flags }
        }
        Self {
            train: self.train.or(file.train),
            bench: self.bench.or(file.bench),
            bench_runs: self.bench_runs.or(file.bench_runs),
            no_check: self.no_check || file.no_check && self.check.is_none(),
            check: self.check.or(file.check.filter(|_| !self.no_check)),
            tune: self.tune || file.tune && !self.no_tune,
            no_tune: self.no_tune,
            tune_budget: self.tune_budget.or(file.tune_budget),
            compiler: self.compiler.or(file.compiler),
            lto: self.lto.or(file.lto),
            codegen_units: self.codegen_units.or(file.codegen_units),
            second_pass: self.second_pass || file.second_pass,
            vtables: self.vtables || file.vtables,
            no_pgo: self.no_pgo || file.no_pgo && !self.no_bolt,
            output: self.output.or(file.output),
            report: self.report.or(file.report),
            no_source: self.no_source || file.no_source,
            profiles: list(self.profiles, file.profiles),
            min_match: self.min_match.or(file.min_match),
            sampling: self.sampling.or(file.sampling),
            continuous: self.continuous || file.continuous,
            work_dir: self.work_dir.or(file.work_dir),
            build: self.build.or(file.build),
            bin: self.bin.or(file.bin),
            clean: self.clean.or(file.clean),
            package: self.package.or(file.package),
            features: list(self.features, file.features),
            profile: self.profile.or(file.profile),
            cargo_args: list(self.cargo_args, file.cargo_args),
            bolt: self.bolt || file.bolt && !self.no_bolt,
            no_bolt: self.no_bolt,
            bolt_profile: list(self.bolt_profile, file.bolt_profile),
            bolt_instrument: self.bolt_instrument || file.bolt_instrument,
            bolt_arg: list(self.bolt_arg, file.bolt_arg),
        }
    }
}

fn one_or_many<'de, D: Deserializer<'de>, T: From<String>>(input: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or an array of strings")]
    enum Strings {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Strings::deserialize(input)? {
        Strings::One(one) => vec![one.into()],
        Strings::Many(many) => many.into_iter().map(T::from).collect(),
    })
}

/// A value that may be written with or without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or a string")]
enum Written {
    Number(f64),
    Text(String),
}

impl Written {
    fn text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }
}

fn percent<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Percent>, D::Error> {
    Written::deserialize(input)?.text().parse().map(Some).map_err(de::Error::custom)
}

fn budget<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    duration(&Written::deserialize(input)?.text()).map(Some).map_err(de::Error::custom)
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
    let in_seconds = text.trim().parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    let time = in_seconds.or_else(|| humantime::parse_duration(text).ok());
    time.filter(|time| !time.is_zero() && *time <= LONGEST)
        .ok_or("expected a time of up to a year, such as 90s, 20m or 2h")
}
