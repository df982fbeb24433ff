//! `pgokit report`.

mod bolt;
mod inputs;
mod instrumentation;
mod sample;
mod types;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use pgokit_base::{input, text};
use pgokit_report::Report;

use self::inputs::Kind;
use crate::diagnostics::{self, Failure};
use crate::files;

/// Write a page that shows an instrumentation, sample, BOLT or type profile
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Profiles of one kind, or folders of them, which are merged
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write the page
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// The program that was profiled: for the stale share, source lines and BOLT's blocks
    #[arg(long, value_name = "FILE")]
    binary: Vec<PathBuf>,
    /// An earlier profile, or a folder of them, to compare with
    #[arg(long, value_name = "OLD")]
    baseline: Vec<PathBuf>,
    /// Folders and jars in which to find Java source lines
    #[arg(long, value_name = "PATH")]
    classpath: Option<std::ffi::OsString>,
    /// The page's heading [default: the names of the inputs]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    if input::is_standard_stream(&args.output) && io::stdout().is_terminal() {
        return Err(Failure::new("cannot show a page on the terminal", "name a file with -o"));
    }
    for path in args.inputs.iter().chain(&args.baseline).chain(&args.binary) {
        files::protect_input(path, &args.output)?;
    }
    let mut report = describe(&args.inputs, args, &args.binary)?;
    report.title = args.title.clone().unwrap_or(report.title);
    if !args.baseline.is_empty() {
        // The binary is today's, and says nothing of the baseline.
        let baseline = describe(&args.baseline, args, &[])?;
        if baseline.kind != report.kind {
            let [old, new] = [&baseline, &report].map(|it| format!("{} ({})", it.title, it.kind));
            let hint = "give --baseline a profile of the same kind";
            return Err(Failure::new(format_args!("cannot compare {old} with {new}"), hint));
        }
        report.compare(baseline);
    }
    report
        .warnings()
        .for_each(|(title, text)| diagnostics::warning(format_args!("{title}: {text}")));
    files::write(&args.output, |out| report.write(out))
}

fn describe(inputs: &[PathBuf], args: &Args, binaries: &[PathBuf]) -> Result<Report, Failure> {
    let paths = inputs::files(inputs, &args.output)?;
    let kind = inputs::kind_of(&paths)?;
    if kind == Kind::Sample && !binaries.is_empty() {
        return Err(Failure::new("--binary is not for sample profiles", "leave it out"));
    }
    if kind != Kind::Instrumentation && binaries.len() > 1 {
        return Err(Failure::new(
            "--binary is given twice",
            "this kind of profile has one program",
        ));
    }
    if kind != Kind::Types && args.classpath.is_some() {
        return Err(Failure::new("--classpath is only for Java type profiles", "leave it out"));
    }
    let binary = binaries.first().map(PathBuf::as_path);
    let mut report = match kind {
        Kind::Instrumentation => instrumentation::describe(&paths, binaries),
        Kind::Sample => sample::describe(&paths),
        Kind::Bolt => bolt::describe(&paths, binary),
        Kind::Types => types::describe(&paths, binary, args.classpath.clone()),
    }?;
    // A page is made to be passed on, so it does not say where its inputs lay.
    let name = |path: &Path| {
        text::printable(path.file_name().unwrap_or(path.as_os_str()).as_encoded_bytes())
    };
    report.title = match inputs {
        [first, _, _, ..] => format!("{} and {} more", name(first), inputs.len() - 1),
        _ => Vec::from_iter(inputs.iter().map(|path| name(path))).join(" and "),
    };
    Ok(report)
}

/// Keeps what readers say for the page, which its reader sees without the terminal.
#[derive(Default)]
struct Remarks(Vec<String>);

impl Remarks {
    const SHOWN: usize = 5;

    fn add(&mut self, remark: impl std::fmt::Display) {
        self.0.push(remark.to_string());
    }

    fn advise(&mut self, warning: &impl std::fmt::Display, hint: Option<&str>) {
        match hint {
            Some(hint) => self.add(format_args!("{warning}; {hint}")),
            None => self.add(warning),
        }
    }

    fn put_in(self, report: &mut Report) {
        const TITLE: &str = "From reading the inputs";
        self.0.iter().take(Self::SHOWN).for_each(|remark| report.warn(TITLE, remark));
        if let more @ 1.. = self.0.len().saturating_sub(Self::SHOWN) {
            report.warn(TITLE, format!("And {more} more like these, which a merge lists."));
        }
    }
}
