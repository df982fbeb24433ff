//! The flags that say where separate debug files are. Every command that takes a binary has them.

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_binary::Binary;
use pgokit_binary::locate::Search;

use crate::output::diagnostics::Failure;

const DEBUG_FILES: &str = "Debug files";

#[derive(Clone, Default, clap::Args)]
#[group(id = "lookup", multiple = true)]
pub(crate) struct Args {
    /// Look under DIR for a stripped binary's debug file [default: /usr/lib/debug]
    #[arg(long, value_name = "DIR", help_heading = DEBUG_FILES)]
    debug_file_directory: Vec<PathBuf>,

    /// Ask the servers in DEBUGINFOD_URLS for debug files
    #[arg(long, help_heading = DEBUG_FILES)]
    debuginfod: bool,
}

impl Args {
    pub(crate) fn search(&self) -> Search {
        Search { directories: self.debug_file_directory.clone(), debuginfod: self.debuginfod }
    }

    pub(crate) fn open(&self, path: &Path) -> Result<Binary, Failure> {
        Ok(Binary::open_with(path, &self.search()).map_err(|error| error.in_file(path))?)
    }
}
