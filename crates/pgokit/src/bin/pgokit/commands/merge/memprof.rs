//! The flags of `merge` for MemProf profiles.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_profdata::IndexedVersion;
use pgokit_profdata::memprof::{MemProfOptions, MemProfVersion, ProfiledBinary};
use pgokit_profdata::merge::Merged;

use crate::flags::debug_files;
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

const MEMPROF: &str = "MemProf";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// The unstripped binary that wrote the raw MemProf profiles. Repeat it for libraries that are
    /// not found by themselves
    #[arg(long, value_name = "BINARY", help_heading = MEMPROF)]
    profiled_binary: Vec<PathBuf>,

    /// The MemProf version to write, 2 to 4 [default: one that suits the indexed version]
    #[arg(long, value_name = "N", value_parser = parse_version, help_heading = MEMPROF)]
    memprof_version: Option<MemProfVersion>,

    /// Keep every measurement of an allocation, and not just the four that a compiler uses
    #[arg(long, help_heading = MEMPROF)]
    memprof_full_schema: bool,

    /// Mark each allocation context as cold or not at random, to test a compiler
    #[arg(long, help_heading = MEMPROF)]
    memprof_random_hotness: bool,

    /// The seed for --memprof-random-hotness; 0 takes one from the clock
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = MEMPROF)]
    memprof_random_hotness_seed: u32,
}

fn parse_version(text: &str) -> Result<MemProfVersion, String> {
    let (oldest, newest) = MemProfVersion::WRITABLE.into_inner();
    let version = text.parse().ok().and_then(MemProfVersion::new);
    version.ok_or_else(|| format!("versions {oldest} to {newest} can be written"))
}

/// Reads what `--profiled-binary` names: a binary, and then libraries.
pub(crate) fn profiled_binary(
    paths: &[PathBuf],
    output: &Path,
    debug_files: &debug_files::Args,
) -> Result<Option<ProfiledBinary>, Failure> {
    paths.iter().try_for_each(|path| files::protect_input(path, output))?;
    let Some((first, libraries)) = paths.split_first() else { return Ok(None) };
    let mut binary =
        ProfiledBinary::read(&debug_files.open(first)?).map_err(|it| it.in_file(first))?;
    for path in libraries {
        binary.add_library(&debug_files.open(path)?).map_err(|error| error.in_file(path))?;
    }
    Ok(Some(binary))
}

/// Names the libraries whose frames are missing from the profiles that have been read.
pub(crate) fn warn_of_unlisted_libraries(binary: Option<&ProfiledBinary>) {
    for path in binary.into_iter().flat_map(ProfiledBinary::unlisted_libraries) {
        diagnostics::warning(format_args!(
            "{}: no profile lists its build id, so no stack has its frames; name the build that \
             ran in another --profiled-binary",
            path.display()
        ));
    }
}

impl Args {
    pub(super) fn binary(
        &self,
        output: &Path,
        debug_files: &debug_files::Args,
    ) -> Result<Option<ProfiledBinary>, Failure> {
        profiled_binary(&self.profiled_binary, output, debug_files)
    }

    /// Refuses a version that the compiler of this indexed version would reject.
    pub(super) fn check_compiler(&self, indexed: IndexedVersion) -> Result<(), Failure> {
        if self.memprof_version.is_some_and(|version| !version.is_read_with(indexed)) {
            let message = "the compiler that the output is for cannot read that --memprof-version";
            return Err(Failure::new(message, "leave the flag out"));
        }
        Ok(())
    }

    pub(super) fn apply(&self, merged: &mut Merged) {
        merged.memprof_options =
            MemProfOptions { version: self.memprof_version, full_schema: self.memprof_full_schema };
        if self.memprof_random_hotness {
            let seed = match self.memprof_random_hotness_seed {
                0 => SystemTime::UNIX_EPOCH.elapsed().map_or(1, |time| time.as_secs() as u32),
                seed => seed,
            };
            diagnostics::note(format_args!("random hotness seed = {seed}"));
            merged.randomize_hotness(seed);
        }
    }
}
