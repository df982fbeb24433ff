//! `--supplement-instr-with-sample`.

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::WrongKind;
use pgokit_base::text::printable;
use pgokit_profdata::merge::{Input, Merged};
use pgokit_sampleprof::{Profile, SupplementOptions};

use crate::flags::sample_flags::Reading;
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Supplementing with samples")]
pub(super) struct Args {
    /// Correct one instrumentation profile with this sample profile
    ///
    /// A function that is cold in the input, but warm or hot in the samples, has its counters
    /// scaled up until the largest is three times the cold or the hot threshold. The input must
    /// have no weight. Static functions are matched by their file, whether or not either build used
    /// -funique-internal-linkage-names. MD5 names match nothing.
    #[arg(long, value_name = "SAMPLES")]
    supplement_instr_with_sample: Option<PathBuf>,

    /// If more than this share of a function's counters is zero, only mark it as warm or hot, and
    /// do not scale it
    #[arg(long, value_name = "SHARE", default_value_t = 0.7)]
    zero_counter_threshold: f32,

    /// Do not change functions that have fewer than N counters
    #[arg(long, value_name = "N", default_value_t = 10)]
    suppl_min_size_threshold: usize,

    /// A function is cold if no counter is above N; 0 takes N from the profile's summary
    #[arg(long, value_name = "N", default_value_t = 0)]
    instr_prof_cold_threshold: u64,
}

/// The samples, ready to be applied.
pub(super) struct Supplement {
    samples: Profile,
    options: SupplementOptions,
}

impl Args {
    /// Checks the command line and reads the samples, if there are any.
    pub(super) fn prepare(
        &self,
        inputs: &[Input],
        output: &Path,
        merges_samples: bool,
        reading: &Reading,
    ) -> Result<Option<Supplement>, Failure> {
        let Some(path) = &self.supplement_instr_with_sample else { return Ok(None) };
        if merges_samples {
            let message = "-supplement-instr-with-sample can only work with -instr";
            return Err(Failure::new(message, "leave out --sample"));
        }
        let message = match inputs {
            [Input { weight: 1, .. }] => None,
            [_] => Some("expect instr profile doesn't have weight"),
            _ => Some("expect one input to be an instr profile"),
        };
        if let Some(message) = message {
            return Err(Failure::new(message, "merge first, and then supplement the result"));
        }
        files::protect_input(path, output)?;
        let samples = Profile::read(path, reading.options()).map_err(|error| {
            match (&error as &dyn Diagnostic).find::<WrongKind>() {
                Some(kind) if kind.found.family().is_some() => Failure::new(
                    format!("{}: {kind}", path.display()),
                    "give --supplement-instr-with-sample the sample profile, and name the \
                 instrumentation profile as the input",
                ),
                _ => Failure::reading(path, error),
            }
        })?;
        if samples.names.has_hashes() {
            diagnostics::warning(format_args!("{}: MD5 names supplement nothing", path.display()));
            diagnostics::note("make the sample profile without --use-md5");
        }
        let options = SupplementOptions {
            max_zero_share: self.zero_counter_threshold,
            min_counters: self.suppl_min_size_threshold,
            cold_threshold: Some(self.instr_prof_cold_threshold).filter(|&count| count > 0),
        };
        Ok(Some(Supplement { samples, options }))
    }
}

impl Supplement {
    pub(super) fn apply(self, merged: &mut Merged) {
        let ambiguous = self.samples.supplement(merged, self.options);
        for name in &ambiguous {
            diagnostics::warning(format_args!(
                "Static function {} has multiple promoted names, cannot adjust profile.",
                printable(name)
            ));
        }
        if !ambiguous.is_empty() {
            diagnostics::note("build the sampled program with -funique-internal-linkage-names");
        }
    }
}
