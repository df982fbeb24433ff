//! `pgokit order`.

use std::path::PathBuf;

use pgokit_base::symbol::split_file_as_llvm;
use pgokit_profdata::order::Order;

use crate::output::diagnostics::{self, Failure};
use crate::output::{files, printf};

const MACH_O_WARNING: &str = "# Warning: Mach-O may prefix symbols with \"_\" depending on the \
    linkage and this output does not take that into account. Some post-processing may be \
    required before passing to the linker via -order_file.";

const EXAMPLES: &str = "\
Example:
  pgokit order app.profdata -o app.order";

/// Print an order of functions for the linker, for fewer page faults at start-up
///
/// The profile needs temporal traces, which a program writes if it was built with `-mllvm
/// -pgo-temporal-instrumentation`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A profile with temporal traces; '-' is standard input
    profile: PathBuf,

    /// The file to write; '-' is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Set the last N traces aside, and use them to score the order
    #[arg(long, value_name = "N", default_value_t = 0)]
    num_test_traces: usize,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    files::protect_input(&args.profile, &args.output)?;
    let profile = files::read_profile(&args.profile)?;
    let traces = &profile.metadata().traces.kept;
    let (total, tests) = (traces.len(), args.num_test_traces);
    if tests > 0 && tests >= total {
        let message = format!(
            "--num-test-traces must be smaller than the total number of traces: \
             expected: < {total}, actual: {tests}"
        );
        return Err(Failure::new(message, "lower it, or merge the profiles of more runs"));
    }
    if total == 0 {
        diagnostics::warning(format_args!(
            "{}: there are no temporal traces",
            args.profile.display()
        ));
        diagnostics::note("build with -fprofile-generate -mllvm -pgo-temporal-instrumentation");
    }
    let Order { functions, page_fault_area } = Order::of(traces, tests);

    let symbols = profile.symbols();
    files::write(&args.output, |out| {
        writeln!(out, "# Ordered {} functions", functions.len())?;
        if let Some(area) = page_fault_area {
            // Single precision, as in LLVM.
            let area = printf::scientific((area as f32).into());
            writeln!(out, "# Total area under the page fault curve: {area}")?;
        }
        writeln!(out, "{MACH_O_WARNING}")?;
        for function in &functions {
            let name = symbols.get(function).copied().unwrap_or_default();
            // A local function's name starts with its file, which a linker must not see.
            let (file, symbol) = split_file_as_llvm(name);
            if !file.is_empty() {
                out.write_all(&[b"# ", file, b"\n"].concat())?;
            }
            out.write_all(symbol)?;
            writeln!(out)?;
        }
        Ok(())
    })
}
