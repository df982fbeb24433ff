//! Merging files.

use std::path::PathBuf;

use pgokit_profdata::merge::{self, Event, Input, MergeOptions};
use pgokit_profdata::{ReadError, Warning as Internal};

use super::Profile;
use crate::{Error, ErrorKind, Warning};

/// A merge of profile files, of any mixture of formats and versions.
///
/// The result does not depend on the number of threads.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Merge {
    inputs: Vec<Input>,
    threads: usize,
    sparse: bool,
    skip_invalid: bool,
    keep_vtable_names: bool,
}

impl Merge {
    /// Starts a merge with no inputs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file.
    pub fn input(self, path: impl Into<PathBuf>) -> Self {
        self.weighted_input(path, 1)
    }

    /// Adds a file whose counts are multiplied by `weight`, which must be at least 1.
    pub fn weighted_input(mut self, path: impl Into<PathBuf>, weight: u64) -> Self {
        self.inputs.push(Input { path: path.into(), weight });
        self
    }

    /// Sets the number of threads. The default, 0, is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Leaves out functions that never ran. That suits coverage, but not PGO.
    pub fn sparse(self, sparse: bool) -> Self {
        Self { sparse, ..self }
    }

    /// Turns an invalid input from an error into a warning. An empty file is always just a warning.
    pub fn skip_invalid(self, skip_invalid: bool) -> Self {
        Self { skip_invalid, ..self }
    }

    /// Keeps the names of vtables in the result. A compiler does not need them.
    pub fn keep_vtable_names(self, keep_vtable_names: bool) -> Self {
        Self { keep_vtable_names, ..self }
    }

    /// Reads and merges the inputs. [`Profile::warnings`] says what was skipped or lost.
    pub fn run(&self) -> Result<Profile, Error> {
        if let Some(input) = self.inputs.iter().find(|input| input.weight == 0) {
            let error =
                Error::new(ErrorKind::InvalidArgument, "its weight is 0", "give at least 1");
            return Err(error.in_file(&input.path));
        }
        let options = MergeOptions {
            threads: self.threads,
            keep_vtable_names: self.keep_vtable_names,
            ..MergeOptions::default()
        };
        let mut warnings = Vec::new();
        let outcome = merge::merge(&self.inputs, &options, |event| {
            if let Event::Warning(warning) = event {
                warnings.push(Warning::new(warning));
            }
        });
        for warning in warnings.iter().filter(|_| !self.skip_invalid) {
            if let Internal::Skipped { path, error } = &warning.cause
                && !matches!(error, ReadError::Empty)
            {
                return Err(Error::reading(error).in_file(path));
            }
        }
        let mut merged =
            outcome.map_err(|error| Error::of(ErrorKind::Incompatible, &error))?.merged;
        if self.sparse {
            merged.make_sparse();
        }
        Ok(Profile { merged, warnings })
    }
}
