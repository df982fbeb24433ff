//! From arguments, lists and folders to the files of a merge.

use std::fs;
use std::path::{Path, PathBuf};

use pgokit_base::input::is_standard_stream;
use pgokit_base::output::is_temporary;
use pgokit_base::text::{self, os_string, quote};
use pgokit_profdata::merge::Input;
use walkdir::{DirEntry, WalkDir};

use super::Args;
use crate::diagnostics::{self, Failure};
use crate::files;

const WEIGHT_HINT: &str = "write WEIGHT,FILE with a weight of 1 or more, such as 3,a.profraw";

/// The files in llvm-profdata's order: plain arguments, weighted ones, then lists.
pub(super) fn collect(args: &Args) -> Result<Vec<Input>, Failure> {
    let mut found = Found {
        output_as_given: &args.output,
        inputs: Vec::new(),
        output: args.output.canonicalize().ok(),
    };
    for path in &args.inputs {
        found.add(path.clone(), 1, "")?;
    }
    for word in &args.weighted_input {
        let (path, weight) = weighted(word.as_encoded_bytes(), "--weighted-input")?;
        found.add(path, weight, "")?;
    }
    if let Some((list, earlier)) = args.input_files.split_last() {
        for unused in earlier.iter().filter(|&unused| unused != list) {
            diagnostics::warning(format_args!(
                "{}: not read, since only the last -f counts",
                unused.display()
            ));
        }
        let bytes = files::read(list)?;
        for line in text::lines(&text::decode(&bytes)) {
            let place = format!("{}:{}", list.display(), line.number);
            let whole = PathBuf::from(os_string(line.text));
            let numbered = line
                .text
                .iter()
                .position(|&byte| byte == b',')
                .map(|comma| line.text[..comma].trim_ascii().iter().all(u8::is_ascii_digit));
            // A comma may also be part of a path.
            let (path, weight) = match numbered {
                Some(numbered) if numbered || !whole.exists() => weighted(line.text, &place)?,
                _ => (whole, 1),
            };
            found.add(path, weight, &format!(" (listed at {place})"))?;
        }
    }
    if found.inputs.is_empty() {
        let hint = "name at least one profile, or a folder or a list that holds one";
        return Err(Failure::new("no input files specified", hint));
    }
    Ok(found.inputs)
}

/// The files that `paths` name, with each folder replaced by what it holds apart from `output`.
pub(crate) fn files_under(
    paths: impl IntoIterator<Item = PathBuf>,
    output: &Path,
) -> Result<Vec<PathBuf>, Failure> {
    let mut found =
        Found { output_as_given: output, inputs: Vec::new(), output: output.canonicalize().ok() };
    paths.into_iter().try_for_each(|path| found.add(path, 1, ""))?;
    if found.inputs.is_empty() {
        return Err(Failure::new("no input files found", "name a folder that holds profiles"));
    }
    Ok(found.inputs.into_iter().map(|input| input.path).collect())
}

pub(crate) fn weighted(text: &[u8], place: &str) -> Result<(PathBuf, u64), Failure> {
    let parts = text.iter().position(|&byte| byte == b',').and_then(|comma| {
        let weight = std::str::from_utf8(text[..comma].trim_ascii()).ok()?.parse().ok()?;
        let path = text[comma + 1..].trim_ascii_start();
        (weight > 0 && !path.is_empty()).then(|| (os_string(path).into(), weight))
    });
    parts.ok_or_else(|| {
        let message =
            format!("{place}: input weight must be a positive integer, in {}", quote(text));
        Failure::new(message, WEIGHT_HINT)
    })
}

struct Found<'a> {
    output_as_given: &'a Path,
    inputs: Vec<Input>,
    /// The output, if it exists already.
    output: Option<PathBuf>,
}

impl Found<'_> {
    fn add(&mut self, path: PathBuf, weight: u64, origin: &str) -> Result<(), Failure> {
        let unreadable = |path: &Path, cause: &dyn std::fmt::Display| {
            let message = format!("{}: {cause}{origin}", path.display());
            Failure::new(message, "check the path, and that it can be read")
        };
        if is_standard_stream(&path)
            || !fs::metadata(&path).map_err(|error| unreadable(&path, &error))?.is_dir()
        {
            self.inputs.push(Input { path, weight });
            return Ok(());
        }
        for entry in WalkDir::new(&path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if !entry.file_type().is_file() || self.is_our_output(&entry) => {}
                Ok(entry) => self.inputs.push(Input { path: entry.into_path(), weight }),
                // A link back to a folder that is being walked adds nothing new.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => match (error.path(), error.io_error()) {
                    (Some(link), _) if link.is_symlink() && !link.exists() => {
                        if link != self.output_as_given {
                            diagnostics::warning(format_args!(
                                "{}: passed over, as a link to nothing",
                                link.display()
                            ));
                        }
                    }
                    (Some(path), Some(cause)) => return Err(unreadable(path, cause)),
                    _ => return Err(unreadable(&path, &error)),
                },
            }
        }
        Ok(())
    }

    /// Whether a file in a folder is the result of an earlier run, which must not count twice.
    fn is_our_output(&self, entry: &DirEntry) -> bool {
        is_temporary(entry.file_name())
            || self.output.as_ref().is_some_and(|output| {
                (entry.path_is_symlink() || output.file_name() == Some(entry.file_name()))
                    && entry.path().canonicalize().is_ok_and(|path| path == *output)
            })
    }
}
