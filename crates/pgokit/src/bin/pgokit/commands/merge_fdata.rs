//! `pgokit merge-fdata`.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use pgokit_base::inputs::{self, Input};
use pgokit_base::text::printable;
use pgokit_bolt::merge::{self, Measure, Merged};

use crate::output::diagnostics::{Failure, Warnings};
use crate::output::files;

const EXAMPLES: &str = "\
Example:
  pgokit merge-fdata hosts/ -o app.fdata";

/// Add up BOLT profiles, in fdata or YAML
///
/// The output has the format of the inputs. It is sorted, so it does not depend on their order or
/// on the number of threads.
///
/// All inputs must be of one kind: fdata or YAML, branches or plain samples (`no_lbr`), and with or
/// without `boltedcollection`. It is an error if a YAML function's hash, block count or block
/// hashes differ between inputs. So is a local function that one input calls `f/1` and another
/// `f/file.c/1`, as the YAML of a rewritten binary does. Different build ids give a warning.
///
/// See docs/bolt.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Profiles, or folders of them, separated by spaces or commas; '-' is standard input
    #[arg(value_name = "INPUT", required_unless_present = "weighted_input")]
    inputs: Vec<PathBuf>,

    /// An input whose counts are multiplied by WEIGHT. Counts stop at 2^63 - 1, with a warning
    #[arg(long, value_name = "WEIGHT,INPUT")]
    weighted_input: Vec<OsString>,

    /// The file to write; '-' is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Do not write merged YAML. As in LLVM, fdata is written even with this flag
    #[arg(short, long)]
    quiet: bool,

    /// List the functions on standard error, largest count first
    #[arg(long, value_name = "COUNT", default_value = "none")]
    print: Listing,

    /// The number of threads; 0 means one for each core
    #[arg(short = 'j', long, value_name = "N", default_value_t = 0)]
    num_threads: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Listing {
    /// No list
    None,
    /// By how often each was entered
    Exec,
    /// By how often the branches inside each were taken
    Branches,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let mut warnings = Warnings::default();
    let inputs = inputs(args, &mut warnings)?;
    let merged = merge::merge_weighted(&inputs, args.num_threads, &mut |it| warnings.print(&it))?;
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
fn inputs(args: &Args, warnings: &mut Warnings) -> Result<Vec<Input>, inputs::Error> {
    let plain = args.inputs.iter().flat_map(|argument| files::split_at_commas(argument));
    let mut named = Vec::from_iter(plain.map(Input::new));
    for word in &args.weighted_input {
        named.push(Input::weighted(word.as_encoded_bytes(), "--weighted-input")?);
    }
    inputs::files_under(named, &args.output, &mut |warning| warnings.print(&warning))
}

fn list(merged: &Merged, measure: Measure, label: &str) -> io::Result<()> {
    let mut out = BufWriter::new(io::stderr().lock());
    writeln!(out, "Functions sorted by {label} count:")?;
    for (count, name) in merged.ranking(measure) {
        writeln!(out, "{} : {count}", printable(name))?;
    }
    out.flush()
}
