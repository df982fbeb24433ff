//! `--supplement-instr-with-sample`.

use std::path::PathBuf;

use pgokit_profdata::merge::{Input, Merged};

use crate::diagnostics::Failure;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    #[arg(long, hide = true)]
    supplement_instr_with_sample: Option<PathBuf>,
}

pub(super) enum Supplement {}

pub(super) fn prepare(args: &super::Args, _: &[Input]) -> Result<Option<Supplement>, Failure> {
    match args.supplement.supplement_instr_with_sample {
        Some(_) => Err(Failure::new("supplementing is not supported yet", "use LLVM's own tool")),
        None => Ok(None),
    }
}

impl Supplement {
    pub(super) fn apply(self, _: &mut Merged) {
        match self {}
    }
}
