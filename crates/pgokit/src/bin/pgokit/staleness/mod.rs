//! What `check` and `rebase` share: their inputs and their report.

mod percent;
mod report;

use std::path::PathBuf;

use pgokit_profdata::merge::Merged;
use pgokit_profdata::rebase::Build;
use pgokit_profdata::{Kind, Profile, Warning};

pub(crate) use self::percent::Percent;
pub(crate) use self::report::Report;
use crate::cli::Format;
use crate::diagnostics::{Failure, Warnings};

#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// The stored profile: raw, indexed or text
    pub(crate) profile: PathBuf,

    /// Today's instrumented program, which is not run; repeat it for each instrumented library
    #[arg(long, value_name = "INSTRUMENTED", required = true)]
    pub(crate) binary: Vec<PathBuf>,

    /// List at most N functions [default: 10 in text, all in JSON]
    #[arg(long, value_name = "N")]
    topn: Option<usize>,

    /// How to print
    #[arg(long, default_value = "text", hide_possible_values = true, value_name = "text|json")]
    pub(crate) format: Format,
}

/// The functions of some instrumented files, which must suit a profile of this kind.
pub(crate) fn read_build(paths: &[PathBuf], kind: Kind) -> Result<Build, Failure> {
    let mut build = Build::default();
    for path in paths {
        let failed = |cause: &dyn std::fmt::Display| {
            Failure::complete(format_args!("{}: {cause}", path.display()))
        };
        let file = pgokit_base::input::read(path)
            .map_err(|error| failed(&pgokit_binary::Error::Unreadable(error)))?;
        build.add(&file, kind).map_err(|error| failed(&error))?;
    }
    Ok(build)
}

impl Inputs {
    /// Reads the binaries, for a profile that is read already.
    pub(crate) fn with_build(&self, profile: Profile) -> Result<(Merged, Build), Failure> {
        if profile.functions().all(|function| function.total_count() == 0) {
            return Err(Failure::new(
                format_args!("{}: the profile has no counts", self.profile.display()),
                "train again, and let the instrumented program exit normally",
            ));
        }
        let build = read_build(&self.binary, profile.metadata().kind)?;
        let mut warnings = Warnings::default();
        let merged = Merged::from_profile(profile, &self.profile, &mut |warning| {
            if !matches!(warning, Warning::Omitted { .. }) {
                warnings.print(&warning);
            }
        });
        Ok((merged, build))
    }
}
