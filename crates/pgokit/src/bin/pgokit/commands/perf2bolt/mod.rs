//! `pgokit perf2bolt`.

mod args;

use std::path::{Path, PathBuf};

use pgokit_base::input::{self, Stream};
use pgokit_base::kind::Kind;
use pgokit_base::output;
use pgokit_bolt::Mode;
use pgokit_bolt::convert::{self, Format, Options};

pub(crate) use self::args::Args;
use self::args::ProfileFormat;
use crate::output::diagnostics::{self, Failure, Warnings};
use crate::output::{advice, files};

impl Args {
    fn options(&self) -> Options {
        Options {
            mode: if self.basic_events { Mode::Addresses } else { Mode::Branches },
            text_only: self.pa,
            pid: self.pid,
            max_samples: self.max_samples,
            expects_kernel: self.kernel,
            keep_interrupts: !self.ignore_interrupt_lbr,
            ignore_build_id: self.ignore_build_id,
            allow_stripped: self.allow_stripped,
            allow_empty: self.allow_empty,
            impute_fall_throughs: self.impute_trace_fall_through,
            strict: self.strict,
            threads: if self.no_threads { 1 } else { self.thread_count },
        }
    }

    fn outputs(&self) -> Vec<(&Path, Format)> {
        let format = match self.profile_format {
            ProfileFormat::Fdata => Format::Fdata,
            ProfileFormat::Yaml => Format::Yaml,
            ProfileFormat::Preagg => Format::Preaggregated,
        };
        let outputs = [(&self.output, format), (&self.write_yaml, Format::Yaml)].into_iter();
        outputs.filter_map(|(path, format)| Some((path.as_deref()?, format))).collect()
    }

    /// The binary and the inputs. A shell pattern after `-p` puts inputs among the plain arguments.
    fn binary_and_inputs(&self) -> Result<(&Path, Vec<PathBuf>), Failure> {
        let is_elf = |path: &Path| {
            path.is_file() && Stream::open(path).is_ok_and(|it| it.kind() == Kind::Elf)
        };
        let (binaries, others): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|path| self.files.len() == 1 || is_elf(path));
        let [binary] = binaries[..] else {
            let message = format!("{} of the arguments are ELF files", binaries.len());
            return Err(Failure::new(message, "name the one binary that the profile is for"));
        };
        let listed = self.perfdata.iter().flat_map(|list| files::split_at_commas(list));
        Ok((binary, listed.chain(others.into_iter().cloned()).collect()))
    }
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let (path, inputs) = args.binary_and_inputs()?;
    check_outputs(args, path, &inputs)?;
    let (binary, mut warnings) = (args.debug_files.open(path)?, Warnings::default());
    let warn = &mut |warning| warnings.print(&warning);
    let summary = convert::convert(&binary, &inputs, &args.outputs(), &args.options(), warn);
    diagnostics::note(summary.map_err(failure)?);
    Ok(())
}

fn failure(error: convert::Error) -> Failure {
    match &error {
        convert::Error::Read { .. } => error.into(),
        convert::Error::Empty(_) => {
            let remedy = advice::hint(&error).unwrap_or_default();
            Failure::new(&error, format!("{remedy}; --allow-empty writes it all the same"))
        }
        convert::Error::Write(output) => files::write_failure(&output.path, &output.error),
    }
}

fn check_outputs(args: &Args, binary: &Path, inputs: &[PathBuf]) -> Result<(), Failure> {
    for (output, _) in args.outputs() {
        let mut inputs = inputs.iter().map(PathBuf::as_path).chain([binary]);
        inputs.try_for_each(|input| files::protect_input(input, output))?;
    }
    let (Some(a), Some(b)) = (&args.output, &args.write_yaml) else { return Ok(()) };
    let is_same = input::is_standard_stream(a) && input::is_standard_stream(b)
        || output::destination(a).is_some_and(|file| Some(file) == output::destination(b));
    if is_same && args.profile_format != ProfileFormat::Yaml {
        let message = format!("{}: named for both -o and -w", a.display());
        return Err(Failure::new(message, "give each its own file"));
    }
    Ok(())
}
