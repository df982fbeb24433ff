//! Tells instrumented files from others.

use std::path::Path;

use pgokit_gcov::live;

use super::Error;
use super::stage::{Kind, Stage, has_section};
use crate::raw_versions;

/// The section of LLVM's counters, and what it is called on Windows.
pub(super) const COUNTERS: [&str; 2] = ["__llvm_prf_cnts", ".lprfc"];

pub(super) fn has_counters(path: &Path) -> Result<bool, Error> {
    for name in COUNTERS.into_iter().chain([live::LINK_SECTION]) {
        if has_section(path, name)? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Stage {
    /// Whether the program was linked with pgokit's profile runtime.
    pub(super) fn has_runtime(&self) -> Result<bool, Error> {
        has_section(&self.program(), pgokit_instrument::runtime::SECTION)
    }

    /// Whether its counters are GCC's.
    pub(super) fn is_from_gcc(&self) -> Result<bool, Error> {
        self.files().try_fold(false, |found, (_, file)| {
            Ok(found || has_section(&file, live::LINK_SECTION)?)
        })
    }

    /// The instrumented program must have counters, and no other may.
    pub(super) fn check_counters(&self) -> Result<(), Error> {
        let mut counted = None;
        for place in &self.facts.places {
            if has_counters(place)? {
                raw_versions::check_linked(place).map_err(Error::of)?;
                counted = counted.or(Some(place));
            }
        }
        match (self.kind, counted) {
            (Kind::Instrumented, None) => Err(Error::new(
                format!("{}: it has no profile counters", self.facts.invoked.display()),
                "check that the build compiles and links it with $CC or $CXX, and keeps no cache",
            )),
            (Kind::Plain | Kind::Pgo, Some(place)) => Err(Error::new(
                format!("{}: it holds code from an instrumented build", place.display()),
                "give --clean a command that removes all that the build makes",
            )),
            _ => Ok(()),
        }
    }
}
