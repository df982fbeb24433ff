//! `pgokit report`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::input;
use pgokit_base::phase::Phase;
use pgokit_receivers::load;
use pgokit_report::{
    Inputs, ProfileKind as Kind, Remarks, Report, bolt, instrumentation, sample, types,
};

use crate::output::diagnostics::{self, Failure};
use crate::output::{advice, files};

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
    #[command(flatten)]
    debug_files: crate::flags::debug_files::Args,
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
        Phase::time("comparing", || report.compare(baseline));
    }
    report
        .warnings()
        .for_each(|(title, text)| diagnostics::warning(format_args!("{title}: {text}")));
    files::write(&args.output, |out| report.write(out))
}

fn describe(inputs: &[PathBuf], args: &Args, binaries: &[PathBuf]) -> Result<Report, Failure> {
    let _phase = Phase::start("reading and describing the profiles");
    let Inputs { files, kind, title } =
        Inputs::find(inputs, &args.output, &mut diagnostics::printer())?;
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
    let binaries = binaries.iter().map(|path| args.debug_files.open(path));
    let binaries = &binaries.collect::<Result<Vec<_>, _>>()?;
    let binary = binaries.first();
    let mut remarks = Remarks::new(advice::hint);
    let warn = &mut |warning: &dyn Diagnostic| remarks.add(warning);
    let report = match kind {
        Kind::Instrumentation => instrumentation::read(&files, binaries, warn),
        Kind::Sample => sample::read(&files, warn),
        Kind::Bolt => bolt::read(&files, binary, warn),
        Kind::Types => {
            let classpath = args.classpath.as_deref();
            types::read(&files, load::Options { classpath, ..Default::default() }, binary, warn)
        }
    };
    let mut report =
        report.inspect_err(|_| remarks.texts().iter().for_each(diagnostics::warning))?;
    remarks.put_in(&mut report);
    report.title = title;
    Ok(report)
}
