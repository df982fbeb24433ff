//! `show --memory`.

use std::path::Path;

use pgokit_profdata::memprof::MemProfFile;

use super::{Args, ShowFormat};
use crate::commands::merge::{profiled_binary, warn_of_unlisted_libraries};
use crate::output::diagnostics::Failure;
use crate::output::files;

pub(super) fn run(path: &Path, format: ShowFormat, args: &Args) -> Result<(), Failure> {
    if format == ShowFormat::Json {
        return Err(Failure::new("JSON output is not supported for MemProf", "use --format yaml"));
    }
    let binary = profiled_binary(&args.profiled_binary, &args.output, &args.debug_files)?;
    let file =
        MemProfFile::read(path, binary.as_ref()).map_err(|error| Failure::reading(path, error))?;
    warn_of_unlisted_libraries(binary.as_ref());
    files::write(&args.output, |out| file.write_yaml(out))
}
