//! The options that `cc`, `cargo` and `optimize` share.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::error::ErrorKind;
use pgokit_instrument::{Burst, Sampling};
use pgokit_workflow::instrumentation::Instrumentation;

use crate::output::diagnostics::Failure;
use crate::output::files;

const SEED_VARIABLE: &str = "PGOKIT_SEED";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Mode {
    /// Exact counts while code is cold, and weighted samples once it is hot
    Adaptive,
    /// The first updates of each period, as LLVM's -sampled-instrumentation counts them
    Burst,
    /// The compiler's own instrumentation, which counts everything
    Off,
}

impl Mode {
    pub(crate) fn with_defaults(self, continuous: bool) -> Result<Instrumentation, Failure> {
        let seed = std::env::var(SEED_VARIABLE).ok().map(|text| text.parse()).transpose();
        let seed = seed.map_err(|error| {
            Failure::new(format_args!("{SEED_VARIABLE}: {error}"), "set it to a whole number")
        })?;
        let (sampling, burst, period) = (Some(self), None, None);
        Options {
            sampling,
            burst,
            period,
            seed,
            earlier_profile: None,
            continuous,
            no_shapes: false,
        }
        .resolve()
    }
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How counter updates are sampled [default: adaptive, or burst with --burst or --period]
    #[arg(long, value_enum, value_name = "MODE")]
    sampling: Option<Mode>,
    /// For burst sampling, the updates counted in each period, from 1 to the period [default: 200]
    #[arg(long, value_name = "N")]
    burst: Option<u32>,
    /// For burst sampling, the updates from one burst to the next, up to 4294967295 [default:
    /// 65536]
    #[arg(long, value_name = "N")]
    period: Option<u32>,
    /// For adaptive sampling, a fixed random seed, so that equal runs give equal profiles
    #[arg(long, value_name = "N", env = SEED_VARIABLE)]
    seed: Option<u32>,
    /// For adaptive sampling, a profile of an earlier build. The functions that were cold in it get
    /// exact counters and no second copy, so the build is smaller and quicker
    #[arg(long, value_name = "FILE")]
    earlier_profile: Option<PathBuf>,
    /// Keep the profile live when the program writes or dumps it
    ///
    /// On systems other than Linux, this turns on LLVM's continuous mode. See docs/runtime.md.
    #[arg(long)]
    continuous: bool,
    /// Record no shapes (control-flow graphs and source lines). The profile then cannot be put on
    /// source lines, nor its control flow repaired after edits
    #[arg(long)]
    no_shapes: bool,
}

impl Options {
    pub(crate) fn resolve(&self) -> Result<Instrumentation, Failure> {
        let usage = |message: String| {
            Failure::Usage(clap::Error::raw(ErrorKind::ValueValidation, message + "\n"))
        };
        let sampling = match (self.sampling, self.burst.or(self.period)) {
            (Some(Mode::Burst), _) | (None, Some(_)) => {
                let length = self.burst.unwrap_or(Burst::DEFAULT_LENGTH);
                let burst = Burst::new(length, self.period.unwrap_or(Burst::DEFAULT_PERIOD));
                Some(Sampling::Burst(burst.map_err(|error| usage(error.to_string()))?))
            }
            (Some(_), Some(_)) => {
                let message = "--burst and --period apply only to burst sampling; remove them, \
                               or pass --sampling burst";
                return Err(usage(message.into()));
            }
            (None | Some(Mode::Adaptive), None) => Some(Sampling::Adaptive { seed: self.seed }),
            (Some(Mode::Off), None) => None,
        };
        let mut instrumentation = Instrumentation::new(sampling, self.continuous);
        instrumentation.shapes = !self.no_shapes;
        if let Some(path) = &self.earlier_profile {
            if !matches!(sampling, Some(Sampling::Adaptive { .. })) {
                let message = "--earlier-profile applies only to adaptive sampling; remove it, or \
                               pass --sampling adaptive";
                return Err(usage(message.into()));
            }
            instrumentation.learn_from(&files::read_profile(path)?);
        }
        Ok(instrumentation)
    }
}
