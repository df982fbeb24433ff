//! Reading and writing the files that a command line names, with errors that name them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::{Diagnostic, Message};
use pgokit_base::phase::Phase;
use pgokit_base::text::os_string;
use pgokit_base::{input, output};
use pgokit_binary::Binary;
use pgokit_profdata::{Correlation, CorrelationSource, Omission, Profile, ReadError, Warning};

use crate::output::diagnostics::{self, Failure, Warnings};

pub(crate) fn read(path: &Path) -> Result<input::Buffer, Failure> {
    input::read(path).map_err(|error| Failure::reading(path, error))
}

/// Reads a profile to look at, and warns if its values are missing.
pub(crate) fn read_profile(path: &Path) -> Result<Profile, Failure> {
    refuse_folder(path)?;
    accept_profile(path, Profile::read(path))
}

/// For a command that takes one profile, where others take folders too.
pub(crate) fn refuse_folder(path: &Path) -> Result<(), Failure> {
    if input::is_standard_stream(path) || !path.is_dir() {
        return Ok(());
    }
    Err(Failure::new(
        format!("{}: a folder, not a profile", path.display()),
        "merge its files first: `pgokit merge FOLDER -o FILE`, with --sample for sample profiles, \
         or `pgokit merge-fdata` for BOLT's",
    ))
}

/// The same for a profile that the caller has parsed.
pub(crate) fn accept_profile(
    path: &Path,
    parsed: Result<Profile, ReadError>,
) -> Result<Profile, Failure> {
    let profile = parsed.map_err(|error| Failure::reading(path, error))?;
    if profile.metadata().omissions.contains(&Omission::Values) {
        Warnings::default()
            .print(&Warning::Omitted { path: path.to_owned(), what: Omission::Values });
    }
    Ok(profile)
}

/// Reads a binary's descriptions of its counters, and prints up to `max_warnings`
/// of its warnings; 0 means all.
pub(crate) fn read_correlation(
    binary: &Binary,
    source: CorrelationSource,
    max_warnings: usize,
) -> Result<Correlation, Failure> {
    let correlation = Correlation::read(binary, source)?;
    let warnings = correlation.warnings();
    let shown = if max_warnings == 0 { warnings.len() } else { max_warnings.min(warnings.len()) };
    warnings[..shown].iter().for_each(diagnostics::warning);
    if shown < warnings.len() {
        diagnostics::warning(format_args!(
            "Suppressed {} additional warnings",
            warnings.len() - shown
        ));
    }
    Ok(correlation)
}

pub(crate) fn write(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let _phase = Phase::start(format_args!("writing {}", path.display()));
    output::write(path, content).map_err(|error| write_failure(path, &error))
}

pub(crate) fn write_failure(path: &Path, error: &io::Error) -> Failure {
    if error.kind() == io::ErrorKind::BrokenPipe && input::is_standard_stream(path) {
        return Failure::ClosedPipe;
    }
    if let Some(message) = Message::inside(error) {
        return message.clone().in_file(path).into();
    }
    output::WriteError(io::Error::new(error.kind(), error.to_string())).in_file(path).into()
}

pub(crate) fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), Failure> {
    write(path, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Refuses to let a listing replace the profile that it lists.
pub(crate) fn protect_input(input: &Path, output: &Path) -> Result<(), Failure> {
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(a), Ok(b)) if a == b && a.is_file() && !input::is_standard_stream(output) => {
            Err(Failure::new(
                format!(
                    "{}: Input file name cannot be the same as the output file name!",
                    input.display()
                ),
                "give another name to --output",
            ))
        }
        _ => Ok(()),
    }
}

/// The paths in one argument. A comma may also be part of a path.
pub(crate) fn split_at_commas(argument: &Path) -> Vec<PathBuf> {
    let bytes = argument.as_os_str().as_encoded_bytes();
    if !bytes.contains(&b',') || argument.exists() {
        return vec![argument.to_owned()];
    }
    bytes.split(|&byte| byte == b',').map(|part| os_string(part).into()).collect()
}
