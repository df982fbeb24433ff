//! Writing the result of a merge.

use std::io::{self, Write};

use pgokit_base::inputs::Tally;

use super::Args;
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

/// Writes the output, and then recalls any inputs that it lacks.
pub(super) fn write(
    args: &Args,
    tally: Tally,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    files::write(&args.output, content).map_err(|failure| match failure {
        // Part of a listing is of use, but part of a binary profile is not.
        Failure::ClosedPipe if !args.text => Failure::new(
            "the pipe closed before the profile was written",
            "check the command that reads it",
        ),
        other => other,
    })?;
    if tally.skipped() > 0 {
        diagnostics::warning(tally);
    }
    Ok(())
}
