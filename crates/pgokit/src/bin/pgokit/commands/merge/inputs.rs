//! From arguments, lists and folders to the files of a merge.

use std::path::Path;

use pgokit_base::inputs::{Gatherer, Input};
use pgokit_shapes::container;
use pgokit_workflow::shapes::Sources;

use super::Args;
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

/// The files in llvm-profdata's order: plain arguments, weighted ones, then lists.
pub(super) fn collect(args: &Args) -> Result<Vec<Input>, Failure> {
    let warn = &mut diagnostics::warning;
    let mut files = Gatherer::new(&args.output, warn);
    for path in args.inputs.iter().filter(|path| !gives_shapes(args, path)) {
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

/// Where the result gets its shapes.
pub(super) fn shapes(args: &Args) -> Result<Sources, Failure> {
    let programs = args.inputs.iter().filter(|path| gives_shapes(args, path));
    let binaries: Vec<_> = args.shapes_from.iter().chain(programs).collect();
    binaries.iter().try_for_each(|path| files::protect_input(path, &args.output))?;
    Ok(Sources::named(&binaries, args.no_shapes)?)
}

/// `--binary` is llvm-profdata's name for a format, but other commands take `--binary PROGRAM`. So
/// with that flag, a program among the arguments stands for `--shapes-from`.
fn gives_shapes(args: &Args, path: &Path) -> bool {
    args.binary && !args.sample && container::stored_in(path).is_ok_and(|it| !it.is_empty())
}
