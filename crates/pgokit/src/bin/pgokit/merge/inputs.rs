//! From arguments, lists and folders to the files of a merge.

use std::path::{Path, PathBuf};

use pgokit_base::inputs::{self, Gatherer, Input};

use super::Args;
use crate::diagnostics::{self, Failure};

/// The files in llvm-profdata's order: plain arguments, weighted ones, then lists.
pub(super) fn collect(args: &Args) -> Result<Vec<Input>, Failure> {
    let warn = &mut diagnostics::warning;
    let mut files = Gatherer::new(&args.output, warn);
    for path in &args.inputs {
        files.add(Input::new(path))?;
    }
    for word in &args.weighted_input {
        files.add(Input::weighted(word.as_encoded_bytes(), "--weighted-input")?)?;
    }
    if let Some((list, earlier)) = args.input_files.split_last() {
        for unused in earlier.iter().filter(|&unused| unused != list) {
            diagnostics::warning(format_args!(
                "{}: not read, since only the last -f counts",
                unused.display()
            ));
        }
        files.add_list(list)?;
    }
    Ok(files.finish()?)
}

/// The files that `paths` name, with each folder replaced by what it holds apart from `output`.
pub(crate) fn files_under(
    paths: impl IntoIterator<Item = PathBuf>,
    output: &Path,
) -> Result<Vec<PathBuf>, Failure> {
    let inputs = paths.into_iter().map(Input::new);
    let files = inputs::files_under(inputs, output, &mut diagnostics::warning)?;
    Ok(files.into_iter().map(|input| input.path).collect())
}

pub(crate) fn weighted(text: &[u8], place: &str) -> Result<(PathBuf, u64), Failure> {
    let Input { path, weight } = Input::weighted(text, place)?;
    Ok((path, weight))
}
