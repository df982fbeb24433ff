//! `show --memory`.

use std::path::Path;

use super::{Args, ShowFormat};
use crate::diagnostics::Failure;

pub(super) fn run(_: &Path, _: ShowFormat, _: &Args) -> Result<(), Failure> {
    Err(Failure::new("MemProf profiles are not supported yet", "use LLVM's own tool"))
}
