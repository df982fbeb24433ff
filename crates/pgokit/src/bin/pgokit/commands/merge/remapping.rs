//! `--remapping-file`.

use pgokit_base::kind::Kind;
use pgokit_profdata::merge::Remapping;

use super::Args;
use crate::output::diagnostics::Failure;
use crate::output::files;

pub(super) fn read(args: &Args) -> Result<Remapping, Failure> {
    let Some(path) = &args.remapping_file else { return Ok(Remapping::default()) };
    let content = files::read(path)?;
    Remapping::parse(&content).map_err(|error| match Kind::of(&content) {
        kind if kind.is_known() => Failure::new(
            format!("{}: {}", path.display(), kind.instead_of("a remapping file")),
            "give --remapping-file lines of 'old_symbol new_symbol'",
        ),
        _ => Failure::new(format!("{}: {error}", path.display()), "correct that line"),
    })
}
