//! `pgokit merge-fdata`.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use pgokit_base::text::{os_string, printable};
use pgokit_bolt::merge::{self, Measure, Merged};

use crate::diagnostics::{self, Failure};
use crate::files;
use crate::merge::{files_under, weighted};

/// Add up BOLT profiles, in fdata or YAML
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Profiles, or folders of them, which commas may join; '-' is standard input
    #[arg(value_name = "INPUT", required_unless_present = "weighted_input")]
    inputs: Vec<PathBuf>,

    /// An input whose counts are multiplied by WEIGHT
    #[arg(long, value_name = "WEIGHT,INPUT")]
    weighted_input: Vec<OsString>,

    /// Where to write; '-' is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Do not write merged YAML; fdata is written all the same
    #[arg(short, long)]
    quiet: bool,

    /// List the functions on standard error, largest count first
    #[arg(long, value_name = "COUNT", default_value = "none")]
    print: Listing,

    /// Number of threads; 0 is one for each core
    #[arg(short = 'j', long, value_name = "N", default_value_t = 0)]
    num_threads: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Listing {
    /// No list
    None,
    /// How often each was entered
    Exec,
    /// How often the edges inside each were taken
    Branches,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let merged = merge::merge_weighted(&inputs(args)?, args.num_threads, &mut diagnostics::warning)
        .map_err(|error| Failure::new(&error, error.hint()))?;
    // Scripts that pass -q with fdata still get their profile from LLVM's tool, and rely on it.
    if !(args.quiet && merged.is_yaml()) {
        files::write(&args.output, |out| merged.write(out))?;
    }
    // There is nowhere to report a failure of standard error itself.
    let _ = match args.print {
        Listing::None => Ok(()),
        Listing::Exec => list(&merged, Measure::Executions, "execution"),
        Listing::Branches => list(&merged, Measure::Branches, "total branch"),
    };
    Ok(())
}

/// Each file with its weight: the plain arguments, and then the weighted ones.
fn inputs(args: &Args) -> Result<Vec<(PathBuf, NonZeroU64)>, Failure> {
    let mut inputs = Vec::new();
    if !args.inputs.is_empty() {
        let paths = args.inputs.iter().flat_map(|argument| split_at_commas(argument));
        let files = files_under(paths, &args.output)?;
        inputs.extend(files.into_iter().map(|file| (file, NonZeroU64::MIN)));
    }
    for word in &args.weighted_input {
        let (path, weight) = weighted(word.as_encoded_bytes(), "--weighted-input")?;
        let weight = NonZeroU64::new(weight).unwrap_or(NonZeroU64::MIN);
        inputs.extend(files_under([path], &args.output)?.into_iter().map(|file| (file, weight)));
    }
    Ok(inputs)
}

/// The paths in one argument. A comma may also be part of a path.
pub(crate) fn split_at_commas(argument: &Path) -> Vec<PathBuf> {
    let bytes = argument.as_os_str().as_encoded_bytes();
    if !bytes.contains(&b',') || argument.exists() {
        return vec![argument.to_owned()];
    }
    bytes.split(|&byte| byte == b',').map(|part| os_string(part).into()).collect()
}

fn list(merged: &Merged, measure: Measure, label: &str) -> io::Result<()> {
    let mut out = BufWriter::new(io::stderr().lock());
    writeln!(out, "Functions sorted by {label} count:")?;
    for (count, name) in merged.ranking(measure) {
        writeln!(out, "{} : {count}", printable(name))?;
    }
    out.flush()
}
