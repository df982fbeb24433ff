//! From arguments, lists and folders to the files of a merge.

use pgokit_base::inputs::{Gatherer, Input};

use super::Args;
use crate::output::diagnostics::{self, Failure};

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
