//! The flags that name type profiles, and say how to read them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pgokit_base::inputs::{self, Input};
use pgokit_receivers::filter::Filter;
use pgokit_receivers::load::{self, Loader};

use crate::output::diagnostics::{self, Failure};

#[derive(clap::Args)]
pub(super) struct Options {
    /// Keep only the functions that match: Graal's MethodFilter patterns for Java, and globs for
    /// native names
    #[arg(long, value_name = "PATTERNS")]
    filter: Option<Filter>,
    /// Folders and jars in which to find Java source lines
    #[arg(long, value_name = "PATH")]
    classpath: Option<OsString>,
    /// The instrumented program, in which to find native source lines
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// The JVM's -XX:TypeProfileWidth, from 1 to 8, for a HotSpot dump that does not show it.
    /// `record` runs the JVM with it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=8))]
    pub(super) width: Option<u32>,
    #[command(flatten)]
    debug_files: crate::flags::debug_files::Args,
}

impl Options {
    pub(super) fn loader(&self) -> Result<Loader<'_>, Failure> {
        let binary = self.binary.as_deref().map(|path| self.debug_files.open(path)).transpose()?;
        let options = load::Options {
            filter: self.filter.as_ref(),
            classpath: self.classpath.as_deref(),
            width: self.width,
        };
        Ok(Loader::new(options, binary.as_ref())?)
    }
}

#[derive(clap::Args)]
pub(super) struct Inputs {
    /// HotSpot dumps, LLVM profiles, .iprof files, saved type profiles, or folders of them
    #[arg(value_name = "INPUT", required_unless_present = "weighted_input")]
    inputs: Vec<PathBuf>,
    /// An input whose counts are multiplied by WEIGHT. These are merged after the other inputs
    #[arg(long, value_name = "WEIGHT,INPUT")]
    weighted_input: Vec<OsString>,
}

impl Inputs {
    /// Each file with its weight, in order. A folder's files leave out `output`.
    pub(super) fn files(&self, output: &Path) -> Result<Vec<Input>, Failure> {
        let mut named = Vec::from_iter(self.inputs.iter().map(Input::new));
        for word in &self.weighted_input {
            named.push(Input::weighted(word.as_encoded_bytes(), "--weighted-input")?);
        }
        // Each by itself, so that a folder with no files is an error.
        let files = named.into_iter().map(|input| files_of(input, output));
        let mut files = files.collect::<Result<Vec<_>, _>>()?.concat();
        pgokit_base::input::companion::pair_up(&mut files);
        Ok(files)
    }
}

pub(super) fn files_of(input: Input, output: &Path) -> Result<Vec<Input>, inputs::Error> {
    inputs::files_under([input], output, &mut diagnostics::warning)
}
