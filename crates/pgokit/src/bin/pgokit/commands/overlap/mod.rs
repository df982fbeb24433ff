//! `pgokit overlap`.

mod json;
mod sample;

use std::io::{self, Write};
use std::path::PathBuf;

use pgokit_profdata::Function;
use pgokit_profdata::overlap::{Comparison, Figures, Overlap, overlap};

use crate::flags::format::Format;
use crate::flags::hotness::Hotness;
use crate::flags::sample_flags::{Reading, SAMPLES};
use crate::output::diagnostics::{self, Failure, Warnings};
use crate::output::files;
use crate::output::naming::Naming;

const EXAMPLES: &str = "\
Examples:
  pgokit overlap yesterday.profdata today.profdata
  pgokit overlap --sample yesterday.prof today.prof";

/// Measure how alike two profiles are, from 0% to 100%
///
/// For instrumentation profiles, each count is taken as a share of its profile's total. The overlap
/// is the sum of the smaller share of each pair.
///
/// Sample profiles get two measures. Their similarity compares shares, so a longer run of the same
/// work is 100% similar. Their overlap compares counts: it is the sum of the smaller count of each
/// pair, divided by the sum of the larger. The two profiles must agree on whether they have
/// pseudo-probes and contexts. An MD5 name matches its symbol.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The first profile, such as an older one
    base: PathBuf,

    /// The profile to compare with it
    test: PathBuf,

    /// The file to write; '-' is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// How to print the result
    #[arg(long, visible_alias = "show-format", default_value = "text")]
    format: Format,

    /// Demangle C++ and Rust names
    #[arg(long)]
    demangle: bool,

    /// Compare the context-sensitive records, not the ordinary ones
    #[arg(long)]
    cs: bool,

    /// Also compare each function whose name contains TEXT
    ///
    /// In sample profiles, this also selects a context that contains TEXT, and an MD5 name that is
    /// its hash.
    #[arg(long, value_name = "TEXT")]
    function: Option<String>,

    /// Also compare each function that has a counter, or a line, with a count of at least N in TEST
    #[arg(long, value_name = "N")]
    value_cutoff: Option<u64>,

    /// The inputs are instrumentation profiles (the default)
    #[arg(long, overrides_with = "sample")]
    instr: bool,

    /// The inputs are sample profiles
    #[arg(long, overrides_with = "instr")]
    sample: bool,

    /// Also compare each function that is in both profiles and whose similarity is below N
    /// millionths
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = SAMPLES)]
    similarity_cutoff: u64,

    #[command(flatten)]
    reading: Reading,

    #[command(flatten)]
    hotness: Hotness,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    for path in [&args.base, &args.test] {
        files::protect_input(path, &args.output)?;
        files::refuse_folder(path)?;
    }
    if args.sample {
        return sample::run(args);
    }
    let (base, test) = (files::read_profile(&args.base)?, files::read_profile(&args.test)?);
    if let Err(conflict) = base.metadata().kind.check_agrees(test.metadata().kind) {
        diagnostics::warning(format_args!(
            "{} has {} and {} has {}, so their counters mean different things",
            args.base.display(),
            conflict.first,
            args.test.display(),
            conflict.second
        ));
    }
    let naming = Naming { demangle: args.demangle };
    let detailed = |function: Function| {
        args.value_cutoff.is_some_and(|cutoff| function.max_count() >= cutoff)
            || naming.matches(function.name(), args.function.as_deref())
    };
    let mut warnings = Warnings::default();
    let warn = &mut |warning| warnings.print(&warning);
    let result = overlap((base, &args.base), &test, args.cs, detailed, warn);
    let sums = [(&args.base, result.program.base.edges), (&args.test, result.program.test.edges)];
    let empty = sums.into_iter().find(|&(_, sum)| sum < 1.0);
    if let Some((path, _)) = empty {
        diagnostics::warning(format_args!(
            "Sum of edge counts for profile {} is 0.",
            path.display()
        ));
    }
    match args.format {
        Format::Json => {
            files::write_json(&args.output, &json::instrumentation(args, naming, &result))
        }
        Format::Text if empty.is_some() => files::write(&args.output, |_| Ok(())),
        Format::Text => files::write(&args.output, |out| text(args, naming, &result, out)),
    }
}

fn text(args: &Args, naming: Naming, result: &Overlap, out: &mut dyn Write) -> io::Result<()> {
    for (function, comparison) in &result.functions {
        write!(out, "Function level:\n  Function: ")?;
        out.write_all(&naming.shown(function.name()))?;
        writeln!(out, " (Hash={})", function.cfg_hash().0)?;
        comparison_text(comparison, "edge counters", out)?;
    }
    let (base, test) = (args.base.display(), args.test.display());
    writeln!(out, "Profile overlap information for base_profile: {base} and test_profile: {test}")?;
    writeln!(out, "Program level:")?;
    comparison_text(&result.program, "functions", out)
}

fn comparison_text(comparison: &Comparison, unit: &str, out: &mut dyn Write) -> io::Result<()> {
    let Comparison { compared, overlap, base, test, mismatched, only_in_test } = *comparison;
    writeln!(out, "  # of {unit} overlap: {compared}")?;
    if mismatched.functions > 0 {
        writeln!(out, "  # of {unit} mismatch: {}", mismatched.functions)?;
    }
    if only_in_test.functions > 0 {
        writeln!(out, "  # of {unit} only in test_profile: {}", only_in_test.functions)?;
    }
    for (index, kind) in ["Edge", "IndirectCall", "MemOP", "VTable"].into_iter().enumerate() {
        let of =
            |figures: Figures| index.checked_sub(1).map_or(figures.edges, |k| figures.values[k]);
        if index > 0 && of(base) < 1.0 && of(test) < 1.0 {
            continue;
        }
        writeln!(out, "  {kind} profile overlap: {:.3}%", of(overlap) * 100.0)?;
        if mismatched.functions > 0 {
            let percent = of(mismatched.share) * 100.0;
            writeln!(out, "  Mismatched count percentage ({kind}): {percent:.3}%")?;
        }
        if only_in_test.functions > 0 {
            let percent = of(only_in_test.share) * 100.0;
            writeln!(out, "  Percentage of {kind} profile only in test_profile: {percent:.3}%")?;
        }
        writeln!(out, "  {kind} profile base count sum: {:.0}", of(base))?;
        writeln!(out, "  {kind} profile test count sum: {:.0}", of(test))?;
    }
    Ok(())
}
